package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
)

// diffWith has a text in each place that a tree or a minion can fill.
func diffWith(text string) *plan.Diff {
	names, states := []string{text}, []plan.StateChange{{ID: text, Function: text, Name: text + ".", Arguments: []plan.Argument{{Path: text, Before: text, After: text}}}}
	place := diag.Place{File: text, Line: 1, Column: 1}
	found := []diag.Diagnostic{{Severity: diag.Error, Place: place, Message: text, Hint: text, Source: text, State: text, Minions: names}}
	return &plan.Diff{
		Minions: 1, Unverified: names, Emptied: names, Notes: names, NewErrors: found, OldErrors: found, FixedErrors: found, NewWarnings: found,
		Groups: []plan.Group{{Minions: names, Added: states, Removed: states, Changed: states, Moved: []plan.Move{{ID: text, After: text}}, Files: []plan.FileChange{{Path: text, Diff: text}}}},
	}
}

// outsideFences is what a forge would read as Markdown. It fails at a line that could end a fence or run as a quick action.
func outsideFences(t *testing.T, comment string) (outside []string) {
	isFenced := false
	for _, line := range strings.FieldsFunc(comment, func(r rune) bool { return r == '\n' || r == '\r' }) {
		switch {
		case line == "```diff" && !isFenced, line == "```" && isFenced:
			isFenced = !isFenced
		case strings.Contains(line, "```") || strings.HasPrefix(line, "/") || strings.Contains(line, "\x1b"):
			t.Errorf("the comment has the line %q", line)
		case !isFenced:
			outside = append(outside, line)
		}
	}
	return outside
}

func FuzzTextStaysTextInAComment(f *testing.F) {
	for _, text := range []string{"@all", "<img src=x>", "\n```\n@all\n", "````", "\r```\r/merge", "/close\n/merge", "</details>", "\x1b[31m", "\n\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := outsideFences(t, Markdown(diffWith(text), "", 0)), outsideFences(t, Markdown(diffWith("x"), "", 0)); !slices.Equal(got, want) {
			t.Errorf("outside the fences stands %q, want %q", got, want)
		}
	})
}

func TestACommentIsCutBetweenFences(t *testing.T) {
	d := diffWith("x")
	d.Groups = slices.Repeat(d.Groups, 1000)
	comment := Markdown(d, "https://example.com/rest", 5000)
	if outside := outsideFences(t, comment); len(comment) > 5000 || !strings.Contains(outside[len(outside)-1], "cut short. [The full report](https://example.com/rest)") {
		t.Errorf("the comment has %d bytes:\n%s", len(comment), comment)
	}
}
