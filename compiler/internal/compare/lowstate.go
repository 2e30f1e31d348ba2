package compare

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
)

// state is one state of a plan. Most do not change, so its text is parsed only on demand.
type state struct {
	id, module, name, function string
	text                       string
	// unnumbered is the text before the order number, which only the function follows.
	unnumbered string
	runs       int
}

func (s *state) parse() *value.Dict { return value.ParseJSON(s.text, false).(*value.Dict) }

// lowstate is a plan's states in the order in which they run.
type lowstate []*state

func readStates(e *plan.Encoded) (states lowstate) {
	_, text, _ := strings.Cut(leadingMembers(e), "[")
	for strings.HasPrefix(text, "{") {
		s := readState(text)
		states, text = append(states, s), strings.TrimPrefix(text[len(s.text):], ",")
	}
	_, text, _ = strings.Cut(text, ":")
	position := make(map[string]int, len(states))
	for tag := range elements(text[:endOfElement(text, 0)]) {
		position[textOfValue(tag)] = len(position)
	}
	for _, s := range states {
		s.runs = position[s.module+"_|-"+s.id+"_|-"+s.name+"_|-"+s.function]
	}
	slices.SortStableFunc(states, func(a, b *state) int { return a.runs - b.runs })
	return states
}

// readState reads the state that a text starts with.
func readState(text string) *state {
	s, end := &state{}, 0
	for text[end] != '}' {
		at := end + 1
		end = endOfElement(text, at)
		switch key, encoded, _ := strings.Cut(text[at:end], `":`); key {
		case `"__id__`:
			s.id = textOfValue(encoded)
		case `"state`:
			s.module = textOfValue(encoded)
		case `"name`:
			s.name = textOfValue(encoded)
		case `"fun`:
			s.function = textOfValue(encoded)
		case `"order`:
			s.unnumbered = text[:at]
		}
	}
	s.text = text[:end+1]
	return s
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// leadingMembers unpacks a plan at least as far as the end of its run order.
func leadingMembers(e *plan.Encoded) string {
	buffer := buffers.Get().(*[]byte)
	unpacked := (*buffer)[:0]
	defer func() { *buffer = unpacked; buffers.Put(buffer) }()
	for i, p := range e.Parts {
		from := len(unpacked)
		unpacked = p.Append(unpacked)
		// In a part that starts with a state, an argument may look like the start of pillar.
		if added := unpacked[from:]; i > 0 && !bytes.HasPrefix(added, []byte(`,{`)) && bytes.Contains(added, []byte(`],"pillar":{`)) {
			break
		}
	}
	return string(unpacked)
}

// elements yields the items of a list, or the members of a mapping, in the compact JSON that plans are written in.
func elements(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := 1; at < len(text)-1; {
			end := endOfElement(text, at)
			if !yield(text[at:end]) {
				return
			}
			at = end + 1
		}
	}
}

// endOfElement finds the comma or bracket that ends what starts at at, or else the end of the text.
func endOfElement(text string, at int) int {
	for depth := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case c == '[' || c == '{':
			depth++
		case depth == 0 && (c == ',' || c == ']' || c == '}'):
			return at
		case c == ']' || c == '}':
			depth--
		}
	}
	return len(text)
}

func textOfValue(encoded string) string {
	if encoded[0] == '"' && !strings.Contains(encoded, `\`) {
		return encoded[1 : len(encoded)-1]
	}
	return value.Str(value.ParseJSON(encoded, false))
}
