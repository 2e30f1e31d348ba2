package compare

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
)

// ownGrains hold a minion's names and addresses.
var ownGrains = strings.Fields("fqdn host nodename localhost fqdns ipv4 ipv6 fqdn_ip4 fqdn_ip6 ip_interfaces ip4_interfaces ip6_interfaces")

// Signature is the same for changes that differ only in the minion's own names and addresses, and in what surrounds a changed line.
func Signature(g plan.Group, id, grains string) value.Sum {
	g.Files = slices.Clone(g.Files)
	for i := range g.Files {
		lines := slices.DeleteFunc(strings.Split(g.Files[i].Diff, "\n"), func(line string) bool { return line == "" || line[0] == ' ' || line[0] == '@' })
		g.Files[i].Diff = strings.Join(lines, " ")
	}
	encoded, _ := json.Marshal(g) // plain data cannot fail
	text := string(encoded)
	for _, own := range ownNames(id, grains) {
		text = replaceWord(text, own, "\x00")
	}
	return value.SumText(text)
}

// ownNames lists the longest first, so that a host is not cut out of its own fqdn.
func ownNames(id, grains string) []string {
	short, _, _ := strings.Cut(id, ".")
	names := []string{id, short}
	var gather func(v value.Value)
	gather = func(v value.Value) {
		switch v := v.(type) {
		case string:
			if v != "127.0.0.1" && v != "::1" && v != "localhost" && v != "" {
				names = append(names, v)
			}
		case *value.List:
			for _, item := range v.Items {
				gather(item)
			}
		case *value.Dict:
			for _, e := range v.Entries() {
				gather(e.Val)
			}
		}
	}
	all := value.ParseJSON(cmp.Or(grains, "{}"), false).(*value.Dict)
	for _, key := range ownGrains {
		gather(all.At(key))
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// replaceWord leaves web1 within web10 as it is.
func replaceWord(text, word, with string) string {
	isWord := func(i int) bool {
		// In JSON, a line that starts with the word has \n before it.
		return i >= 0 && i < len(text) && (value.IsDigit(text[i]) || (text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z')) && (i == 0 || text[i-1] != '\\')
	}
	var out strings.Builder
	done := 0
	for from := 0; ; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			break
		}
		if at += from; !isWord(at-1) && !isWord(at+len(word)) {
			out.WriteString(text[done:at] + with)
			done = at + len(word)
		}
		from = at + len(word)
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}
