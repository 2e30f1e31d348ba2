package jinja

import (
	"github.com/saltern/saltern/compiler/internal/value"
)

func is[T any](v Value) bool {
	_, ok := v.(T)
	return ok
}

func isString(v Value) bool { return is[string](v) || is[value.Markup](v) }

func isSequence(v Value) bool {
	if u, ok := v.(*value.Undefined); ok {
		return u.Lenient
	}
	return isString(v) || is[*value.List](v) || is[*value.Dict](v) || is[*value.Range](v) || is[value.Bytes](v)
}

func leaves(remainder int, dividend, divisor Value) bool {
	return value.Equal(value.Binary("%", dividend, divisor), remainder)
}

func init() {
	for name, test := range map[string]func(Value) bool{
		"defined":   func(v Value) bool { return !is[*value.Undefined](v) },
		"undefined": is[*value.Undefined],
		"none":      func(v Value) bool { return v == nil },
		"true":      func(v Value) bool { return v == true },
		"false":     func(v Value) bool { return v == false },
		"boolean":   is[bool],
		"integer":   value.IsInteger,
		"float":     is[float64],
		"number":    value.IsNumber,
		"string":    isString,
		"mapping":   is[*value.Dict],
		"sequence":  isSequence,
		"iterable":  value.Iterable,
		"escaped":   is[value.Markup],
		"callable":  func(v Value) bool { return is[value.Callable](v) || is[*value.Undefined](v) },
		"odd":       func(v Value) bool { return leaves(1, v, 2) },
		"even":      func(v Value) bool { return leaves(0, v, 2) },
		"lower":     func(v Value) bool { return isLower(value.Str(v)) },
		"upper":     func(v Value) bool { return isUpper(value.Str(v)) },
	} {
		tests.Add(name+"(value)", func(c value.Call) Value { return test(c.Args[0]) })
	}
	for op, names := range map[string][]string{
		"==": {"eq", "equalto"}, "!=": {"ne"}, "<": {"lt", "lessthan"}, "<=": {"le"}, ">": {"gt", "greaterthan"}, ">=": {"ge"},
	} {
		tests.Add(op+"(value, other)", func(c value.Call) Value { return compare(op, c.Args[0], c.Args[1]) }, names...)
	}
	tests.Add("in(value, seq)", func(c value.Call) Value { return value.Contains(c.Args[1], c.Args[0]) })
	tests.Add("sameas(value, other)", func(c value.Call) Value { return c.Args[0] == c.Args[1] })
	tests.Add("divisibleby(value, num)", func(c value.Call) Value { return leaves(0, c.Args[0], c.Args[1]) })
	tests.Add("filter(value)", func(c value.Call) Value { return Of(c).Library.Filters[c.Str(0)] != nil })
	tests.Add("test(value)", func(c value.Call) Value { return Of(c).Library.Tests[c.Str(0)] != nil })
}
