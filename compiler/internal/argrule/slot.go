package argrule

import (
	"iter"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

const slotPrefix = "__slot__:"

// IsSlot reports whether a value stands for a call that the node makes just before the state runs.
func IsSlot(v value.Value) bool {
	text, _ := v.(string)
	return strings.HasPrefix(text, slotPrefix)
}

// Slots yields the slots of a state with their places. Salt looks in an argument, its items, and the values of either.
func Slots(c *highstate.Chunk) iter.Seq2[string, source.Loc] {
	return func(yield func(string, source.Loc) bool) {
		more := true
		visit := func(v value.Value, at source.Loc) {
			more = more && (!IsSlot(v) || value.IsPattern(v.(string)) || yield(v.(string), at))
		}
		if c.NameArg != nil {
			visit(c.NameArg.Val, c.NameArg.At)
		}
		for i := range c.Args {
			arg := &c.Args[i]
			// The state system takes these for itself, before it looks for slots.
			if arg.Key == "onlyif" || arg.Key == "unless" || arg.Key == "creates" {
				continue
			}
			for _, entry := range Entries(arg.Val) {
				visit(entry, arg.At)
				d, _ := entry.(*value.Dict)
				for j := 0; d != nil && j < d.Len(); j++ {
					visit(d.Entries()[j].Val, arg.At.At(d.Mark(j).Val))
				}
			}
		}
	}
}

// SlotCall is what Salt reads from a slot.
type SlotCall struct {
	// Function is "" if Salt cannot read a call, and leaves the slot as text.
	Function string
	// Crash says why Salt's reader raises an exception, if it does.
	Crash string
}

// ReadSlot reads `__slot__:salt:module.function(arguments)` up to the closing bracket.
func ReadSlot(slot string) SlotCall {
	call, isSalts := strings.CutPrefix(slot, slotPrefix+"salt:")
	function, rest, _ := strings.Cut(call, "(")
	if !isSalts || strings.ContainsAny(function, `'"#\`) {
		return SlotCall{}
	}
	// An empty quoted word counts as a bracket that nothing can close, and stands here as a space.
	var open []byte
	for rest != "" {
		word, after, closed := shellWord(rest)
		switch rest = after; {
		case !closed:
			return SlotCall{Crash: "a quote that is not closed"}
		case word == "":
			open = append(open, ' ')
		case word == "(" || word == "[" || word == "{":
			open = append(open, word[0])
		case word == ")" && len(open) == 0:
			return SlotCall{Function: strings.Join(strings.Fields(function), "")}
		case word != ")" && word != "]" && word != "}":
		case len(open) > 0 && open[len(open)-1] == ' ':
			return SlotCall{Crash: "an empty quoted argument"}
		case len(open) == 0 || strings.IndexByte("([{", open[len(open)-1]) != strings.Index(")]}", word):
			return SlotCall{}
		default:
			open = open[:len(open)-1]
		}
	}
	return SlotCall{}
}

// shellWord cuts off one mark of punctuation, or a word with its quotes removed. A comment gives a space.
func shellWord(text string) (word, rest string, closed bool) {
	var read []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			read = append(read, c, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 || c == '_' || ('0' <= c && c <= '9') || ('a' <= c|0x20 && c|0x20 <= 'z'):
			read = append(read, c)
		case i > 0:
			return string(read), text[i:], true
		case c == '#':
			_, rest, _ = strings.Cut(text, "\n")
			return " ", rest, true
		default:
			return text[:1], text[1:], true
		}
	}
	return string(read), "", quote == 0
}

func (s *state) checkSlots() {
	for slot, at := range Slots(s.Chunk) {
		switch call := ReadSlot(slot); {
		case call.Crash != "":
			s.Findings = append(s.Findings, finding.New(diag.InvalidArgument, at.Pos(), "Salt fails on a slot with %s", call.Crash).
				WithHint("leave the argument out, or close its quotes around some text").In(s.ID))
		case call.Function == "":
			s.Findings = append(s.Findings, finding.New(diag.IgnoredValue, at.Pos(), "Salt cannot read this slot, and passes it on as text").
				WithHint("write __slot__:salt:module.function(arguments)").In(s.ID))
		}
	}
}
