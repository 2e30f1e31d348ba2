package value

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
)

// TextOffset is the Cause of an error in parsed text: the byte at fault.
type TextOffset int

// ParseJSON is Python's json.loads. With marks, containers record where their items stand.
func ParseJSON(text string, marks bool) Value {
	return (&jsonParser{text: text, marked: marks}).whole()
}

// JSONSeries parses objects that resemble one another, such as the grains of a fleet. The zero JSONSeries is ready.
type JSONSeries struct{ last []jsonMember }

// jsonMember is a member of the outermost object, with its text from the key to the end of the value.
type jsonMember struct {
	text string
	Entry
}

// Parse is ParseJSON. The result is frozen, since it shares the members that the text before had in the same place. s may be nil.
func (s *JSONSeries) Parse(text string) Value { return (&jsonParser{text: text, series: s}).whole() }

type jsonParser struct {
	text   string
	at     int
	marked bool
	stack  []Value
	series *JSONSeries
}

func (p *jsonParser) whole() Value {
	v := p.value(0)
	if p.skip(); p.at < len(p.text) {
		p.fail("more text follows the value")
	}
	return v
}

// repeats takes the i-th member from the series, if it is written as it was.
func (p *jsonParser) repeats(i int) bool {
	if i >= len(p.series.last) {
		return false
	}
	m := p.series.last[i]
	rest, same := strings.CutPrefix(p.text[p.at:], m.text)
	// A number could go on.
	if same = same && rest != "" && strings.IndexByte(",} \n", rest[0]) >= 0; same {
		p.at, p.stack = p.at+len(m.text), append(p.stack, m.Key, m.Val)
	}
	return same
}

func (s *JSONSeries) remember(i int, m jsonMember) {
	if i < len(s.last) {
		s.last[i] = m
	} else {
		s.last = append(s.last, m)
	}
}

func (p *jsonParser) fail(problem string) {
	panic(&Error{Kind: ValueError, Message: "invalid JSON: " + problem, Cause: TextOffset(p.at)})
}

// skip passes white space and returns the next byte, or 0 at the end.
func (p *jsonParser) skip() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

var jsonWords = []Keyword{
	{"true", true}, {"false", false}, {"null", nil},
	{"NaN", math.NaN()}, {"Infinity", math.Inf(1)}, {"-Infinity", math.Inf(-1)},
}

func (p *jsonParser) value(depth int) Value {
	switch p.skip() {
	case '"':
		return p.string()
	case '[':
		items, marks := p.items(']', depth)
		return &List{Items: slices.Clone(items), Marks: marks}
	case '{':
		items, marks := p.items('}', depth)
		d := DictOf(items...)
		if p.marked && len(marks) == d.Len() {
			d.SetMarks(marks)
		}
		return d
	}
	for _, word := range jsonWords {
		if strings.HasPrefix(p.text[p.at:], word.Name) {
			p.at += len(word.Name)
			return word.Val
		}
	}
	return p.number()
}

// items parses a container. The result is valid until the next value is parsed.
func (p *jsonParser) items(closing byte, depth int) ([]Value, []Mark) {
	CheckDepth(depth)
	base := len(p.stack)
	var marks []Mark
	for p.at++; p.skip() != closing; {
		if len(p.stack) > base {
			if p.skip() != ',' {
				p.fail("expected a comma or " + string(closing))
			}
			p.at++
			p.skip()
		}
		key, member, inSeries := p.at, len(p.stack)/2, p.series != nil && depth == 0 && closing == '}'
		if inSeries && p.repeats(member) {
			continue
		}
		if closing == '}' {
			if p.skip() != '"' {
				p.fail("expected a key in double quotes")
			}
			p.stack = append(p.stack, p.string())
			if p.skip() != ':' {
				p.fail("expected a colon")
			}
			p.at++
			p.skip()
		}
		if p.marked {
			marks = append(marks, Mark{int32(key), int32(p.at)})
		}
		item := p.value(depth + 1)
		if inSeries {
			p.series.remember(member, jsonMember{p.text[key:p.at], Entry{p.stack[len(p.stack)-1], item}})
		}
		p.stack = append(p.stack, item)
	}
	p.at++
	items := p.stack[base:]
	p.stack = p.stack[:base]
	return items, marks
}

func (p *jsonParser) string() string {
	start, escaped := p.at, false
	for p.at++; p.at < len(p.text) && p.text[p.at] >= ' '; p.at++ {
		switch p.text[p.at] {
		case '\\':
			escaped = true
			p.at++
		case '"':
			p.at++
			if !escaped {
				return p.text[start+1 : p.at-1]
			}
			var text string
			if json.Unmarshal([]byte(p.text[start:p.at]), &text) != nil {
				p.at = start
				p.fail("the string holds an unknown escape")
			}
			return text
		}
	}
	p.at = start
	p.fail("the string does not end on its line")
	return ""
}

func (p *jsonParser) number() Value {
	start := p.at
	for p.at < len(p.text) && strings.IndexByte("0123456789+-.eE", p.text[p.at]) >= 0 {
		p.at++
	}
	literal := p.text[start:p.at]
	digits := strings.TrimPrefix(literal, "-")
	if digits != "" && IsDigit(digits[0]) && (digits[0] != '0' || len(digits) == 1) {
		if n, ok := ParseInt(literal, 10); ok {
			return n
		}
	}
	if !json.Valid([]byte(literal)) {
		p.at = start
		p.fail("expected a value")
	}
	return ToFloat(literal)
}
