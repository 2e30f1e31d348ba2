package jinja

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/value"
)

// This file is how unknowns flow through calls, operators and look-ups. None of it runs before a render is Unsure.

func setFlows() {
	listMethods.SetChange(value.ChangesItems, "append extend insert remove clear reverse sort pop")
	dictMethods.SetChange(value.ChangesItems, "setdefault update pop popitem clear")
	setMethods.SetChange(value.ChangesItems, "add update discard remove pop clear")
	otherMethods.SetChange(value.ChangesItems, "OrderedDict.move_to_end")

	listMethods.SetFlow(value.Carries, "append extend clear reverse copy")
	listMethods.SetFlow(value.Counts, "insert pop")
	dictMethods.SetFlow(value.Carries, "keys values items get setdefault update pop clear copy")
	stringMethods.SetFlow(value.Formats, "format join")
	filters.SetFlow(value.Counts, "length first last")
	filters.SetFlow(value.Shallow, "list items")
	filters.SetFlow(value.Carries, "default")
	filters.SetFlow(value.Formats, "format join indent trim lower upper safe")
	filters.SetFlow(value.Serializes, "string pprint")
	globals.SetFlow(value.Always, "dict namespace")
	filters.SetFlow(value.Rearranges, "dictsort sort reverse batch slice map selectattr rejectattr groupby")
	tests.SetFlow(value.OfType, "defined undefined none true false boolean integer float number string mapping sequence iterable callable")
}

// changesOwner reports whether a method of this name may change the value that it is called on.
func (a *attribute) changesOwner() bool {
	return slices.ContainsFunc([]*value.Builtin{a.ofList, a.ofDict, setMethods[a.name]}, func(b *value.Builtin) bool {
		return b != nil && b.Change != value.ChangesNothing
	})
}

// callUnsure is Call where the callee or an argument may hold an unknown.
func (r *Render) callUnsure(callee Value, args []Value, keywords []value.Keyword) (result Value, handled bool) {
	switch callee := callee.(type) {
	case *value.Unknown:
		how := make([]Value, len(keywords))
		for i, k := range keywords {
			how[i] = k.Val
		}
		return r.computedOf(how, append(args, callee)...), true
	case *boundMethod:
		return r.callBuiltin(callee.method, slices.Insert(args, 0, callee.owner), keywords), true
	case Deaf:
		return true, true
	case *value.Builtin:
		return r.callBuiltin(callee, args, keywords), true
	}
	return nil, false
}

func (r *Render) callBuiltin(b *value.Builtin, args []Value, keywords []value.Keyword) (result Value) {
	c := value.Call{Caller: r}
	b.Bind(&c, args, keywords)
	all := slices.Concat(c.Args, c.Rest)
	for _, k := range c.Keywords {
		all = append(all, k.Val)
	}
	if len(all) == 0 {
		all = []Value{nil}
	}
	if b.Change != value.ChangesNothing {
		r.journal.Save(all[0], b.Change == value.ChangesDeeply)
	}
	if !isStoppedBy(b.Flow, all) {
		if value.Try(func() { result = b.Run(c) }, value.UnknownError) {
			if u, ok := result.(*value.Unknown); ok && !slices.Contains(all, result) && u.Text == "" {
				return r.unknownOf(append(all, u)...)
			}
			return r.made(result)
		}
	} else if u, ok := all[0].(*value.Undefined); ok && b.Flow != value.Carries {
		u.Use()
	} else if text, ok := runOnMarks(b, c, all); ok {
		return r.made(value.FromText(text))
	} else if result, ok := runOnHidden(b, c, all); ok {
		return r.made(result)
	}
	if b.Change != value.ChangesNothing {
		r.forget(all[0], b.Change == value.ChangesDeeply)
	}
	return r.computedOf([]Value{b.Name}, all...)
}

