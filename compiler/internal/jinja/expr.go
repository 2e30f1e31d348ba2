package jinja

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

type expression interface {
	eval(f *frame) Value
}

type constExpr struct{ value Value }

func (e *constExpr) eval(*frame) Value { return e.value }

type nameExpr struct {
	at    int32
	name  string
	scope *scope
	local *variable
	// free is the name's place in Template.free, or -1 if the context is not consulted.
	free int
}

func (e *nameExpr) eval(f *frame) Value {
	if e.local != nil {
		if v := f.load(e.local); v != unset {
			return v
		}
	}
	if e.free >= 0 {
		if v := f.run.free[e.free]; v != nil {
			return v
		}
		if v, ok := f.run.lookup(f.Render, e.name); ok {
			f.run.free[e.free] = v
			return v
		}
	}
	f.at = e.at
	return f.Undefined(value.Undefined{Name: e.name})
}

type listExpr struct {
	items []expression
	tuple bool
}

func (e *listExpr) eval(f *frame) Value {
	f.charge(len(e.items))
	list := value.ListWithRoom(len(e.items))
	list.Tuple = e.tuple
	for _, item := range e.items {
		list.Items = append(list.Items, item.eval(f))
	}
	return list
}

type dictExpr struct {
	at           int32
	keys, values []expression
}

func (e *dictExpr) eval(f *frame) Value {
	f.charge(2 * len(e.keys))
	d := value.NewDict(len(e.keys))
	for i, key := range e.keys {
		k, v := key.eval(f), e.values[i].eval(f)
		f.at = e.at
		f.loseIfNamed(k)
		d.Set(k, v)
	}
	return d
}

type conditionalExpr struct {
	at                    int32
	test, then, otherwise expression
}

func (e *conditionalExpr) eval(f *frame) Value {
	switch truth, known := f.decide(e.test, e.at); {
	case !known:
		return e.either(f)
	case truth:
		return e.then.eval(f)
	case e.otherwise != nil:
		return e.otherwise.eval(f)
	}
	return &value.Undefined{Reason: "the inline if was false and has no else", Lenient: true}
}

func (e *conditionalExpr) either(f *frame) Value {
	a, b := f.forkValues(e.then, e.otherwise)
	if e.otherwise != nil && value.Identical(a, b) {
		return a
	}
	joined := f.unknownOf(a, b)
	for _, v := range [...]Value{a, b} {
		// Whether an undefined side is a mistake depends on the use, so printing reports it.
		if u, ok := v.(*value.Undefined); ok && !u.Lenient {
			f.alias(joined, u)
		}
	}
	return joined
}

type logicalExpr struct {
	at          int32
	or          bool
	left, right expression
}

func (e *logicalExpr) eval(f *frame) Value {
	left := e.left.eval(f)
	f.at = e.at
	truth, known := value.Decide(left)
	switch {
	case known && truth == e.or:
		return left
	case known:
		return e.right.eval(f)
	}
	right, _ := f.forkValues(e.right, nil)
	joined := f.unknownOf(left, right)
	if u, ok := right.(*value.Undefined); ok && !u.Lenient {
		f.alias(joined, u)
	} else if truth, known := value.Decide(right); known && truth == e.or {
		joined.Truthy, joined.Falsy = truth, !truth
	}
	return joined
}

type notExpr struct {
	at      int32
	operand expression
}

func (e *notExpr) eval(f *frame) Value {
	if truth, known := f.decide(e.operand, e.at); known {
		return !truth
	}
	return &value.Unknown{}
}

type unaryExpr struct {
	at      int32
	op      string
	operand expression
}

func (e *unaryExpr) eval(f *frame) Value {
	v := e.operand.eval(f)
	if f.at = e.at; value.IsUnknown(v) {
		return &value.Unknown{}
	}
	return value.Unary(e.op, v)
}

type binaryExpr struct {
	at          int32
	op          string
	left, right expression
}

func (e *binaryExpr) eval(f *frame) Value {
	left, right := e.left.eval(f), e.right.eval(f)
	if f.at = e.at; f.followsKnown(e.op, left, right) {
		return f.made(f.Follower.binary(f.Render, e.op, left, right))
	} else if f.Unsure {
		result := f.binaryUnsure(e.op, left, right)
		f.loseIfNamed(result)
		return result
	}
	return f.made(value.Binary(e.op, left, right))
}

type comparand struct {
	at      int32
	op      string
	operand expression
}

type compareExpr struct {
	first expression
	rest  []comparand
	// withGlob says that the second operand is a literal that holds a glob.
	withGlob bool
}

