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
	statesText, orderText := leadingMembers(e)
	position := map[string]int{}
	for tag := range elements(orderText) {
		position[textOfValue(tag)] = len(position)
	}
	for text := range elements(statesText) {
		s, at := &state{text: text}, 1
		for member := range elements(text) {
			key, encoded, _ := strings.Cut(member, `":`)
			switch key {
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
			at += len(member) + 1
		}
		s.runs = position[s.module+"_|-"+s.id+"_|-"+s.name+"_|-"+s.function]
		states = append(states, s)
	}
	slices.SortStableFunc(states, func(a, b *state) int { return a.runs - b.runs })
	return states
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// leadingMembers returns the states and the run order, and unpacks no more of the plan than that.
func leadingMembers(e *plan.Encoded) (states, runOrder string) {
	buffer := buffers.Get().(*[]byte)
	unpacked := (*buffer)[:0]
	defer func() { *buffer = unpacked; buffers.Put(buffer) }()
	for _, p := range e.Parts {
		from := len(unpacked)
		if unpacked = p.Append(unpacked); !bytes.Contains(unpacked[from:], []byte(`],"pillar":{`)) {
			continue
		}
		text := string(unpacked)
		first := endOfElement(text, 0)
		if second := endOfElement(text, first+1); second < len(text) {
			_, states, _ = strings.Cut(text[:first], ":")
			_, runOrder, _ = strings.Cut(text[first:second], ":")
			return states, runOrder
		}
	}
	return "[]", "[]"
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