// isStoppedBy reports whether a builtin cannot be run as it is on these arguments.
func isStoppedBy(flow value.Flow, args []Value) bool {
	switch flow {
	case value.Always:
		return false
	case value.Carries:
		return value.IsUnknown(args[0])
	case value.Shallow, value.OfType:
		return slices.ContainsFunc(args, value.IsUnknown)
	case value.Counts:
		return slices.ContainsFunc(args, value.IsUnknown) || slices.ContainsFunc(args, value.IsOpen)
	}
	return slices.ContainsFunc(args, value.HoldsUnknown)
}

// runOnMarks makes the text of a builtin that can keep the known parts of its arguments.
func runOnMarks(b *value.Builtin, c value.Call, all []Value) (text string, ok bool) {
	mark := value.ToMarks
	switch {
	case b.Flow == value.Serializes && !value.IsUnknown(all[0]) && !slices.ContainsFunc(all[1:], value.HoldsUnknown):
	case b.Flow == value.Formats && !slices.ContainsFunc(all, value.IsOpen) && (b.Name != "join" || !slices.ContainsFunc(all, value.IsUnknown)):
		mark = func(v Value) Value {
			if u, ok := v.(*value.Unknown); ok {
				return u.Marked()
			}
			return value.ToMarks(v)
		}
	default:
		return "", false
	}
	marked := value.Call{Caller: c.Caller}
	for _, arg := range c.Args {
		marked.Args = append(marked.Args, mark(arg))
	}
	for _, arg := range c.Rest {
		marked.Rest = append(marked.Rest, mark(arg))
	}
	for _, k := range c.Keywords {
		marked.Keywords = append(marked.Keywords, value.Keyword{Name: k.Name, Val: mark(k.Val)})
	}
	// A text may not do where the real value would, as for %d.
	value.Try(func() { text, ok = value.AsString(b.Run(marked)) }, value.TypeError, value.ValueError, value.KeyError, value.IndexError, value.UnknownError)
	text = value.Unescape(text)
	return text, ok && value.IsMarked(text)
}

// marked is the text of a value, with placeholders for what is unknown.
func marked(v Value, text func(Value) string) string {
	if u, ok := v.(*value.Unknown); ok {
		return u.Marked()
	}
	if !value.HoldsUnknown(v) {
		return text(v)
	}
	result := value.Placeholder
	value.Try(func() { result = value.Unescape(text(value.ToMarks(v))) }, value.UnknownError)
	return result
}

// concatUnsure is ~ where some value holds an unknown.
func (r *Render) concatUnsure(values []Value) Value {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = marked(v, value.Str)
	}
	text := value.Join(parts, "")
	r.chargeBytes(len(text))
	return value.FromText(text)
}

// binaryUnsure applies an operator whose operands may hold an unknown.
func (r *Render) binaryUnsure(op string, a, b Value) Value {
	isText := func(v Value) bool {
		u, ok := v.(*value.Unknown)
		return isString(v) || isString(value.Sample(v)) || (ok && u.Text != "" && !value.IsHidden(u))
	}
	list, isList := a.(*value.List)
	switch someUnknown := value.IsUnknown(a) || value.IsUnknown(b); {
	case op == "%" && isString(a) && value.HoldsUnknown(b):
		text := value.Placeholder
		if !value.IsOpen(b) {
			value.Try(func() { text = value.Unescape(value.Percent(value.Text(a), value.ToMarks(b), false)) }, value.TypeError, value.ValueError, value.UnknownError)
		}
		return value.FromText(text)
	case !someUnknown && (op != "-" || !(value.HoldsUnknown(a) || value.HoldsUnknown(b))):
		return r.made(value.Binary(op, a, b))
	case op == "+" && isList:
		return r.made(&value.List{Tuple: list.Tuple, Items: append(slices.Clone(list.Items), value.Rest)})
	case op == "+" && (isText(a) || isText(b)):
		return r.concatUnsure([]Value{value.Defined(a), value.Defined(b)})
	}
	return r.computedOf([]Value{op}, value.Defined(a), value.Defined(b))
}

