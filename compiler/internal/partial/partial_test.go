package partial

import (
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// In these texts ? is an unknown, and <a|b> the two sides of a condition.
var marks = strings.NewReplacer("?", value.Placeholder, "<", value.BranchStart, "|", value.BranchNext, ">", value.BranchEnd)

func parse(text string) Result {
	file := &source.File{Name: "f", Text: marks.Replace(text)}
	return Parse(source.Verbatim(file), source.Pos{File: file}, "yaml", yaml.Renderer)
}

func TestVersions(t *testing.T) {
	for text, want := range map[string]string{
		"a: ?\nb: x?":                    `{"a":"?","b":"x?"}`,
		"<a: 1\n|<b: 1\n|c: 1\n>>":       `{"a":1} {"b":1} {"c":1}`,
		"a: 0\n<b: 1\n|><c: 1\n|>":       `{"a":0,"b":1,"c":1} {"a":0} {"a":0,"b":1} {"a":0,"c":1}`,
		"a: x<y|z>":                      `{"a":"x?"}`,
		"a:\n  ?\nb: 1":                  `{"a":"?","b":1}`,
		"a:\n  - 1\n  ?\n\n  ?\n  - 2\n": `{"a":[1,"?",2]}`,
		"a:\n  - 1\n?\nb: 1":             `{"a":[1,"?"],"b":1} open`,
		"a: [? ?: x: y]\nb: 1":           `{"b":1} open`,
		"a: 1\n<b: c: d\n|>":             `{"a":1} open possible`,
		"a: ?\nb: c: d":                  "open sure",
	} {
		result := parse(text)
		var got []string
		for _, v := range result.Data {
			got = append(got, strings.ReplaceAll(string(value.Compact.Append(nil, v.Value)), value.Shown, "?"))
		}
		if result.Open {
			got = append(got, "open")
		}
		for _, f := range result.Failures {
			got = append(got, map[bool]string{true: "sure", false: "possible"}[f.Sure])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: ?\n<b: 1\n|c:\n  ?\n>", "<<|>>>|?", "- ?\n?: |\n?\n  x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var result Result
		if raised := value.Catch(func() { result = parse(text) }); raised != nil && raised.Kind != value.LimitError {
			t.Fatal(raised)
		}
		for _, v := range result.Data {
			if v.In == 0 || v.In&^result.Versions.All != 0 || strings.ContainsAny(v.Text.Text, value.BranchStart+value.BranchNext+value.BranchEnd) {
				t.Errorf("a version is %q, in %b of %b", v.Text.Text, v.In, result.Versions.All)
			}
		}
	})
}