func (e *compareExpr) eval(f *frame) Value {
	left := e.first.eval(f)
	for _, c := range e.rest {
		right := c.operand.eval(f)
		holds, known := false, true
		switch f.at = c.at; {
		case f.followsKnown(c.op, left, right):
			holds = f.Follower.compare(f.Render, c.op, left, right)
		case f.Unsure:
			holds, known = compareUnsure(c.op, left, right)
		default:
			holds = compare(c.op, left, right)
		}
		if e.withGlob {
			f.Host.Globbed(spelling(e.first))
		}
		if !known {
			f.loseIfNamed(right)
			return value.Computed(c.op, left, right)
		}
		if len(e.rest) == 1 && holds == (c.op == "!=" || c.op == "not") && !(is[string](left) && is[string](right)) {
			f.noteMismatch(e, left, right)
		}
		if !holds {
			return false
		}
		left = right
	}
	return true
}

func compare(op string, left, right Value) bool {
	switch op {
	case "==":
		return value.Equal(left, right)
	case "!=":
		return !value.Equal(left, right)
	case "in":
		return value.Contains(right, left)
	case "not":
		return !value.Contains(right, left)
	}
	return value.Compare(op, left, right)
}

type concatExpr struct {
	at    int32
	parts []expression
}

func (e *concatExpr) eval(f *frame) Value {
	used := len(f.args)
	values := f.reserve(len(e.parts))
	for _, part := range e.parts {
		values = append(values, part.eval(f))
	}
	f.at, f.args = e.at, f.args[:used]
	if f.Unsure && slices.ContainsFunc(values, value.HoldsUnknown) {
		result := f.concatUnsure(values)
		f.loseIfNamed(result)
		return result
	}
	joined := f.Step(joinAll, values...)
	if text, ok := joined.(string); ok && slices.Contains(values, nil) {
		f.Host.MadeNone(text)
	}
	return f.made(joined)
}

// join makes one text of values. Under autoescape, one Markup among them makes it Markup.
func (r *Render) join(values []Value, separator Value) Value {
	isMarkup := func(v Value) bool { _, ok := v.(value.Markup); return ok }
	safe := r.escaping && (isMarkup(separator) || slices.ContainsFunc(values, isMarkup))
	text := value.Str
	if safe {
		text = func(v Value) string { return string(value.Escape(v)) }
	}
	var room [8]string
	parts, size := room[:0], 0
	for _, v := range values {
		parts = append(parts, text(v))
		size += len(parts[len(parts)-1])
		value.CheckText(size)
	}
	if safe {
		return value.Markup(value.Join(parts, text(separator)))
	}
	return value.Join(parts, text(separator))
}

type attrExpr struct {
	at    int32
	owner expression
	attribute
}

func (e *attrExpr) eval(f *frame) Value {
	owner := e.owner.eval(f)
	f.at = e.at
	return f.attr(owner, &e.attribute)
}

type itemExpr struct {
	at         int32
	owner, key expression
}

func (e *itemExpr) eval(f *frame) Value {
	owner, key := e.owner.eval(f), e.key.eval(f)
	f.at = e.at
	return f.item(owner, key)
}

type sliceExpr struct {
	at     int32
	owner  expression
	bounds [3]expression
}

func (e *sliceExpr) eval(f *frame) Value {
	owner := e.owner.eval(f)
	var bounds [3]Value
	for i, bound := range e.bounds {
		if bound != nil {
			bounds[i] = bound.eval(f)
		}
	}
	f.at = e.at
	if f.Unsure && (value.IsUnknown(owner) || value.IsOpen(owner) || slices.ContainsFunc(bounds[:], value.IsUnknown)) {
		return f.computedOf(bounds[:], value.Defined(owner))
	}
	if f.follows() {
		return f.made(f.Follower.slice(f.Render, owner, bounds))
	}
	return f.made(value.Slice(owner, bounds[0], bounds[1], bounds[2]))
}

type arguments struct {
	positional         []expression
	names              []string
	keywords           []expression
	star, starKeywords expression
}

func (a *arguments) constant() bool {
	computed := func(e expression) bool { _, ok := e.(*constExpr); return !ok }
	return a.star == nil && a.starKeywords == nil &&
		!slices.ContainsFunc(a.positional, computed) && !slices.ContainsFunc(a.keywords, computed)
}

// spareArguments is room for a builtin to fill in its defaults.
const spareArguments = 8

