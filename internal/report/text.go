// Package report writes reports and plans for people and for other tools.
package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
)

// Style says whether text is coloured.
type Style struct{ Colour bool }

const (
	bold, faint              = "1", "2"
	red, green, yellow, blue = "1;31", "1;32", "1;33", "1;34"
)

var colours = map[diag.Severity]string{diag.Error: red, diag.Warning: yellow, diag.Note: blue}

var verdictColours = map[diag.Verdict]string{diag.Passed: green, diag.Failed: red, diag.Unverified: yellow, diag.Assumed: green}

func (s Style) paint(colour, text string) string {
	if !s.Colour {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// Printable keeps a tree's text from steering a terminal or starting a line of a log.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// whence says which of several files of one name a place is in, or is "".
func whence(p diag.Place) string {
	var parts []string
	for _, part := range [][2]string{{"saltenv ", p.Saltenv}, {"pillarenv ", p.Pillarenv}, {"repository ", p.Repository}} {
		if part[1] != "" {
			parts = append(parts, part[0]+Printable(part[1]))
		}
	}
	return strings.Join(parts, ", ")
}

// whereExactly is where with whence, for a place that has no line of its own to say that.
func whereExactly(p diag.Place) string { return strings.TrimSuffix(where(p)+" in "+whence(p), " in ") }

// FileAndLine names a place within a sentence.
func FileAndLine(p diag.Place) string {
	return strings.TrimSuffix(fmt.Sprintf("%s:%d (%s)", p.File, p.Line, whence(p)), " ()")
}

func where(p diag.Place) string {
	if p.File == "" {
		return "saltern"
	}
	return fmt.Sprintf("%s:%d:%d", Printable(p.File), p.Line, p.Column)
}

// Count writes a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Some names the first few of a list, and counts the rest.
func Some(names []string) string {
	const shown = 3
	if len(names) <= shown+1 {
		return Printable(strings.Join(names, ", "))
	}
	return fmt.Sprintf("%s and %d more", Printable(strings.Join(names[:shown], ", ")), len(names)-shown)
}

// Message is a diagnostic's message, which says so if it is a possible error.
func Message(d *diag.Diagnostic) string {
	if d.Possible {
		return "possible error: " + d.Message
	}
	return d.Message
}

// CountDiagnostics counts a list under a noun such as "new error", and the possible errors in it apart.
func CountDiagnostics(list []diag.Diagnostic, noun string) string {
	possible := 0
	for i := range list {
		if list[i].Possible {
			possible++
		}
	}
	switch sure := Count(len(list)-possible, noun); possible {
	case 0:
		return sure
	case len(list):
		return Count(possible, strings.Replace(noun, "error", "possible error", 1))
	default:
		return sure + " and " + Count(possible, "possible one")
	}
}

// Diagnostic writes one diagnostic with its source line.
func (s Style) Diagnostic(d *diag.Diagnostic) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s: %s %s\n", s.paint(bold, where(d.Place)), s.paint(colours[d.Severity], string(d.Severity)), Printable(Message(d)), s.paint(faint, "["+string(d.Code)+"]"))
	if strings.TrimSpace(d.Source) != "" {
		line, column := excerpt([]rune(Printable(d.Source)), d.Column)
		fmt.Fprintf(&out, "%s %s\n%s %s%s\n", s.paint(faint, fmt.Sprintf("%6d |", d.Line)), line, s.paint(faint, "       |"), strings.Repeat(" ", column), s.paint(colours[d.Severity], "^"))
	}
	detail := func(label, text string) { fmt.Fprintf(&out, "  %s %s\n", s.paint(bold, label+":"), text) }
	if in := whence(d.Place); in != "" {
		detail("in", in)
	}
	if d.Hint != "" {
		detail("hint", Printable(d.Hint))
	}
	for _, variant := range d.Variants {
		detail("also", Printable(variant))
	}
	for _, p := range d.Related {
		detail("see", whereExactly(p)+" ("+Printable(p.Label)+")")
	}
	for _, p := range d.Chain {
		detail("via", whereExactly(p)+" ("+Printable(p.Label)+")")
	}
	if len(d.Minions) > 0 {
		detail(Count(len(d.Minions), "minion"), Some(d.Minions))
	}
	return out.String()
}

// excerpt cuts a long line down to the part around a column, and returns the column's offset in it.
func excerpt(line []rune, column int) (string, int) {
	const width = 120
	at := max(min(column-1, len(line)), 0)
	start := max(min(at-width/2, len(line)-width), 0)
	return string(line[start:min(start+width, len(line))]), at - start
}

// Text writes a whole report.
func (s Style) Text(r *diag.Report) string {
	var out strings.Builder
	for i := range r.Diagnostics {
		out.WriteString(s.Diagnostic(&r.Diagnostics[i]) + "\n")
	}
	if len(r.Emptied) > 0 {
		out.WriteString(s.sections([]section{{heading: EmptiedHeading(r.Emptied), lines: []string{" " + Some(r.Emptied)}}}))
	}
	if r.Change != nil {
		out.WriteString(s.sections(changeSections(r.Change)))
	}
	if len(r.Unchecked) > 0 {
		out.WriteString(Count(len(r.Unchecked), "file") + " could not be checked in full; --format json lists them under unchecked\n")
	}
	return out.String() + s.paint(verdictColours[r.Verdict], string(r.Verdict)) + ": " + Summary(r.Summary) + "\n"
}

// Summary writes a report's counts in one line.
func Summary(s diag.Summary) string {
	text := Count(s.Errors, "error") + ", " + Count(s.Warnings, "warning")
	if s.Possible > 0 {
		text += " (" + Count(s.Possible, "possible error") + ")"
	}
	if s.Known > 0 {
		text += fmt.Sprintf(", %d in the baseline", s.Known)
	}
	if s.Minions == 0 {
		return text + "; no minions"
	}
	text += fmt.Sprintf("; %s: %d compiled, ", Count(s.Minions, "minion"), s.OK)
	if s.Assumed > 0 {
		text += fmt.Sprintf("%d compiled with assumed answers, ", s.Assumed)
	}
	return text + fmt.Sprintf("%d failed, %d incomplete", s.Failed, s.Incomplete)
}

// Profile writes the slowest files, and those whose renders cannot be shared.
func Profile(costs []compiler.FileCost) string {
	var out strings.Builder
	list := func(title string, costs []compiler.FileCost) {
		fmt.Fprintf(&out, "%s\n%10s %9s %9s  file\n", title, "time", "rendered", "reused")
		for _, c := range costs[:min(len(costs), 15)] {
			fmt.Fprintf(&out, "%8.1fms %9d %9d  %s", c.Time.Seconds()*1000, c.Rendered, c.Reused, Printable(c.File))
			if c.Obstacle != "" {
				out.WriteString("  (because of " + Printable(c.Obstacle) + ")")
			}
			out.WriteString("\n")
		}
	}
	list("Slowest files, with what they import", costs)
	if unshared := slices.DeleteFunc(slices.Clone(costs), func(c compiler.FileCost) bool { return c.Obstacle == "" }); len(unshared) > 0 {
		list("\nFiles that minions cannot share", unshared)
	}
	return out.String()
}
