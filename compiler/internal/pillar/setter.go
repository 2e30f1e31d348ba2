package pillar

import (
	"slices"
	"strconv"
	"strings"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Child returns what a mapping has under a key, or a list at an index, and its position there. The position is -1 if there is none.
func Child(of value.Value, key string) (child value.Value, position int) {
	switch of := of.(type) {
	case *value.Dict:
		if position = of.Find(key); position < 0 {
			position = slices.IndexFunc(of.Entries(), func(e value.Entry) bool { return value.IsScalar(e.Key) && value.Str(e.Key) == key })
		}
		if position >= 0 {
			return of.Entries()[position].Val, position
		}
	case *value.List:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(of.Items) {
			return of.Items[i], i
		}
	}
	return nil, -1
}

// Setter returns the line that set the value at a path of a compiled pillar. For a mapping, it is in the last file that adds to it.
func Setter(sources []Source, compiled *value.Dict, keys []string) (at source.Loc, found bool) {
	for _, s := range slices.Backward(sources) {
		if at, found = s.setter(compiled, keys); found {
			break
		}
	}
	return at, found
}

func (s Source) setter(compiled *value.Dict, keys []string) (source.Loc, bool) {
	var own, final value.Value = s.Data, compiled
	// The file's text lacks the keys that an include puts it under, and only its text has marks.
	at, nesting := s.doc.Start(), len(strings.FieldsFunc(s.keys, func(r rune) bool { return r == ':' }))
	for depth, key := range keys {
		if depth == nesting && s.doc.Versions() == nil {
			own = s.doc.Value
		}
		final, _ = Child(final, key)
		switch container := own.(type) {
		case *value.Dict:
			child, position := Child(container, key)
			if position < 0 {
				return at, false
			}
			if own = child; depth >= nesting {
				at = s.markOf(at, container, position, keys[nesting:depth+1])
			}
		case *value.List:
			// Lists may have been merged, so an item is known by its value.
			position := slices.IndexFunc(container.Items, func(item value.Value) bool { return isSame(item, final) })
			if position < 0 {
				return at, false
			}
			own, at = container.Items[position], at.At(container.Mark(position).Val)
		default:
			return at, false
		}
	}
	return at, isSame(own, final) || (!value.IsScalar(own) && !value.IsUnknown(own) && !value.IsUnknown(final) && value.TypeName(own) == value.TypeName(final))
}

// markOf places a key. Data that several versions of a file have in common has no marks of its own.
func (s Source) markOf(at source.Loc, d *value.Dict, position int, keys []string) source.Loc {
	if s.doc.Versions() != nil {
		return Source{doc: s.doc}.Locate(strings.Join(keys, ":"))
	}
	return at.At(d.Mark(position).Key)
}

func isSame(a, b value.Value) bool { return value.Fingerprint(a) == value.Fingerprint(b) }
