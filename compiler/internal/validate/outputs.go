package validate

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/argrule"
	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/syntax"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// Output is what a run leaves at one path of the minion.
type Output struct {
	Path, State string
	IsFolder    bool
	// File holds the contents. It is nil for a folder, and if they are not known.
	File *tree.File
	// Lack says why the contents are not known, or what they lack.
	Lack string
	// target is set for a symlink.
	target string
}

const notKnown = "it rests on something that is not known, or it fails to render"

// Outputs follows the file states of a lowstate that has been checked, in the order in which they run, and
// returns what they leave behind, sorted by path. A symlink gets its target's contents. The session must keep texts.
func (v *Validator) Outputs(order []*highstate.Chunk) []Output {
	left := map[string]Output{}
	for _, c := range order {
		name, isText := c.Name.(string)
		if c.State != "file" && c.State != "ini" || !isText {
			continue
		}
		o := Output{Path: path.Clean(strings.ReplaceAll(name, `\`, "/")), State: c.ID}
		before, exists := left[o.Path]
		switch rows := claims[[2]string{c.State, c.Function}]; {
		case len(rows) == 0 && madePath(c) == "":
		case value.IsPattern(name) || argrule.IsSlot(name) || !isSure(c):
			o.Path, o.Lack = value.Show(o.Path), "whether or where the minion gets it is not known"
			left[o.Path] = o
		case c.Function == "absent":
			maps.DeleteFunc(left, func(file string, _ Output) bool { return !isGuarded(c) && (file == o.Path || isUnder(file, o.Path)) })
		case len(rows) > 0 && rows[0].stance == edited:
			if before.Path = o.Path; before.Lack == "" {
				before.State, before.Lack = c.ID, "saltern does not make the edits of "+c.State+"."+c.Function
			}
			left[o.Path] = before
		case exists && (c.Function == "touch" || (c.Function == "managed" && !setsContents(c))):
		default:
			for _, made := range v.outputsOf(c, o) {
				left[made.Path] = made
			}
		}
	}
	outputs := make([]Output, 0, len(left))
	for _, file := range slices.Sorted(maps.Keys(left)) {
		o := left[file]
		// The limit ends a loop of links.
		for hops := 0; o.target != "" && hops < 8; hops++ {
			if target, ok := left[o.target]; ok && !target.IsFolder {
				o.File, o.Lack, o.target = target.File, target.Lack, target.target
			}
		}
		outputs = append(outputs, o)
	}
	return outputs
}

func (v *Validator) outputsOf(c *highstate.Chunk, o Output) []Output {
	known, _ := c.Checked.Load().(*checked)
	switch {
	case known == nil || known.signature == nil:
		o.Lack = notKnown
	case c.Function == "directory":
		o.IsFolder = true
	case c.Function == "symlink":
		if o.target, o.Lack = path.Clean(textOf(c, "target")), "it is a link to something other than a file of these states"; !argrule.IsAbsolute(o.target) {
			o.target = path.Join(path.Dir(o.Path), o.target)
		}
	case c.Function == "serialize":
		o.File, o.Lack = v.serialized(c)
	case writesWhole(c) && mayBeTrue(c, "source"):
		return v.outputsOfSource(c, known, o)
	case c.Function == "managed" || c.Function == "touch":
		if o.File = v.inlineFile(c, known); o.File == nil {
			o.Lack = notKnown
		}
	default:
		o.Lack = "saltern does not follow file." + c.Function
	}
	return []Output{o}
}

func (v *Validator) outputsOfSource(c *highstate.Chunk, known *checked, o Output) (outputs []Output) {
	if v.Deployed = v.Deployed[:0]; value.HoldsUnknown(c.Arg("source").Val) || !value.Try(func() { v.checkUses(c, known) }, value.UnknownError) {
		o.Lack = notKnown
		return []Output{o}
	}
	for _, d := range v.Deployed {
		made := Output{Path: path.Clean(strings.ReplaceAll(d.Destination, `\`, "/")), State: c.ID, File: d.File}
		if d.Unrendered || d.Unsure {
			made.File, made.Lack = nil, notKnown
		} else if d.Text != nil {
			made.File = tree.Inline(inlineName, string(d.Text.Append(nil)))
		}
		outputs = append(outputs, made)
	}
	if outputs == nil {
		o.Lack = "its source is not in the tree"
		return []Output{o}
	}
	return outputs
}

// dataOf returns the values of the pillar keys or grains that an argument names, or else an unknown.
func (v *Validator) dataOf(c *highstate.Chunk, key string, view memo.View) *value.List {
	found, delimiter := value.NewList(nil), cmp.Or(textOf(c, "contents_delimiter"), ":")
	for _, entry := range argrule.Entries(c.Arg(key).Val) {
		keys, _ := entry.(string)
		item, ok := data.Traverse(v.job.Door().Current(view), keys, delimiter)
		if !ok {
			item = &value.Unknown{}
		}
		found.Items = append(found.Items, item)
	}
	return found
}

// inlineFile returns what a file.managed without a source writes, or nil if that is not known.
func (v *Validator) inlineFile(c *highstate.Chunk, known *checked) *tree.File {
	contents := value.Value("")
	switch {
	case mayBeTrue(c, "contents_pillar"):
		contents = v.dataOf(c, "contents_pillar", memo.FunctionPillar)
	case mayBeTrue(c, "contents_grains"):
		contents = v.dataOf(c, "contents_grains", memo.FunctionGrains)
	case setting(c, "contents") != nil:
		contents = setting(c, "contents")
	}
	if list, ok := contents.(*value.List); ok && len(list.Items) == 1 && c.Arg("contents") == nil {
		contents = list.Items[0]
	}
	if raw, isBytes := contents.(value.Bytes); isBytes {
		return tree.Inline(inlineName, string(raw))
	} else if value.HoldsUnknown(contents) || argrule.IsSlot(contents) || isUnknown(c, "contents_newline") {
		return nil
	}
	switch file := tree.Inline(inlineName, writtenContents(c, contents)); engineOf(c, known) {
	case "":
		return file
	case "jinja":
		result := v.job.Render(render.Request{Kind: render.Managed, Env: tree.Env{Name: c.Env}, File: file, Context: known.context(c, "", ""), Unsure: v.job.Unsure})
		if result.Text != nil && !result.Unsure {
			return tree.Inline(inlineName, string(result.Text.Append(nil)))
		}
	}
	return nil
}

// serialized returns what a file.serialize writes with the usual options of JSON or YAML.
func (v *Validator) serialized(c *highstate.Chunk) (file *tree.File, lack string) {
	dataset, format := setting(c, "dataset"), serializerOf(c)
	if textOf(c, "dataset_pillar") != "" {
		dataset = v.dataOf(c, "dataset_pillar", memo.FunctionPillar).Items[0]
	}
	switch {
	case dataset == nil || value.HoldsUnknown(dataset):
		return nil, notKnown
	case (format != syntax.JSON && format != syntax.YAML) || mayBeTrue(c, "serializer_opts") || mayBeTrue(c, "merge_if_exists"):
		return nil, "saltern writes only JSON and YAML, without serializer_opts or merge_if_exists"
	}
	ascii := !isTrue(c, "encoding")
	raised := value.Catch(func() {
		if format == syntax.YAML {
			file = tree.Inline(inlineName, yaml.Dump(dataset, yaml.Style{Flow: false, ASCII: ascii})+"\n")
			return
		}
		style := value.JSONStyle{SortKeys: true, ASCII: ascii, Multiline: true, Indent: "  ", Comma: ",", Colon: ": "}
		file = tree.Inline(inlineName, string(style.Append(nil, dataset))+"\n")
	})
	if raised != nil {
		return nil, "its dataset cannot be written as " + format.String()
	}
	return file, ""
}
