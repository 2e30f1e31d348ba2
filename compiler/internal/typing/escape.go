package typing

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// pathStart finds where a Windows path begins, up to its first backslash: a drive, a share, a variable or a registry hive.
var pathStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s'"=(;])(?:[A-Za-z]:|%[A-Za-z][\w()]+%|\$[Ee]nv:\w+|HK(?:LM|CU|EY_[A-Z_]+):?)\\|^\\{2,4}[\w.$-]+\\`)
})

// PathEscape reports a backslash of a Windows path that starts an escape. typed is a string without its quotes, and reader its language.
func PathEscape(reader, typed string, at source.Pos) *finding.Finding {
	// The expression is slow on the long texts with line breaks that serializers write.
	if !strings.HasPrefix(typed, `\\`) && !slices.ContainsFunc([]string{`:\`, `%\`, "nv:", "HK"}, func(part string) bool { return strings.Contains(typed, part) }) {
		return nil
	}
	start := pathStart().FindStringIndex(typed)
	if start == nil {
		return nil
	}
	letters := "abfnrtv01234567x"
	if reader == "YAML" {
		letters = "abefnrtv0xNLP_"
	}
	// A line break may be meant where the text is more than a path.
	isAllPath := start[0] == 0 && !strings.HasSuffix(typed, `\n`) && !strings.Contains(typed, `\r\n`)
	for i := start[1] - 1; i < len(typed)-1; i++ {
		if typed[i] != '\\' {
			continue
		}
		// Where the path's first backslash is doubled, the author knows of escapes.
		knows := strings.HasPrefix(typed[start[1]-1:], `\\`)
		if i++; strings.IndexByte(letters, typed[i]) >= 0 && (isAllPath || (!knows && typed[i] != 'n' && typed[i] != 'r')) {
			return finding.New(diag.PathEscape, at, `%s reads the \%c in this Windows path as an escape, so the path gets another character in its place`, reader, typed[i])
		}
	}
	return nil
}

// escape looks at a value that may be in double quotes.
func (c *checker) escape(text string, at source.Loc) {
	if !c.hasEscapes {
		return
	}
	quoted, isQuoted := strings.CutPrefix(rest(at, 2*len(text)+8), `"`)
	if !isQuoted {
		return
	}
	end := 0
	for ; end < len(quoted) && quoted[end] != '"'; end++ {
		if quoted[end] == '\\' {
			end++
		}
	}
	if typed := quoted[:min(end, len(quoted))]; strings.Contains(typed, `\`) {
		if f := PathEscape("YAML", typed, at.Pos()); f != nil {
			f.Output = at
			c.findings = append(c.findings, f.WithHint("put it in single quotes, within which a backslash is an ordinary character"))
		}
	}
}

// Escapes is the part of Check that suits any data.
func Escapes(root value.Value, at source.Loc) (findings []*finding.Finding) {
	for _, f := range Check(root, at) {
		if f.Code == diag.PathEscape {
			findings = append(findings, f)
		}
	}
	return findings
}
