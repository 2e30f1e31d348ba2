package value

import (
	"math/big"
	"unicode/utf8"
)

// Item is container[key], or false where Python raises a lookup or type error.
func Item(container, key Value) (Value, bool) {
	switch c := container.(type) {
	case *Dict:
		if !Hashable(key) {
			return nil, false
		}
		return c.Lookup(key)
	case *Unknown:
		return &Unknown{}, true
	case *Undefined:
		panic(c.Error())
	case HasItems:
		return c.Item(key)
	case *List, string, Markup, Bytes, *Range:
		i, ok := AsInt(Known(key))
		length := Len(c)
		if i < 0 {
			i += length
		}
		if !ok || i < 0 || i >= length {
			return nil, false
		}
		switch c := c.(type) {
		case *List:
			return c.Items[i], true
		case Bytes:
			return int(c[i]), true
		case *Range:
			return c.Start + i*c.Step, true
		}
		return Slice(c, i, i+1, nil), true
	}
	return nil, false
}

// MustItem is container[key], raising as Python does.
func MustItem(container, key Value) Value {
	item, ok := Item(container, key)
	if !ok {
		panic(Errorf(KeyError, "the %s has no item %s", TypeName(container), Repr(key)))
	}
	return item
}

// Slice is v[start:stop:step], where each bound may be None.
func Slice(v, start, stop, step Value) Value {
	switch v := v.(type) {
	case *List:
		return &List{Items: pick(v.Items, Span(len(v.Items), start, stop, step)), Tuple: v.Tuple}
	case Markup:
		return Markup(Slice(string(v), start, stop, step).(string))
	case Bytes:
		return Bytes(pick([]byte(v), Span(len(v), start, stop, step)))
	case string:
		length := utf8.RuneCountInString(v)
		span := Span(length, start, stop, step)
		if length == len(v) && span.Step == 1 {
			return v[span.Start:max(span.Start, span.Stop)]
		}
		return string(pick([]rune(v), span))
	case *Range:
		span := Span(v.Len(), start, stop, step)
		return &Range{v.Start + span.Start*v.Step, v.Start + span.Stop*v.Step, v.Step * span.Step}
	}
	panic(Errorf(TypeError, "cannot slice a value of type %s", TypeName(Defined(v))))
}

// Span resolves slice bounds against a length.
func Span(length int, start, stop, step Value) Range {
	span := Range{0, length, 1}
	if step != nil {
		if span.Step = Index(step); span.Step == 0 {
			panic(Errorf(ValueError, "a slice's step cannot be zero"))
		}
	}
	low, high := 0, length
	if span.Step < 0 {
		low, high = -1, length-1
		span.Start, span.Stop = high, low
	}
	clamp := func(bound Value, omitted int) int {
		if bound == nil {
			return omitted
		}
		if large, ok := bound.(*big.Int); ok {
			bound = large.Sign() << 62
		}
		i := Index(bound)
		if i < 0 {
			i += length
		}
		return max(low, min(i, high))
	}
	span.Start, span.Stop = clamp(start, span.Start), clamp(stop, span.Stop)
	return span
}

func pick[T any](items []T, span Range) []T {
	picked := make([]T, span.Len())
	for i := range picked {
		picked[i] = items[span.Start+i*span.Step]
	}
	return picked
}
