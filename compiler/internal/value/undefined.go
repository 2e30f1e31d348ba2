package value

import (
	"fmt"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/internal/spell"
)

// Undefined is Jinja's stand-in for a name or item that does not exist.
type Undefined struct {
	// Name is the missing variable, attribute or key.
	Name Value
	// Owner is what lacked it, if Owned.
	Owner Value
	Owned bool
	// Reason replaces the usual message.
	Reason string
	// Lenient values print as nothing, and are false and empty.
	Lenient bool
	// Origin is the look-up that failed.
	Origin source.Pos
}

// TypeName implements Object.
func (u *Undefined) TypeName() string { return "Undefined" }

// Use raises unless u is lenient.
func (u *Undefined) Use() {
	if !u.Lenient {
		panic(u.Error())
	}
}

// Error is what using u raises.
func (u *Undefined) Error() *Error {
	e := &Error{Kind: UndefinedError, Message: u.Reason, Cause: u}
	if u.Reason != "" {
		return e
	}
	name := Repr(u.Name)
	switch owner := u.Owner.(type) {
	case *Dict:
		e.Message = "the dictionary has no key " + name
		if owner.lazy != nil {
			e.Message = fmt.Sprintf("%s has no key %s", owner.lazy.Name(), name)
		} else if owner.extra != nil && owner.extra.name != "" {
			e.Message = fmt.Sprintf("%s has no key %s", owner.extra.name, name)
		}
		e.Hint = missingKeyHint(owner, u.Name)
	case *List:
		e.Message = fmt.Sprintf("the %s has no item or attribute %s", TypeName(owner), name)
	default:
		e.Message = name + " is undefined"
		if u.Owned {
			e.Message = fmt.Sprintf("a value of type %s has no attribute %s", TypeName(owner), name)
		}
	}
	return e
}

var python2Methods = map[string]string{
	"iteritems": "items()", "iterkeys": "keys()", "itervalues": "values()", "has_key": "the in operator",
}

func missingKeyHint(d *Dict, key Value) string {
	name, _ := key.(string)
	if modern, ok := python2Methods[name]; ok {
		return fmt.Sprintf("%s() is Python 2; use %s", name, modern)
	}
	var keys []string
	if d.lazy != nil {
		keys = d.lazy.Keys()
	} else {
		keys = d.StringKeys()
	}
	if hint := spell.Hint(name, keys); hint != "" {
		return hint
	}
	return fmt.Sprintf("set the key, or give a default: .get(%s, ...)", Repr(key))
}

// Defined raises if v is undefined, however lenient.
func Defined(v Value) Value {
	if u, ok := v.(*Undefined); ok {
		panic(u.Error())
	}
	return v
}
