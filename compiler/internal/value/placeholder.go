package value

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/plan"
)

// The marks that carry unknowns through text. They are Unicode's noncharacters, which are
// reserved for a program's internal use, and which YAML and JSON take as ordinary letters.
const (
	// Placeholder is a printed unknown, and RestMark a printed Rest.
	Placeholder = "\ufdd0"
	RestMark    = "\ufdd1"
	// The output of an unknown condition is BranchStart, each side's text with BranchNext between them, and BranchEnd.
	BranchStart = "\ufdd2"
	BranchNext  = "\ufdd3"
	BranchEnd   = "\ufdd4"
	// MarkPrefix is the bytes that every mark starts with, and MarkSize the length of each.
	MarkPrefix = "\xef\xb7"
	MarkSize   = len(Placeholder)
)

// Shown is what people see in place of an unknown.
const Shown = plan.Unknown

// IsMarked reports whether a text holds any mark.
func IsMarked(text string) bool {
	return strings.Contains(text, MarkPrefix) && strings.ContainsAny(text, Placeholder+RestMark+BranchStart+BranchNext+BranchEnd)
}

var (
	// Python's repr, JSON and YAML each write a mark as an escape.
	unescaper = strings.NewReplacer(`\ufdd0`, Placeholder, `\uFDD0`, Placeholder, `\ufdd1`, RestMark, `\uFDD1`, RestMark)
	shower    = strings.NewReplacer(Placeholder, Shown, RestMark, Shown, `\ufdd0`, Shown, `\ufdd1`, Shown,
		BranchStart, "(for some answers: ", BranchNext+BranchEnd, ")", BranchNext, "; for others: ", BranchEnd, ")")
)

// Unescape restores the marks in a text that a serializer wrote.
func Unescape(text string) string { return unescaper.Replace(text) }

// Show replaces a text's marks with words.
func Show(text string) string {
	for _, replace := range [...]func(string) string{showTags, shower.Replace} {
		if strings.Contains(text, MarkPrefix) || strings.Contains(text, `\u`) {
			text = replace(text)
		}
	}
	return text
}

// FromText returns the value that a text stands for: itself, or an unknown if it holds a mark.
func FromText(text string) Value {
	switch {
	case text == RestMark:
		return Rest
	case text == Placeholder:
		return &Unknown{}
	case IsMarked(text):
		u := &Unknown{Text: text}
		u.Truthy = Sample(u) != nil && (isHiddenMark(text) || withoutTags(text) != "")
		return u
	}
	return text
}

// Marked is the unknown as it prints.
func (u *Unknown) Marked() string {
	if u.Text == "" {
		return Placeholder
	}
	return u.Text
}

// Pattern returns a string, or an unknown as a text with placeholders.
func Pattern(v Value) (string, bool) {
	text, ok := TaggedPattern(v)
	if IsUnknown(v) {
		text = Blank(text)
	}
	return text, ok
}

// TaggedPattern is Pattern for a text that people will see, in which hidden values keep their tags.
func TaggedPattern(v Value) (string, bool) {
	if u, ok := v.(*Unknown); ok {
		return strings.ReplaceAll(u.Marked(), RestMark, Placeholder), true
	}
	text, ok := v.(string)
	return text, ok
}

// IsPattern reports whether a text has an unknown part.
func IsPattern(text string) bool { return strings.Contains(text, Placeholder) }

// MayEqual reports whether some answers make two texts with placeholders equal.
func MayEqual(a, b string) bool {
	if a, b = Blank(a), Blank(b); !IsPattern(a) {
		a, b = b, a
	}
	head, rest, isPattern := strings.Cut(a, Placeholder)
	if !isPattern {
		return a == b
	}
	parts := strings.Split(rest, Placeholder)
	tail := parts[len(parts)-1]
	if other := strings.Split(b, Placeholder); len(other) > 1 {
		// Each one's unknown can take in the other's middle.
		first, last := other[0], other[len(other)-1]
		return (strings.HasPrefix(head, first) || strings.HasPrefix(first, head)) && (strings.HasSuffix(tail, last) || strings.HasSuffix(last, tail))
	}
	b, fits := strings.CutPrefix(b, head)
	for i := 0; fits && i < len(parts)-1; i++ {
		_, b, fits = strings.Cut(b, parts[i])
	}
	return fits && strings.HasSuffix(b, tail)
}

// ToMarks returns a copy of v with marked text in place of each unknown, for a serializer.
func ToMarks(v Value) Value {
	visited := 0
	return toMarks(v, 0, &visited)
}

func toMarks(v Value, depth int, visited *int) Value {
	switch v := v.(type) {
	case *Unknown:
		if v == Rest {
			return RestMark
		} else if strings.Contains(v.Text, BranchStart) {
			return Placeholder
		}
		return v.Marked()
	case *List:
		descend(depth, visited, len(v.Items))
		made := &List{Tuple: v.Tuple, Items: make([]Value, len(v.Items))}
		for i, item := range v.Items {
			made.Items[i] = toMarks(item, depth+1, visited)
		}
		return made
	case *Dict:
		descend(depth, visited, v.Len())
		made := NewDict(v.Len())
		for _, e := range v.entries {
			if !made.Set(toMarks(e.Key, depth+1, visited), toMarks(e.Val, depth+1, visited)) {
				made.Set(RestMark, Placeholder)
			}
		}
		made.Ordered = v.Ordered
		return made
	}
	return v
}

// FromMarks turns the marked texts within data that has just been parsed into unknowns, in place.
func FromMarks(v Value) Value { return fromMarks(v, map[Value]bool{}) }

func fromMarks(v Value, seen map[Value]bool) Value {
	if text, ok := v.(string); ok {
		return FromText(text)
	}
	if h := headerOf(v); h == nil || (h.Shared && seen[v]) {
		return v
	} else if h.Shared {
		seen[v] = true
	}
	if l, ok := v.(*List); ok {
		for i, item := range l.Items {
			l.Items[i] = fromMarks(item, seen)
		}
		return v
	}
	d := v.(*Dict)
	for i, e := range d.entries {
		d.entries[i] = Entry{fromMarks(e.Key, seen), fromMarks(e.Val, seen)}
		if isRest(d.entries[i].Val) {
			d.entries[i].Val = &Unknown{}
		}
	}
	if d.open = slices.ContainsFunc(d.entries, func(e Entry) bool { return IsUnknown(e.Key) }); d.open {
		d.reindex()
	}
	return v
}
