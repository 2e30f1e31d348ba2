package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler/plan"
)

func changeOf(before, after string) plan.Group {
	old, _ := json.Marshal(before)
	now, _ := json.Marshal(after)
	return plan.Group{Changed: []plan.StateChange{{ID: "a", Name: "a", Function: "f.f", Arguments: []plan.Argument{{Path: "v", Before: string(old), After: string(now)}}}}}
}

func TestADiffShowsThePartThatDiffers(t *testing.T) {
	long, nine := strings.Repeat("x", 300), ""
	for i := range 9 {
		nine += fmt.Sprintf("line %d of a text that is long enough\n", i+1)
	}
	x := func(n int) string { return strings.Repeat("x", n) }
	inFile := func(hunks string) plan.Group { return plan.Group{Files: []plan.FileChange{{Path: "/f", Diff: hunks}}} }
	for name, c := range map[string]struct {
		plan.Group
		want []string
	}{
		"the last of ten lines": {changeOf(nine+"old\n", nine+"new\n"), []string{"      v:", "@@ -9,2 +9,2 @@", "        line 9 of a text that is long enough", "-       old", "+       new"}},
		"the end of a command":  {changeOf(long+" old", long+" new"), []string{`-     v: "` + x(50) + " … " + x(59) + ` old"`, `+     v: "` + x(50) + " … " + x(59) + ` new"`}},
		"both ends":             {changeOf("a"+long+"b", "c"+long+"d"), []string{`-     v: "a` + long + `b"`, `+     v: "c` + long + `d"`}},
		"a long line of a file": {inFile("-" + long + "1\n+" + long + "2\n"), []string{"-" + x(59) + " … " + x(60) + "1", "+" + x(59) + " … " + x(60) + "2"}},
		"line endings":          {inFile("-a\n+a\r\n"), []string{"-a", "+a␍"}},
		"a tab for a space":     {inFile("- a\n+\ta\n"), []string{"-·a", "+→a"}},
		"a hidden character":    {inFile("-ab\n+a\u200bb\n"), []string{"-ab", "+a<U+200B>b"}},
		"a command as an ID": {
			plan.Group{Added: []plan.StateChange{{ID: long + "2", Name: long + "2", Function: "cmd.run"}}, Removed: []plan.StateChange{{ID: long + "1", Name: long + "1", Function: "cmd.run"}}},
			[]string{"- cmd.run " + long + "1"},
		},
		"a new text": {
			plan.Group{Added: []plan.StateChange{{ID: "a", Name: "a", Arguments: []plan.Argument{{Path: "v", After: `"one\ntwo"`}}}}},
			[]string{"+     v:", "+       one", "+       two"},
		},
	} {
		if got := texts(GroupLines(c.Group))[1:]; !slices.Equal(got, c.want) {
			t.Errorf("%s gives\n%s\nwant\n%s", name, strings.Join(got, "\n"), strings.Join(c.want, "\n"))
		}
	}
}

func TestACommentShowsTheStartOfAHugeValue(t *testing.T) {
	comment := Markdown(&plan.Diff{Groups: []plan.Group{changeOf("a", strings.Repeat("b", 1<<20))}}, "", 60_000)
	if len(comment) > 60_000 || !strings.Contains(comment, `+     v: "bbb`) || !strings.Contains(comment, "cut short") {
		t.Errorf("the comment has %d bytes:\n%.500s", len(comment), comment)
	}
}

func FuzzRemovedAndAddedLinesNeverLookAlike(f *testing.F) {
	for _, pair := range [][2]string{{"a\nb\n", "a\nb\r\n"}, {"a\n\tb\n", "a\n b\n"}, {strings.Repeat("long ", 500) + "1", strings.Repeat("long ", 500) + "2"}, {"a\nb", "a\nb\n"}} {
		f.Add(pair[0], pair[1])
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		g, sides := changeOf(before, after), map[bool]string{}
		if a := g.Changed[0].Arguments[0]; a.Before == a.After || strings.ContainsAny(before+after, "·→␍") {
			return
		}
		isAdded := false
		for _, line := range texts(GroupLines(g))[1:] {
			// A remark on the last line break belongs to the line before it.
			if isAdded = line[0] == '+' || (isAdded && line[0] == ' '); line[0] == '+' || line[0] == '-' || strings.Contains(line, "No newline") {
				sides[isAdded] += line[1:] + "\n"
			} else {
				sides[true], sides[false] = sides[true]+line, sides[false]+line
			}
		}
		if sides[true] == sides[false] {
			t.Errorf("both sides are %q", sides[true])
		}
	})
}