// compareUnsure applies a comparison whose operands may hold an unknown.
func compareUnsure(op string, left, right Value) (result, known bool) {
	for _, v := range [...]Value{left, right} {
		if u, ok := v.(*value.Undefined); ok && (value.IsUnknown(left) || value.IsUnknown(right)) {
			u.Use()
		}
	}
	if op == "in" || op == "not" {
		result, known = containsUnsure(right, left)
		return result == (op == "in"), known
	}
	if a, ok := value.Pattern(left); ok && (op == "==" || op == "!=") {
		if b, ok := value.Pattern(right); ok && !value.IsUnknown(left) && !value.IsUnknown(right) {
			return (a == b) == (op == "=="), true
		}
	}
	if (op == "==" || op == "!=") && (cannotEqual(left, right) || cannotEqual(right, left)) {
		return op == "!=", true
	}
	// A dict is neither None nor a text, whatever it holds.
	isMixed := (op == "==" || op == "!=") && !value.IsUnknown(left) && !value.IsUnknown(right) && value.IsScalar(left) != value.IsScalar(right)
	if !isMixed && (value.HoldsUnknown(left) || value.HoldsUnknown(right)) {
		return false, false
	}
	return compare(op, left, right), true
}

func containsUnsure(container, item Value) (contains, known bool) {
	if view, ok := container.(*value.View); ok && view.Kind == value.KeysView {
		container = view.Dict
	}
	if value.HoldsUnknown(item) {
		truth, known := value.Decide(container)
		return false, known && !truth && !isString(container) && !value.IsUnknown(container)
	}
	switch c := container.(type) {
	case *value.Unknown:
		return false, false
	case *value.Dict:
		contains = c.Has(item)
		return contains, contains || !c.MayHaveMore()
	case *value.List:
		known = true
		for _, other := range c.Items {
			if equal, sure := compareUnsure("==", other, item); !sure {
				known = false
			} else if equal {
				return true, true
			}
		}
		return false, known
	}
	known = value.Try(func() { contains = value.Contains(container, item) }, value.UnknownError)
	return contains, known && (contains || !value.IsOpen(container))
}

// lookUpUnsure is owner[key] or owner.key. handled is false where unknowns do not come into it.
func (r *Render) lookUpUnsure(owner, key Value) (result Value, handled bool) {
	if v, ok := r.lookUpHidden(owner, key); ok {
		return v, true
	}
	name, isName := key.(string)
	switch o := owner.(type) {
	case *value.Undefined:
		return nil, false
	case *value.Unknown:
		if u, ok := key.(*value.Undefined); ok {
			u.Use()
		}
	case *namespace:
		if !value.IsUnknown(key) && (o.Has(key) || !o.MayHaveMore()) {
			return nil, false
		}
	case *value.Dict:
		if !value.HoldsUnknown(key) && (!value.Hashable(key) || dictMethods[name] != nil || o.Has(key) || !o.MayHaveMore()) {
			return nil, false
		}
	case *value.List:
		known := o.Items
		if i, ok := value.AsInt(key); ok && i >= 0 {
			known = known[:min(i+1, len(known))]
		}
		if !value.IsUnknown(key) && (isName || !slices.Contains(known, Value(value.Rest))) {
			return nil, false
		}
	default:
		if !value.IsUnknown(key) {
			return nil, false
		}
	}
	if isName && !value.IsHidden(owner) && stringMethods[name] == nil && listMethods[name] == nil && dictMethods[name] == nil {
		r.Host.Guessed(name)
	}
	if _, isDict := owner.(*value.Dict); isDict && !value.IsUnknown(key) {
		// What the dict is not known to hold is none of its known parts.
		return &value.Unknown{}, true
	}
	return r.computedOf([]Value{key}, owner), true
}
