package compiler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/pillar"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// aboutValues lists the codes that may be about a value which the line prints from pillar.
var aboutValues = []diag.Code{diag.InvalidArgument, diag.SLSStructure, diag.RequisiteStructure}

// nameCauses adds to each finding about a wrong value the look-up that gave it, or the pillar file that set it.
func (w *worker) nameCauses() {
	for i, met := range w.job.Findings {
		suspects := met.Suspects
		if suspects == nil && met.At.File != nil && slices.Contains(aboutValues, met.Code) && len(w.sources) > 0 && !w.build.pillarFiles()[met.At.File.Name] {
			suspects = w.session.PrintedOn(met.At)
		}
		if suspects == nil {
			continue
		}
		named := *met.Finding
		named.Suspects, named.Related = &finding.Suspects{}, slices.Clip(named.Related)
		if slices.ContainsFunc(suspects.Lookups, func(l finding.Lookup) bool { return w.blame(&named, l, suspects.Complaint) }) {
			w.job.Findings[i].Finding = &named
		}
	}
}

// blame adds a look-up to a finding, if it gives the minion a value that fits the complaint. It quotes no value, and only keys that the template spells out.
func (w *worker) blame(f *finding.Finding, l finding.Lookup, complaint string) bool {
	words := strings.FieldsFunc(complaint, func(r rune) bool { return !unicode.IsLetter(r) })
	path, root, what := strings.Join(l.Keys, ":"), w.compiled, "pillar has no key"
	if l.From == "grains" {
		root, what = w.grains, "the minion has no grain"
	}
	switch {
	case l.FilterBy && slices.Contains(words, "NoneType"):
		f.Message += fmt.Sprintf("; %s.filter_by gave None, since it has no entry for the minion's %s", l.From, path)
		f.WithHint("add an entry for it, or one named 'default'").Also(l.At, "this gave None")
		return true
	case l.FilterBy || root == nil:
		return false
	}
	// A complaint such as "cannot unpack" names no type.
	anyType := !slices.ContainsFunc(words, func(word string) bool { return slices.Contains(typeNames, word) })
	keys, found, isThere := search(root, l.Keys, func(v value.Value) bool { return anyType || slices.Contains(words, value.TypeName(v)) })
	at, isSet := pillar.Setter(w.sources, w.compiled, keys)
	switch {
	case keys != nil && l.From == "pillar" && isSet:
		f.Message += fmt.Sprintf("; %s sets the pillar key '%s' to %s", at.Pos().File.Name, path, typeInWords(found))
		f.Also(at.Pos(), "set here")
	case keys != nil && l.From == "pillar":
		f.Message += fmt.Sprintf("; pillar from outside the tree sets the key '%s' to %s", path, typeInWords(found))
	case keys != nil && found == nil:
		f.Message += fmt.Sprintf("; the grain '%s' is null", path)
	case keys == nil && (!isThere || strings.Contains(path, "*")) && slices.Contains(words, l.Default):
		f.Message += fmt.Sprintf("; %s '%s', so the look-up gave its default", what, path)
		f.Also(l.At, "the look-up")
	default:
		return false
	}
	return true
}

var typeNames = strings.Fields("NoneType bool int float str list tuple dict OrderedDict")

func typeInWords(v value.Value) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case string:
		return "text"
	case *value.List:
		return "a list"
	case *value.Dict:
		return "a mapping"
	}
	if value.IsNumber(v) {
		return "a number"
	}
	return "a " + value.TypeName(v)
}

// search finds the first value that fits, at a path whose keys may be globs. isThere says that the path leads, or may lead, to some value.
func search(v value.Value, patterns []string, fits func(value.Value) bool) (keys []string, found value.Value, isThere bool) {
	if value.IsUnknown(v) || (len(patterns) == 0 && !fits(v)) {
		return nil, nil, true
	} else if len(patterns) == 0 {
		return []string{}, v, true
	}
	try := func(key string, child value.Value) bool {
		rest, inner, there := search(child, patterns[1:], fits)
		if isThere = isThere || there; rest != nil {
			keys, found = append([]string{key}, rest...), inner
		}
		return rest != nil
	}
	if !strings.Contains(patterns[0], "*") {
		if child, position := pillar.Child(v, patterns[0]); position >= 0 {
			try(patterns[0], child)
		}
		return keys, found, isThere || value.IsOpen(v)
	}
	switch v := v.(type) {
	case *value.Dict:
		_ = slices.ContainsFunc(v.Entries(), func(e value.Entry) bool {
			return value.IsScalar(e.Key) && glob.Match(patterns[0], value.Str(e.Key)) && try(value.Str(e.Key), e.Val)
		})
	case *value.List:
		for i := 0; i < len(v.Items) && !try(strconv.Itoa(i), v.Items[i]); {
			i++
		}
	}
	return keys, found, isThere
}
