package partial

import (
	"regexp"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// line is a line of rendered text.
type line struct {
	start, end, indent int
	// text lacks the white space around it.
	text string
}

func splitLines(text string) (lines []line) {
	at := 0
	for whole := range strings.Lines(text) {
		lines = append(lines, line{at, at + len(whole), len(whole) - len(strings.TrimLeft(whole, " ")), strings.TrimSpace(whole)})
		at += len(whole)
	}
	return lines
}

func (l line) isUnknown() bool {
	return l.text != "" && strings.Trim(value.Blank(l.text), " "+value.Placeholder+value.RestMark) == ""
}

func (l line) isBlank() bool { return l.text == "" || l.text[0] == '#' || l.text == "---" }
func (l line) isItem() bool  { return l.text == "-" || strings.HasPrefix(l.text, "- ") }

// content is the line without the hyphens that start list items.
func (l line) content() string {
	text := l.text
	for strings.HasPrefix(text, "- ") {
		text = strings.TrimLeft(text[2:], " ")
	}
	return text
}

// keyIndent is the column of the line's content.
func (l line) keyIndent() int { return l.indent + len(l.text) - len(l.content()) }

var blockHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)[|>][-+0-9]*(?:\s+#.*)?$`) })

// placer rewrites the lines that hold nothing but unknowns, which YAML would reject or misread.
type placer struct {
	lines []line
	// above holds the last known line, and the lines that it is indented under.
	above []line
	// block is the line that began the present block scalar, and blockIndent that of its text, or 0 before any.
	block       *line
	blockIndent int
	// open says that a line may hold top-level keys.
	open bool
}

// placeUnknownLines makes each line of unknowns a value, a list item or a key of what it stands in.
func placeUnknownLines(text *source.Text) (placed *source.Text, open bool) {
	if !value.IsMarked(text.Text) {
		return text, false
	}
	p, b, copied := placer{lines: splitLines(text.Text)}, source.Builder{From: text}, 0
	for i := 0; i < len(p.lines); i++ {
		l := p.lines[i]
		if !l.isUnknown() {
			p.pass(i)
			continue
		}
		// A run of such lines is one unknown.
		end := l.end
		for ; i+1 < len(p.lines) && (p.lines[i+1].isUnknown() || p.lines[i+1].text == ""); i++ {
			end, l.text = p.lines[i+1].end, l.text+p.lines[i+1].text
			p.open = p.open || (p.lines[i+1].indent == 0 && p.lines[i+1].text != "")
		}
		b.Copy(copied, l.start, 0)
		b.Insert(p.replacement(l, p.nextKnown(i))+"\n", l.start+l.indent, 0)
		copied = end
	}
	b.Copy(copied, len(text.Text), 0)
	return b.Text(), p.open
}

func (p *placer) pass(i int) {
	l := p.lines[i]
	switch {
	case l.text == "":
	case p.block != nil && l.indent > p.block.indent && l.indent >= p.blockIndent:
		if p.blockIndent == 0 {
			p.blockIndent = l.indent
		}
	case l.isBlank():
	default:
		for len(p.above) > 0 && p.above[len(p.above)-1].indent > l.indent {
			p.above = p.above[:len(p.above)-1]
		}
		if p.above, p.block, p.blockIndent = append(p.above, l), nil, 0; strings.ContainsAny(l.text, "|>") && blockHeader().MatchString(l.text) {
			p.block = &p.lines[i]
		}
	}
}

func (p *placer) nextKnown(i int) line {
	for _, l := range p.lines[i+1:] {
		if !l.isBlank() && !l.isUnknown() {
			return l
		}
	}
	return line{}
}

func indented(columns int, text string) string { return strings.Repeat(" ", columns) + text }

// beside is an unknown part of the list or mapping that a line is in.
func beside(l line) string {
	if l.isItem() {
		return indented(l.indent, "- "+value.RestMark)
	}
	return indented(l.indent, value.RestMark+": "+value.Placeholder)
}

// replacement goes by the lines around more than by the line's own indentation, which a macro or the indent filter may add to.
func (p *placer) replacement(l, next line) string {
	p.open = p.open || l.indent == 0
	if len(p.above) == 0 {
		p.open = true
		return ""
	}
	last, whole := p.above[len(p.above)-1], value.Placeholder
	if !value.IsUnsure(l.text) {
		whole = l.text
	}
	hasChildren := next.indent > last.keyIndent() || (next.indent == last.keyIndent() && next.isItem())
	switch {
	case p.block != nil && p.blockIndent > 0:
		return indented(p.blockIndent, whole)
	case p.block != nil && hasChildren:
		p.blockIndent = next.indent
		return indented(next.indent, whole)
	case p.block == nil && strings.HasSuffix(last.text, ":") && hasChildren:
		return beside(next)
	case p.block != nil || strings.HasSuffix(last.text, ":") || last.text == "-":
		return indented(last.keyIndent()+2, whole)
	}
	for i := len(p.above) - 1; i >= 0; i-- {
		sibling := p.above[i]
		if sibling.isItem() && l.indent == sibling.keyIndent() {
			sibling = line{indent: l.indent, text: sibling.content()}
		}
		if (sibling.indent <= l.indent || l.indent == 0) && (sibling.isItem() || strings.Contains(sibling.text+" ", ": ")) && next.indent <= sibling.indent {
			return beside(sibling)
		}
	}
	p.open = true
	return ""
}

// withoutBlock leaves out the top-level key that an offset lies under. It returns nil if there is no text there.
func withoutBlock(text *source.Text, offset int) *source.Text {
	start, end := 0, len(text.Text)
	for _, l := range splitLines(text.Text) {
		if l.indent > 0 || l.isBlank() || l.isItem() {
			continue
		}
		if l.start > offset {
			end = l.start
			break
		}
		start = l.start
	}
	if start == end {
		return nil
	}
	b := source.Builder{From: text}
	b.Copy(0, start, 0)
	b.Copy(end, len(text.Text), 0)
	return b.Text()
}
