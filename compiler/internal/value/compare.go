package value

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

// Equal is Python's a == b.
func Equal(a, b Value) bool {
	if x, ok := a.(string); ok {
		if y, ok := b.(string); ok {
			return x == y
		}
	}
	visited := 0
	return equal(a, b, 0, &visited)
}

func equal(a, b Value, depth int, visited *int) bool {
	if u, ok := a.(*Undefined); ok {
		u.Use()
		other, ok := b.(*Undefined)
		if ok {
			other.Use()
		}
		return ok
	}
	if u, ok := b.(*Undefined); ok {
		u.Use()
		return false
	}
	Known(b)
	switch x := Known(a).(type) {
	case string, Markup:
		left, _ := AsString(x)
		right, ok := AsString(b)
		return ok && left == right
	case int, bool, float64, *big.Int:
		order, ok := compareNumbers(a, b)
		return ok && order == 0
	case *List:
		y, ok := b.(*List)
		if !ok || x.Tuple != y.Tuple || len(x.Items) != len(y.Items) {
			return false
		}
		descend(depth, visited, len(x.Items))
		return x == y || slices.EqualFunc(x.Items, y.Items, func(p, q Value) bool {
			return equal(p, q, depth+1, visited)
		})
	case *Dict:
		y, ok := b.(*Dict)
		return ok && (x == y || equalDicts(x, y, depth, visited))
	case *Range:
		y, ok := b.(*Range)
		return ok && slices.Equal(Items(x), Items(y))
	case DateTime:
		y, ok := b.(DateTime)
		return ok && x.Time.Equal(y.Time)
	}
	if isSetLike(a) && isSetLike(b) {
		return Len(a) == Len(b) && IsSubset(a, b)
	}
	return a == b
}

func descend(depth int, visited *int, items int) {
	*visited += items + 1
	CheckDepth(depth)
	CheckLength(*visited)
}

func equalDicts(x, y *Dict, depth int, visited *int) bool {
	if IsOpen(x) || IsOpen(y) {
		panic(ErrUnknown())
	}
	if x.Len() != y.Len() {
		return false
	}
	descend(depth, visited, x.Len())
	for i, e := range x.entries {
		j := y.Find(e.Key)
		if j < 0 || (x.Ordered && y.Ordered && i != j) || !equal(e.Val, y.entries[j].Val, depth+1, visited) {
			return false
		}
	}
	return true
}

func isSetLike(v Value) bool {
	switch v := v.(type) {
	case *Set:
		return true
	case *View:
		return v.Kind != ValuesView
	}
	return false
}

// IsSubset reports whether b contains each of a's items.
func IsSubset(a, b Value) bool {
	return !slices.ContainsFunc(Items(a), func(item Value) bool { return !Contains(b, item) })
}

const unordered = 2

// compareNumbers orders two numbers exactly, and gives unordered for NaN.
func compareNumbers(a, b Value) (int, bool) {
	if x, ok := AsInt(a); ok {
		if y, ok := AsInt(b); ok {
			return cmp.Compare(x, y), true
		}
	}
	x, leftOK := asFloat(a)
	y, rightOK := asFloat(b)
	switch {
	case !leftOK || !rightOK:
		return 0, false
	case math.IsNaN(x) || math.IsNaN(y):
		return unordered, true
	case x != y || math.Abs(x) < 1<<53:
		return cmp.Compare(x, y), true
	}
	return exactFloat(a).Cmp(exactFloat(b)), true
}

func exactFloat(v Value) *big.Float {
	if n, ok := asBig(v); ok {
		return new(big.Float).SetInt(n)
	}
	return big.NewFloat(v.(float64))
}

// Compare applies one of <, <=, > and >=.
func Compare(op string, a, b Value) bool {
	order := order(op, a, b, 0)
	switch op {
	case "<":
		return order == -1
	case "<=":
		return order <= 0
	case ">":
		return order == 1
	}
	return order == 0 || order == 1
}

func order(op string, a, b Value, depth int) int {
	Defined(a)
	Defined(b)
	if result, ok := compareNumbers(a, b); ok {
		return result
	}
	if x, ok := AsString(a); ok {
		if y, ok := AsString(b); ok {
			return strings.Compare(x, y)
		}
	}
	switch x := a.(type) {
	case *List:
		if y, ok := b.(*List); ok && x.Tuple == y.Tuple {
			CheckDepth(depth)
			for i := range min(len(x.Items), len(y.Items)) {
				if !Equal(x.Items[i], y.Items[i]) {
					return order(op, x.Items[i], y.Items[i], depth+1)
				}
			}
			return cmp.Compare(len(x.Items), len(y.Items))
		}
	case Bytes:
		if y, ok := b.(Bytes); ok {
			return cmp.Compare(x, y)
		}
	case DateTime:
		if y, ok := b.(DateTime); ok {
			return x.Time.Compare(y.Time)
		}
	}
	if isSetLike(a) && isSetLike(b) {
		if IsSubset(a, b) || IsSubset(b, a) {
			return cmp.Compare(Len(a), Len(b))
		}
		return unordered
	}
	panic(Errorf(TypeError, "cannot compare %s with %s using %s", TypeName(a), TypeName(b), op).
		WithHint("convert one side first, for example with | int"))
}

// Sorted is Python's sorted(). key may be nil.
func Sorted(items []Value, key func(Value) Value, reverse bool) []Value {
	keyed := make([]Entry, len(items))
	for i, item := range items {
		keyed[i] = Entry{item, item}
		if key != nil {
			keyed[i].Key = key(item)
		}
	}
	slices.SortStableFunc(keyed, func(a, b Entry) int {
		if reverse {
			a, b = b, a
		}
		return order("<", a.Key, b.Key, 0) % unordered
	})
	sorted := make([]Value, len(items))
	for i, e := range keyed {
		sorted[i] = e.Val
	}
	return sorted
}

// SortedEntries returns a dict's items in the order of their keys.
func SortedEntries(d *Dict) []Entry {
	entries := slices.Clone(d.Entries())
	slices.SortFunc(entries, func(a, b Entry) int {
		if x, ok := a.Key.(string); ok {
			if y, ok := b.Key.(string); ok {
				return strings.Compare(x, y)
			}
		}
		return order("<", a.Key, b.Key, 0) % unordered
	})
	return entries
}

// Contains is Python's item in container.
func Contains(container, item Value) bool {
	switch c := container.(type) {
	case *Dict:
		return c.Has(item)
	case string, Markup:
		text, _ := AsString(c)
		part, ok := AsString(item)
		if !ok {
			panic(Errorf(TypeError, "only a string can be looked for in a string, not %s", TypeName(Defined(item))))
		}
		return strings.Contains(text, part)
	case Bytes:
		if part, ok := item.(Bytes); ok {
			return strings.Contains(string(c), string(part))
		}
	case *Set:
		return c.Members.Has(item)
	case *View:
		if c.Kind == KeysView {
			return c.Dict.Has(item)
		}
	case *Generator:
		for next, ok := c.Next(); ok; next, ok = c.Next() {
			if Equal(next, item) {
				return true
			}
		}
		return false
	case HasItems:
		return c.Contains(item)
	}
	if !Iterable(container) {
		panic(Errorf(TypeError, "cannot look for an item in a value of type %s", TypeName(container)))
	}
	return slices.ContainsFunc(Items(container), func(next Value) bool { return Equal(next, item) })
}
