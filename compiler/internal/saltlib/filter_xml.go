package saltlib

import (
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

var xmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")

// dumpXML is Salt's xml filter: a mapping's scalars are attributes, and its lists and mappings are elements.
func dumpXML(v Value) string {
	entries := value.Mapping(v).Entries()
	if len(entries) == 0 {
		panic(value.Errorf(value.ValueError, "xml needs a dictionary with a root element"))
	}
	root := entries[len(entries)-1]
	var out strings.Builder
	out.WriteString("<?xml version=\"1.0\" ?>\n")
	writeElement(&out, value.Text(root.Key), root.Val, 0)
	return out.String()
}

func writeElement(out *strings.Builder, tag string, v Value, depth int) {
	value.CheckDepth(depth)
	value.CheckText(out.Len())
	indent := strings.Repeat(" ", depth)
	var children []value.Entry
	switch v := v.(type) {
	case *value.List:
		for _, item := range v.Items {
			writeElement(out, tag, item, depth)
		}
		return
	case *value.Dict:
		out.WriteString(indent + "<" + tag)
		for _, e := range v.Entries() {
			if value.IsScalar(e.Val) {
				out.WriteString(" " + value.Text(e.Key) + `="` + xmlEscaper.Replace(value.Str(e.Val)) + `"`)
			} else {
				children = append(children, e)
			}
		}
	case nil:
		panic(value.Errorf(value.TypeError, "xml cannot write None as the element %s", tag))
	default:
		out.WriteString(indent + "<" + tag)
		if text := value.Str(v); text != "" {
			out.WriteString(">" + xmlEscaper.Replace(text) + "</" + tag + ">\n")
			return
		}
	}
	if children == nil {
		out.WriteString("/>\n")
		return
	}
	out.WriteString(">\n")
	for _, child := range children {
		writeElement(out, value.Text(child.Key), child.Val, depth+1)
	}
	out.WriteString(indent + "</" + tag + ">\n")
}
