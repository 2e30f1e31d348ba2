package jinja

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/value"
)

var stringMethods, listMethods, tupleMethods, dictMethods, setMethods, otherMethods = value.Table{}, value.Table{},
	value.Table{}, value.Table{}, value.Table{}, value.Table{}

// attribute is a name with the methods that it means on the common types.
type attribute struct {
	name                     string
	ofString, ofList, ofDict *value.Builtin
}

func newAttribute(name string) attribute {
	return attribute{name, stringMethods[name], listMethods[name], dictMethods[name]}
}

func (a *attribute) method(owner Value) *value.Builtin {
	switch owner := owner.(type) {
	case *value.Dict:
		if owner.Ordered && a.name == "move_to_end" {
			return otherMethods["OrderedDict.move_to_end"]
		}
		return a.ofDict
	case string:
		return a.ofString
	case *value.List:
		if owner.Tuple {
			return tupleMethods[a.name]
		}
		return a.ofList
	case value.Markup:
		return markupMethod(a.name)
	case *value.Set:
		return setMethods[a.name]
	case value.Bytes, int, float64:
		return otherMethods[value.TypeName(owner)+"."+a.name]
	}
	return nil
}

// boundMethod is a method taken from its owner without being called.
type boundMethod struct {
	method *value.Builtin
	owner  Value
}

func (m *boundMethod) TypeName() string { return "builtin_function_or_method" }

func (m *boundMethod) Repr() string {
	return "<built-in method " + m.method.Name + " of " + value.TypeName(m.owner) + " object>"
}

func (m *boundMethod) Call(caller any, args []Value, keywords []value.Keyword) Value {
	return m.method.Call(caller, slices.Insert(args, 0, m.owner), keywords)
}

// getattr is Python's getattr, which does not look at items.
func (a *attribute) getattr(owner Value) (Value, bool) {
	if method := a.method(owner); method != nil {
		return &boundMethod{method, owner}, true
	}
	switch owner := owner.(type) {
	case value.HasAttrs:
		return owner.Attr(a.name)
	case *value.List:
		if i := slices.Index(groupFields, a.name); i >= 0 && isGroup(owner) {
			return owner.Items[i], true
		}
	case *value.Builtin:
		if owner.Name == "dict" && a.name == "fromkeys" {
			return &boundMethod{a.ofDict, value.NewDict(0)}, true
		}
	case *value.Range:
		if i := slices.Index([]string{"start", "stop", "step"}, a.name); i >= 0 {
			return [...]int{owner.Start, owner.Stop, owner.Step}[i], true
		}
	case *value.Undefined:
		panic(owner.Error())
	}
	return nil, false
}

// Getattr is Python's getattr(owner, name).
func Getattr(owner Value, name string) (Value, bool) {
	a := newAttribute(name)
	return a.getattr(owner)
}

// attr is owner.name: an attribute, or else an item.
func (r *Render) attr(owner Value, a *attribute) Value {
	if r.Unsure {
		if v, handled := r.lookUpUnsure(owner, a.name); handled {
			return v
		}
	}
	v, ok := a.getattr(owner)
	if !ok {
		if d, isDict := owner.(*value.Dict); isDict {
			v, ok = d.GetString(a.name)
		} else {
			v, ok = value.Item(owner, a.name)
		}
	}
	if !ok {
		return r.Undefined(value.Undefined{Name: a.name, Owner: owner, Owned: true})
	}
	return v
}

// item is owner[key]: an item, or else an attribute.
func (r *Render) item(owner, key Value) Value {
	if r.follows() {
		return r.Follower.item(r, owner, key)
	}
	return r.lookUp(owner, key)
}

func (r *Render) lookUp(owner, key Value) Value {
	if r.Unsure {
		if v, handled := r.lookUpUnsure(owner, key); handled {
			return v
		}
	}
	if v, ok := value.Item(owner, key); ok {
		return v
	}
	if name, ok := value.AsString(key); ok {
		if v, ok := Getattr(owner, name); ok {
			return v
		}
	}
	return r.Undefined(value.Undefined{Name: key, Owner: owner, Owned: true})
}
