package jinja

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Mismatch is a comparison whose sides would be equal, or could be, but for their types.
type Mismatch struct {
	// Subject is the side that is not a literal, as the template spells it. It is "" for one too involved to quote.
	Subject string
	// Value is the subject's, and Other is what it is compared with.
	Value, Other Value
}

// noteMismatch is for a comparison that has found its sides unequal.
func (f *frame) noteMismatch(e *compareExpr, left, right Value) {
	c := e.rest[0]
	subject, other := e.first, c.operand
	candidates := []Value{right}
	switch list, isList := right.(*value.List); {
	case c.op == "==" || c.op == "!=":
		if isLiteral(subject) {
			subject, other, left, candidates[0] = other, subject, right, left
		}
	case (c.op == "in" || c.op == "not") && isList && len(list.Items) <= maxCandidates:
		candidates = list.Items
	default:
		return
	}
	i := slices.IndexFunc(candidates, func(v Value) bool { return differsInType(left, v, isLiteral(other)) })
	// A template that also tries the right type allows for both.
	if i < 0 || isLiteral(subject) || slices.ContainsFunc(candidates, func(v Value) bool { return sameKind(left, v) }) {
		return
	}
	name := spelling(subject)
	if !slices.ContainsFunc(f.run.template.comparands()[name], func(v Value) bool { return sameKind(left, v) }) {
		f.Host.Mismatched(Mismatch{name, left, candidates[i]})
	}
}

// maxCandidates bounds the list that is searched a second time after `in` has failed.
const maxCandidates = 32

func isLiteral(e expression) bool {
	if list, ok := e.(*listExpr); ok {
		return !slices.ContainsFunc(list.items, func(item expression) bool { return !isLiteral(item) })
	}
	return is[*constExpr](e)
}

// holdsGlob reports whether a literal is, or lists, a text with a star beside other characters.
func holdsGlob(e expression) bool {
	switch e := e.(type) {
	case *listExpr:
		return slices.ContainsFunc(e.items, holdsGlob)
	case *constExpr:
		text, _ := e.value.(string)
		return len(text) > 1 && strings.Contains(text, "*")
	}
	return false
}

func sameKind(a, b Value) bool {
	isNumber := func(v Value) bool { return is[int](v) || is[float64](v) }
	return (isNumber(a) && isNumber(b)) || (is[string](a) && is[string](b)) || (is[bool](a) && is[bool](b)) || (is[*value.List](a) && is[*value.List](b))
}

// differsInType reports whether one value is a text that spells the other, or with anyValue, some value of its type.
func differsInType(a, b Value, anyValue bool) bool {
	text, isText := a.(string)
	if !isText {
		text, isText = b.(string)
		b = a
	}
	if !isText {
		return false
	}
	switch typed := b.(type) {
	case bool:
		truth, isBoolean := booleanWords[strings.ToLower(text)]
		// A default such as 'no' is compared with True on purpose.
		return isBoolean && (truth == typed || (anyValue && is[bool](a)))
	case int, float64:
		number, ok := value.ParseFloat(text)
		return ok && strings.Trim(text, "0123456789.") == "" && (anyValue || number == value.Real(typed))
	case *value.List:
		return len(typed.Items) <= maxCandidates && slices.Contains(typed.Items, Value(text))
	}
	return false
}

var booleanWords = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// findComparands lists the literals that each expression is compared with, by its spelling.
func (t *Template) findComparands() map[string][]Value {
	all := map[string][]Value{}
	add := func(subject, other expression) {
		walk(other, func(node any) bool {
			if constant, ok := node.(*constExpr); ok {
				all[spelling(subject)] = append(all[spelling(subject)], constant.value)
			}
			return is[*listExpr](node)
		})
	}
	walkAll(t.body, func(node any) bool {
		switch n := node.(type) {
		case *compareExpr:
			add(n.first, n.rest[0].operand)
			add(n.rest[0].operand, n.first)
		case *filterExpr:
			if len(n.positional) == 1 && n.builtin == tests["sameas"] {
				add(n.input, n.positional[0])
			}
		}
		return true
	})
	return all
}

// spelling writes a look-up such as grains['os'] or pillar.get('a'), without further arguments. Anything else is "".
func spelling(e expression) string {
	extend := func(owner expression, step string) string {
		if start := spelling(owner); start != "" {
			return start + step
		}
		return ""
	}
	switch e := e.(type) {
	case *nameExpr:
		return e.name
	case *constExpr:
		return value.Repr(e.value)
	case *attrExpr:
		return extend(e.owner, "."+e.name)
	case *itemExpr:
		return extend(e.owner, "["+spelling(e.key)+"]")
	case *filterExpr:
		return extend(e.input, " | "+e.builtin.Name)
	case *callExpr:
		if len(e.positional) == 0 {
			return extend(e.callee, "()")
		}
		return extend(e.callee, "("+spelling(e.positional[0])+")")
	}
	return ""
}
