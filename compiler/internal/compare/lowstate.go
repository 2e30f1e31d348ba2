package compare

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/part"
)

// state is one state of a plan. Most do not change, so its text is parsed only on demand.
type state struct {
	id, module, name, function string
	text                       string
	// unnumbered is the text before the order number, which only the function follows.
	unnumbered string
	// tag identifies it in the run order, and keys in each round of pairing.
	tag  value.Sum
	keys [3]value.Sum
}

func (s *state) parse() *value.Dict { return value.ParseJSON(s.text, false).(*value.Dict) }

// lowstate is a plan's states in the order in which they run. They are shared with other plans.
type lowstate []*state

// member says in which of a plan's leading members a part starts.
type member uint8

const (
	beforeStates member = iota
	inStates
	inRunOrder
	afterRunOrder
)

// piece is what one part holds of the states and of the run order. Parts are cut between items.
type piece struct {
	states []*state
	tags   []value.Sum
	next   member
}

func (t *Texts) readStates(e *plan.Encoded) lowstate {
	var states lowstate
	var tags []value.Sum
	for i, at := 0, beforeStates; at != afterRunOrder; i++ {
		p := t.piece(e.Parts[i], at)
		states, tags, at = append(states, p.states...), append(tags, p.tags...), p.next
	}
	position := make(map[value.Sum]int, len(tags))
	for i, tag := range tags {
		position[tag] = i
	}
	// Each number holds the place in the run above the place in the list.
	places := make([]int64, len(states))
	for i, s := range states {
		places[i] = int64(position[s.tag])<<32 | int64(i)
	}
	slices.Sort(places)
	sorted := make(lowstate, len(states))
	for i, place := range places {
		sorted[i] = states[uint32(place)]
	}
	return sorted
}

// piece reads a part once, unless it is one minion's own.
func (t *Texts) piece(p *part.Part, at member) *piece {
	read := func() *piece { return readPiece(string(p.Append(nil)), at) }
	if p.Base != nil {
		return read()
	}
	return t.pieces[at].Get(value.SumBytes(p.SHA256[:]), read)
}

func readPiece(text string, at member) *piece {
	p := &piece{next: at}
	for text != "" && p.next != afterRunOrder {
		switch {
		case p.next == beforeStates || text[0] == ']':
			_, text, _ = strings.Cut(text, "[")
			p.next++
		case text[0] == ',':
			text = text[1:]
		case p.next == inStates:
			s := readState(text)
			p.states, text = append(p.states, s), text[len(s.text):]
		default:
			end := endOfElement(text, 0)
			p.tags, text = append(p.tags, value.SumText(textOfValue(text[:end]))), text[end:]
		}
	}
	return p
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
	s.tag = value.SumText(s.module + "_|-" + s.id + "_|-" + s.name + "_|-" + s.function)
	byID := value.SumText(s.module).Then(value.SumText(s.id))
	byName := byID.Then(value.SumText(s.name))
	// States with unknown IDs may look alike, and those that are as they were go first.
	if s.keys = [...]value.Sum{byName, byName, byID}; strings.Contains(s.id, plan.Unknown) || strings.Contains(s.text, `"__possible__"`) {
		s.keys[0] = value.SumText(s.function).Then(value.SumText(s.unnumbered))
	}
	return s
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
