package render

import (
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/source"
)

// explainData places a YAML or JSON error, and turns the parser's complaint into its likely cause.
func explainData(f *finding.Finding, problem saltlib.DataProblem) {
	at := source.Loc{Text: problem.Text, Offset: problem.Offset}
	other := at.At(problem.Other)
	f.Output = at
	if f.Code != diag.Limit {
		f.Code = diag.YAMLSyntax
	}
	label := "within what begins here"
	switch {
	case problem.Repeated:
		f.Code, label = diag.DuplicateKey, "first given here"
		f.Hint = "give each its own name, or merge the two"
		if at.Pos().Same(other.Pos()) {
			f.Hint = "this line is output more than once; put the loop's variable or the macro's argument into it"
		}
	case f.Hint == "":
		var swap bool
		if f.Hint, swap = guessCause(f.Message, at, other); swap {
			at, other, label = other, at, "noticed here"
		}
		if !strings.HasPrefix(f.Message, "invalid JSON") {
			f.Message = "invalid YAML: " + f.Message
		}
	}
	if pos := at.Pos(); pos.File != nil && pos.File.Name != "" {
		if f.At.File != pos.File && f.At.Offset > 0 {
			f.Stack = append(f.Stack, f.At)
		}
		f.At = pos
		f.Also(other.Pos(), label)
	}
}

// guessCause returns a hint, and whether the mistake is where the construct began rather than where the parser stopped.
// It quotes only text that the author typed, since computed text may be secret.
func guessCause(message string, at, began source.Loc) (hint string, atBeginning bool) {
	before, after := at.Line()
	line := strings.TrimSpace(before + after)
	beganBefore, beganAfter := began.Line()
	says := func(part string) bool { return strings.Contains(message, part) }
	switch {
	case hasConflictMarker(at):
		return "the file holds the markers of an unresolved merge conflict", says("expected ':'")
	case strings.HasPrefix(after, "\t") || says("tab character"):
		return "indent with spaces; YAML does not allow tabs there", false
	case strings.HasPrefix(beganAfter, "*") || strings.HasPrefix(after, "*") || says("unknown anchor"):
		return "a value that starts with * is read as an alias; put it in quotes", false
	case says("escape"):
		return "within double quotes a backslash starts an escape; use single quotes, or | json in place of | tojson", false
	case says("expected key") && strings.HasPrefix(after, "- ") && len(before) == len(beganBefore) && began.Literal():
		_, _, typed := began.Pos().Place()
		return "the line lacks the hyphen that the next one has; write `- " + strings.TrimSpace(typed) + "`", true
	case says("expected ':'") && !began.Literal():
		return "the value here has several lines; add | indent(N) within a block, or write it with | yaml_encode or | json", true
	case !at.Literal():
		return "the value here has characters that mean something to YAML; write it with | yaml_encode or | json", false
	case says("expected ':'"):
		return "a key needs a colon and then a space", true
	case says("mapping values") && strings.HasPrefix(line, "- ") && !strings.Contains(before, ": "):
		return "the line above probably lacks its final colon, or this one is indented too far", false
	case says("mapping values") && strings.Contains(before, ": "):
		return "a value that holds ': ' must be quoted; if two lines were joined, check the - in nearby Jinja tags", false
	case says("sequence entries"):
		return "a list cannot start on its key's line; a - in a Jinja tag, as in -%}, removes the line break", false
	case says("end of stream") || says("expected ',' or"):
		return "a quote or bracket that opens here is never closed", true
	case says("cannot start any token"):
		return "put the value in quotes", false
	}
	return "check the indentation here and on the lines above", false
}

func hasConflictMarker(at source.Loc) bool {
	text := "\n" + at.Text.Text
	return strings.Contains(text, "\n<<<<<<< ") && strings.Contains(text, "\n>>>>>>> ")
}
