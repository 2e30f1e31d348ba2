package jinja

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/value"
)

// More is known of a hidden value than of other unknowns: its type, and that the data around it is all there.
// Using that keeps a template that only passes a secret on from being checked as if anything could happen.

// computedOf is unknownOf for the result of an operation. how tells it from the results of others on the same values.
func (r *Render) computedOf(how []Value, values ...Value) *value.Unknown {
	made, operands := r.unknownOf(values...), slices.Concat(how, values)
	made.Text = value.Computed(operands...).Text
	r.loseIfNamed(value.NewList(append(operands, made)))
	return made
}

// runOnHidden runs a builtin that was not written for unknowns, where hidden values need not stop it.
func runOnHidden(b *value.Builtin, c value.Call, all []Value) (result Value, ok bool) {
	switch sample := value.Sample(all[0]); {
	case b.Flow == value.OfType && sample != nil:
		c.Args = append([]Value{sample}, c.Args[1:]...)
		return b.Run(c), true
	case b.Name == "sameas" && sample != nil && (all[1] == nil || is[bool](all[1])):
		return false, true
	case b.Flow == value.Rearranges && !slices.ContainsFunc(all, value.IsUnknown) && !slices.ContainsFunc(all, value.HoldsUnsure):
		// A generator would come to a hidden value only later, outside this call.
		raised := value.Catch(func() {
			if result = b.Run(c); is[*value.Generator](result) {
				result = &value.Generator{Next: value.Iterate(value.NewList(value.Items(result)))}
			}
		})
		if raised != nil && (raised.Kind == value.LimitError || raised.Kind == Interrupted) {
			panic(raised)
		}
		return result, raised == nil
	}
	return nil, false
}

// lookUpHidden is lookUpUnsure where the owner or the key is hidden, and the answer is known all the same.
func (r *Render) lookUpHidden(owner, key Value) (result Value, handled bool) {
	if d, isDict := owner.(*value.Dict); isDict {
		return d.ByHiddenKey(key)
	}
	name, isName := key.(string)
	if sample := value.Sample(owner); sample != nil && isName {
		if _, exists := Getattr(sample, name); !exists {
			return r.Undefined(value.Undefined{Name: name, Owner: sample, Owned: true}), true
		}
	}
	return nil, false
}

// cannotEqual reports whether a value is hidden, and other is known to be unlike it: empty, or of another type.
func cannotEqual(hidden, other Value) bool {
	sample := value.Sample(hidden)
	if sample == nil || value.IsUnknown(other) || is[*value.Undefined](other) {
		return false
	}
	truth, known := value.Decide(other)
	return (known && !truth && hidden.(*value.Unknown).Truthy) || isString(sample) != isString(other)
}
