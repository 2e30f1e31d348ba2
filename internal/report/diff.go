package report

import (
	"fmt"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
)

// Headline says in one line what a change does.
func Headline(d *plan.Diff) string {
	changed := 0
	for _, g := range d.Groups {
		changed += len(g.Minions)
	}
	parts := []string{"no new errors"}
	if len(d.NewErrors) > 0 {
		parts[0] = CountDiagnostics(d.NewErrors, "new error")
	}
	if len(d.Emptied) > 0 {
		parts = append(parts, EmptiedHeading(d.Emptied))
	}
	if parts = append(parts, fmt.Sprintf("%d of %s changed", changed, Count(d.Minions, "minion"))); len(d.Unverified) > 0 {
		parts = append(parts, fmt.Sprintf("%d could not be verified", len(d.Unverified)))
	}
	if len(d.Assumed) > 0 {
		parts = append(parts, fmt.Sprintf("%d with assumed answers", len(d.Assumed)))
	}
	if len(d.Unchecked) > 0 {
		parts = append(parts, Count(len(d.Unchecked), "changed file")+" not checked in full")
	}
	return string(d.Verdict()) + ": " + strings.Join(parts, ", ")
}

// section is a heading of our own words, over lines that may hold the tree's text.
type section struct {
	heading string
	lines   []string
	// folded sections are of less interest.
	folded bool
}

func clip(text string) string {
	if runes := []rune(text); len(runes) > 200 {
		text = string(runes[:199]) + "…"
	}
	return Printable(text)
}

// The explanations that go with lists of minions.
const (
	UnverifiedNote = "Their plans failed already, or are checked except for what rests on a node's answer or on outside pillar."
	IncompleteNote = "Their plans were complete. They now rest on a node's answer or on outside pillar, so less of them is checked."
)

// UncheckedHeading introduces the changed files that could not be checked.
func UncheckedHeading(c *diag.Change) string {
	return Count(len(c.Unchecked), "changed file") + " could not be checked in full"
}

// UncheckedLines names those files, each with the reason.
func UncheckedLines(c *diag.Change) (lines []string) {
	for _, u := range c.Unchecked {
		lines = append(lines, " "+clip(u.File)+": "+clip(u.Reason))
	}
	return lines
}

// EmptiedHeading introduces the minions that a change leaves with nothing.
func EmptiedHeading(minions []string) string {
	return Count(len(minions), "minion") + " would lose every state or all pillar"
}

func changeSections(c *diag.Change) (all []section) {
	if len(c.Unchecked) > 0 {
		all = append(all, section{heading: UncheckedHeading(c), lines: UncheckedLines(c)})
	}
	if len(c.Incomplete) > 0 {
		all = append(all, section{heading: Count(len(c.Incomplete), "plan") + " would become incomplete", lines: []string{" " + Some(c.Incomplete), " " + IncompleteNote}})
	}
	return all
}
func sections(d *plan.Diff) (all []section) {
	diagnostics := func(list []diag.Diagnostic, noun string, folded bool) {
		s := section{heading: CountDiagnostics(list, noun), folded: folded}
		for i := range list {
			if folded {
				s.lines = append(s.lines, " "+whereExactly(list[i].Place)+": "+clip(Message(&list[i])))
				continue
			}
			for line := range strings.Lines(Style{}.Diagnostic(&list[i])) {
				s.lines = append(s.lines, " "+strings.TrimSuffix(line, "\n"))
			}
		}
		if len(list) > 0 {
			all = append(all, s)
		}
	}
	for _, note := range d.Notes {
		all = append(all, section{heading: "Note", lines: []string{" " + Printable(note)}})
	}
	if diagnostics(d.NewErrors, "new error", false); len(d.Emptied) > 0 {
		all = append(all, section{heading: EmptiedHeading(d.Emptied), lines: []string{" " + Some(d.Emptied)}})
	}
	all = append(all, changeSections(&d.Change)...)
	for _, g := range d.Groups {
		all = append(all, section{heading: "The change on " + Count(len(g.Minions), "minion"), lines: append([]string{"# " + Some(g.Minions)}, texts(GroupLines(g))...)})
	}
	if diagnostics(d.NewWarnings, "new warning", false); len(d.Unverified) > 0 {
		all = append(all, section{
			heading: Count(len(d.Unverified), "minion") + " could not be verified",
			lines:   []string{" " + Some(d.Unverified), " " + UnverifiedNote},
		})
	}
	diagnostics(d.FixedErrors, "fixed error", true)
	diagnostics(d.OldErrors, "earlier error", true)
	return all
}

func texts(lines []Line) (all []string) {
	for _, l := range lines {
		all = append(all, l.String())
	}
	return all
}

// Diff writes a change for a terminal.
func (s Style) Diff(d *plan.Diff) string {
	return s.sections(sections(d)) + s.paint(verdictColours[d.Verdict()], Headline(d)) + "\n"
}

func (s Style) sections(all []section) string {
	var out strings.Builder
	for _, part := range all {
		out.WriteString(s.paint(bold, part.heading) + "\n")
		for _, line := range part.lines {
			if colour, ok := map[byte]string{'+': "32", '-': "31", '!': yellow, '#': faint, '@': faint}[line[0]]; ok {
				line = s.paint(colour, line)
			}
			out.WriteString("  " + line + "\n")
		}
		out.WriteString("\n")
	}
	return out.String()
}

// A comment shows this much of a section, and this many sections before it folds the rest.
const maxSectionLines, maxSectionBytes, maxOpenSections = 60, 12_000, 4

// fitting counts the lines of a section that a comment has room for.
func fitting(lines []string) (count int) {
	for bytes := 0; count < min(len(lines), maxSectionLines) && bytes < maxSectionBytes; count++ {
		bytes += len(lines[count])
	}
	return count
}

// Markdown writes a change as a comment of at most limit bytes, or whole if limit is 0. link may be "".
//
// All of the tree's text stands within fences that it cannot close, and no line of it starts
// with a slash, so it holds no mention, HTML or quick action.
func Markdown(d *plan.Diff, link string, limit int) string {
	var out strings.Builder
	out.WriteString("### saltern " + Headline(d) + "\n")
	isCut := false
	for i, part := range sections(d) {
		if shown := fitting(part.lines); limit > 0 && len(part.lines) > shown {
			part.lines, isCut = append(part.lines[:shown], fmt.Sprintf("# %d more lines", len(part.lines)-shown)), true
		}
		body, fence := strings.Join(part.lines, "\n"), "```"
		// GitLab ends a block at any three backticks, whatever opened it.
		body = strings.ReplaceAll(body, "``", "`\u200b`\u200b")
		text := fmt.Sprintf("\n**%s**\n\n%sdiff\n%s\n%[2]s\n", part.heading, fence, body)
		if part.folded || i >= maxOpenSections {
			text = fmt.Sprintf("\n<details><summary>%s</summary>\n\n%sdiff\n%s\n%[2]s\n\n</details>\n", part.heading, fence, body)
		}
		if limit > 0 && out.Len()+len(text) > limit-len(link)-100 {
			isCut = true
			continue
		}
		out.WriteString(text)
	}
	switch {
	case link != "" && isCut:
		out.WriteString("\nThis is cut short. [The full report](" + link + ") has the rest.\n")
	case link != "":
		out.WriteString("\n[Full report](" + link + ")\n")
	case isCut:
		out.WriteString("\nThis is cut short. `saltern diff` shows the rest.\n")
	}
	return out.String()
}
