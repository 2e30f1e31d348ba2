package value

import (
	"encoding/binary"
	"hash/maphash"
	"math"
)

// Sum is a fingerprint that is valid within one process. Its seeds are random,
// so nobody can prepare two values that collide.
type Sum [2]uint64

var sumSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// SumText fingerprints a text.
func SumText(text string) Sum {
	return Sum{maphash.String(sumSeeds[0], text), maphash.String(sumSeeds[1], text)}
}

// SumBytes fingerprints a text.
func SumBytes(text []byte) Sum {
	return Sum{maphash.Bytes(sumSeeds[0], text), maphash.Bytes(sumSeeds[1], text)}
}

// Then fingerprints the sequence of s and next.
func (s Sum) Then(next Sum) Sum {
	var buf [32]byte
	return SumBytes(next.appendTo(s.appendTo(buf[:0])))
}

func (s Sum) appendTo(buf []byte) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(buf, s[0]), s[1])
}

// Fingerprint identifies a frozen value: equal sums mean equal types, order and
// contents. Which shared containers are the same one is left to AliasSum.
func Fingerprint(v Value) Sum {
	if text, ok := v.(string); ok {
		return SumText(text)
	}
	var space [256]byte
	h := headerOf(v)
	if h == nil {
		sum := SumBytes(appendCanonical(space[:0], v))
		return Sum{^sum[0], sum[1]} // never that of a string with those bytes
	}
	if known := h.sum.Load(); known != nil {
		return *known
	}
	buf := append(space[:0], TypeName(v)...)
	if h.Shared {
		buf = append(buf, '&')
	}
	if l, ok := v.(*List); ok {
		for _, item := range l.Items {
			buf = appendCanonical(buf, item)
		}
	} else {
		for _, e := range v.(*Dict).entries {
			buf = appendCanonical(appendCanonical(buf, e.Key), e.Val)
		}
	}
	sum := SumBytes(buf)
	sum[1] = ^sum[1]
	h.sum.Store(&sum)
	return sum
}

func appendCanonical(buf []byte, v Value) []byte {
	switch v := v.(type) {
	case string:
		return append(binary.AppendUvarint(append(buf, 1), uint64(len(v))), v...)
	case int:
		return binary.AppendVarint(append(buf, 2), int64(v))
	case float64:
		return binary.LittleEndian.AppendUint64(append(buf, 3), math.Float64bits(v))
	case bool:
		if v {
			return append(buf, 4)
		}
		return append(buf, 5)
	case nil:
		return append(buf, 6)
	case *List, *Dict:
		return Fingerprint(v).appendTo(append(buf, 7))
	case *Unknown:
		return appendCanonical(appendCanonical(appendCanonical(appendCanonical(append(buf, 9), v == Rest), v.Truthy), v.Falsy), v.Text)
	case *Set:
		if v.Members.open {
			return append(buf, 10)
		}
	}
	return SumText(Repr(v)).appendTo(append(buf, 8))
}

// AliasSum identifies the way in which a frozen dict's containers alias. It is
// zero if none do.
func AliasSum(d *Dict) Sum {
	var sum Sum
	numbers := map[Value]int{}
	var walk func(key, v Value)
	walk = func(key, v Value) {
		h := headerOf(v)
		if h == nil {
			return
		}
		if h.Shared {
			number, seen := numbers[v]
			if !seen {
				number = len(numbers)
				numbers[v] = number
			}
			if sum = sum.Then(Fingerprint(key)).Then(Fingerprint(number)); seen {
				return
			}
		}
		if l, ok := v.(*List); ok {
			for _, item := range l.Items {
				walk(key, item)
			}
			return
		}
		for _, e := range v.(*Dict).entries {
			walk(key, e.Val)
		}
	}
	for _, e := range d.entries {
		walk(e.Key, e.Val)
	}
	return sum
}
