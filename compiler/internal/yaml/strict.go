package yaml

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"
)

// This file closes the gaps between yaml.v3's scanner and the one that Salt uses.

var (
	leadingTab      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ -]*\t`) })
	tabAfterComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`#.*\n(?: *\r?\n)* *\t`) })
	excused         = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\s\[{,] *\?+|\\.|%YAML 1\.2`) })
)

func rejects(text string) error {
	if err := yaml.NewDecoder(strings.NewReader(text)).Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// withoutExcused replaces what Salt accepts and yaml.v3 does not.
func withoutExcused(text string) string {
	return excused().ReplaceAllStringFunc(text, func(found string) string {
		switch {
		case found == `\/`:
			return `\\`
		case found == "%YAML 1.2":
			return "%YAML 1.1"
		case strings.HasPrefix(found, "- ") || strings.HasPrefix(found, ": "):
			return found
		}
		return strings.ReplaceAll(found, "?", "x")
	})
}

// checkTabs refuses a line that starts with a tab after a comment, which yaml.v3 skips with the comment.
// Within a scalar it is text, so an @ is put in its place: that is wrong exactly where the tab is.
func (b *builder) checkTabs(text string) {
	if !strings.Contains(text, "\t") {
		return
	}
	found := tabAfterComment().FindAllStringIndex(text, -1)
	masked := func(count int) string {
		marked := []byte(withoutExcused(text))
		for _, span := range found[:count] {
			marked[span[1]-1] = '@'
		}
		return string(marked)
	}
	if found == nil || rejects(masked(len(found))) == nil {
		return
	}
	first := sort.Search(len(found), func(i int) bool { return rejects(masked(i+1)) != nil })
	panic(problem(int32(found[first][1]-1), -1, "found a tab character where indentation is expected"))
}

func (b *builder) checkScalar(n *yaml.Node, inFlow bool) {
	switch {
	case inFlow && n.Style == 0 && strings.HasSuffix(n.Value, ":"):
		panic(b.fail(n, "found unexpected ':'").WithHint("within brackets, a colon needs a space after it, or the value needs quotes"))
	case n.Style == yaml.DoubleQuotedStyle && n.Anchor == "" && strings.Contains(n.Value, "'"):
		text := b.lines.text
		for i := int(b.offset(n)) + 1; i+1 < len(text) && text[i] != '"'; i++ {
			if text[i] != '\\' {
				continue
			}
			if i++; text[i] == '\'' {
				panic(problem(int32(i-1), -1, "found unknown escape character"))
			}
		}
	}
}