// apply evaluates the arguments and calls callee, with first before them unless it is unset.
func (a *arguments) apply(f *frame, at int32, callee, first Value) Value {
	used := len(f.args)
	args := f.reserve(len(a.positional) + spareArguments)
	if first != unset {
		args = append(args, first)
	}
	for _, arg := range a.positional {
		args = append(args, arg.eval(f))
	}
	if a.star != nil {
		more := a.star.eval(f)
		if f.at = at; f.Unsure && value.IsOpen(more) {
			panic(value.ErrUnknown())
		}
		f.iterating(more)
		args = append(args, value.Items(more)...)
	}
	var keywords []value.Keyword
	if len(a.names) > 0 {
		keywords = make([]value.Keyword, len(a.names))
		for i, name := range a.names {
			keywords[i] = value.Keyword{Name: name, Val: a.keywords[i].eval(f)}
		}
	}
	if a.starKeywords != nil {
		more := a.starKeywords.eval(f)
		f.at = at
		for _, e := range value.Mapping(more).Entries() {
			if slices.Contains(a.names, value.Text(e.Key)) {
				panic(value.Errorf(value.TypeError, "the argument %s is given twice", value.Repr(e.Key)))
			}
			keywords = append(keywords, value.Keyword{Name: value.Text(e.Key), Val: e.Val})
		}
	}
	f.at = at
	result := f.Call(callee, args, keywords)
	f.args = f.args[:used]
	return result
}

type callExpr struct {
	at     int32
	callee expression
	arguments
}

func (e *callExpr) eval(f *frame) Value {
	var callee Value
	if attr, ok := e.callee.(*attrExpr); ok {
		owner := attr.owner.eval(f)
		if method := attr.method(owner); method != nil {
			return e.apply(f, attr.at, method, owner)
		}
		if f.at = attr.at; value.IsUnknown(owner) && attr.changesOwner() {
			f.forget(owner, true)
		}
		callee = f.attr(owner, &attr.attribute)
	} else {
		callee = e.callee.eval(f)
	}
	if deaf, ok := callee.(Deaf); ok && len(e.positional) == 1 && e.names == nil && e.star == nil && e.starKeywords == nil {
		f.unheard(e.positional[0])
		return f.Call(deaf, []Value{""}, nil)
	}
	return e.apply(f, e.at, callee, unset)
}

// unheard evaluates text that nobody will read, for its errors and side effects
// alone. Formulas dump whole maps as YAML into debug messages.
func (f *frame) unheard(e expression) Value {
	switch e := e.(type) {
	case *concatExpr:
		for _, part := range e.parts {
			if v := f.unheard(part); !value.IsScalar(v) && !(f.Unsure && value.HoldsUnknown(v)) {
				f.at = e.at
				value.Str(v)
			}
		}
		return ""
	case *filterExpr:
		if e.total && len(e.positional) <= 1 && e.names == nil {
			e.input.eval(f)
			return ""
		}
		if e.builtin == filters["indent"] {
			return e.apply(f, e.at, e.builtin, f.unheard(e.input))
		}
	}
	return e.eval(f)
}

// filterExpr applies a filter or a test.
type filterExpr struct {
	at      int32
	input   expression
	builtin *value.Builtin
	// total and reloads follow the Library's Total and Reload.
	total, reloads bool
	arguments
}

func (e *filterExpr) eval(f *frame) Value {
	if e.reloads {
		return e.loadCall(f)
	}
	return e.apply(f, e.at, e.builtin, e.input.eval(f))
}

// captureExpr is the output of a set or filter block, after its filters.
type captureExpr struct {
	scope  *scope
	body   []statement
	text   *variable
	result expression
}

func (e *captureExpr) eval(f *frame) Value {
	f.enter(e.scope)
	muted, left := f.muted, proceed
	f.muted = false
	text := f.captureValue(func() { left = f.exec(e.body) })
	f.muted = muted
	if left != proceed {
		return left
	}
	f.slots[e.text.slot] = text
	return e.result.eval(f)
}

// path splits an attribute such as "users.0.name" into its keys.
func path(attribute Value) []Value {
	text, ok := value.AsString(attribute)
	if !ok {
		if attribute == nil {
			return nil
		}
		return []Value{attribute}
	}
	var keys []Value
	for part := range strings.SplitSeq(text, ".") {
		if n, ok := value.ParseInt(part, 10); ok && strings.Trim(part, "0123456789") == "" {
			keys = append(keys, n)
		} else {
			keys = append(keys, part)
		}
	}
	return keys
}
