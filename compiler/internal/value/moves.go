package value

import (
	"slices"
	"strings"
)

// Moves describes a builtin that hands on the texts within its arguments, and within what it reads, without looking at
// more than their type and length. A builtin that says nothing may do anything with them.
type Moves struct {
	// within has a bit for each parameter whose containers may hold any text, and whole for each that may also be one.
	within, whole uint
	// Unless, if set, tells the calls in which the builtin does look.
	Unless func(Call) bool
}

// restBit stands for *args and **kwargs.
const restBit = 1 << 31

// SetMoves says of the builtins of a list of names that they only move the given parameters. The other parameters must be
// scalars, and are looked at. * stands for *args and **kwargs, and a parameter in brackets is not to be a text itself.
func (t Table) SetMoves(names, params string, unless func(Call) bool) {
	for name := range strings.FieldsSeq(names) {
		b, moves := t[name], &Moves{Unless: unless}
		for param := range strings.FieldsSeq(params) {
			bit := uint(restBit)
			if bare := strings.Trim(param, "[]"); bare != "*" {
				bit = 1 << slices.Index(b.params, bare)
			}
			if moves.within |= bit; param[0] != '[' {
				moves.whole |= bit
			}
		}
		b.Moves = moves
	}
}

// Ignores reports whether a call goes the same way whatever the letters of the texts that contain a word.
func (m *Moves) Ignores(c Call, word string) bool {
	isMoved := func(v Value, bit uint) bool {
		if text, ok := AsString(v); ok && strings.Contains(text, word) {
			return m.whole&bit != 0
		}
		return IsScalar(v) || v == Omitted || m.within&bit != 0
	}
	for i, arg := range c.Args {
		if !isMoved(arg, 1<<i) {
			return false
		}
	}
	return !slices.ContainsFunc(c.Rest, func(v Value) bool { return !isMoved(v, restBit) }) &&
		!slices.ContainsFunc(c.Keywords, func(k Keyword) bool { return !isMoved(k.Val, restBit) }) && (m.Unless == nil || !m.Unless(c))
}
