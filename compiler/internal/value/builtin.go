package value

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/spell"
)

// Keyword is one keyword argument.
type Keyword struct {
	Name string
	Val  Value
}

// Call holds a builtin's arguments. Args and Rest are borrowed for the call only.
type Call struct {
	// Args has one value for each named parameter.
	Args []Value
	// Rest and Keywords hold what *args and **kwargs took.
	Rest     []Value
	Keywords []Keyword
	// Caller is the render that makes the call.
	Caller any
}

// Text returns the i-th argument, which must be a string.
func (c Call) Text(i int) string { return Text(c.Args[i]) }

// Str returns the i-th argument converted to a string.
func (c Call) Str(i int) string { return Str(c.Args[i]) }

// Int returns the i-th argument, which must be an integer.
func (c Call) Int(i int) int { return Index(c.Args[i]) }

// Bool returns the truth of the i-th argument.
func (c Call) Bool(i int) bool { return Truth(c.Args[i]) }

// Dict returns the i-th argument, which must be a dict.
func (c Call) Dict(i int) *Dict { return Mapping(c.Args[i]) }

// Keyword returns an argument that **kwargs took, or the fallback.
func (c Call) Keyword(name string, fallback Value) Value {
	for _, k := range c.Keywords {
		if k.Name == name {
			return k.Val
		}
	}
	return fallback
}

// Mapping returns v where Python wants a dict.
func Mapping(v Value) *Dict {
	d, ok := v.(*Dict)
	if !ok {
		panic(Errorf(TypeError, "expected a dictionary, got %s", TypeName(Defined(v))))
	}
	return d
}

// Callable is a value that a template can call.
type Callable interface {
	// Call may overwrite args and use its spare capacity.
	Call(caller any, args []Value, keywords []Keyword) Value
}

// Builtin is a function, filter, test or method written in Go.
type Builtin struct {
	Name     string
	params   []string
	defaults []Value
	// positional counts the parameters that can be given by position.
	positional     int
	rest, keywords bool
	run            func(Call) Value
	// Flow and Change matter only where there are unknowns.
	Flow   Flow
	Change Change
	// Moves is nil for most.
	Moves *Moves
}

type omitted struct{}

// Omitted is the value of a parameter whose default is written "...".
var Omitted Value = omitted{}

type required struct{}

// Define makes a builtin from a Python signature such as "get(key, default=None)".
// Defaults are simple literals without ", " in them.
func Define(signature string, run func(Call) Value) *Builtin {
	name, params, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	b := &Builtin{Name: name, run: run}
	for param := range strings.SplitSeq(params, ", ") {
		switch {
		case param == "":
		case strings.HasPrefix(param, "**"):
			b.keywords = true
		case strings.HasPrefix(param, "*"):
			b.rest = true
		default:
			param, literal, _ := strings.Cut(param, "=")
			b.params, b.defaults = append(b.params, param), append(b.defaults, parseDefault(literal))
			if !b.rest {
				b.positional++
			}
		}
	}
	return b
}

func parseDefault(literal string) Value {
	switch literal {
	case "":
		return required{}
	case "...":
		return Omitted
	case "None":
		return nil
	case "True", "False":
		return literal == "True"
	}
	if literal[0] == '\'' {
		return literal[1 : len(literal)-1]
	}
	if n, ok := ParseInt(literal, 10); ok {
		return n
	}
	return ToFloat(literal)
}

// Before gives each call to a function first. If that returns a value other than nil, it is the result.
func (b *Builtin) Before(first func(Call) Value) {
	run := b.run
	b.run = func(c Call) Value {
		if result := first(c); result != nil {
			return result
		}
		return run(c)
	}
}

// TypeName implements Object.
func (b *Builtin) TypeName() string { return "function" }

// Call implements Callable.
func (b *Builtin) Call(caller any, args []Value, keywords []Keyword) Value {
	call := Call{Caller: caller}
	b.Bind(&call, args, keywords)
	return b.run(call)
}

// Run runs the builtin on arguments that Bind has matched.
func (b *Builtin) Run(call Call) Value { return b.run(call) }

// Bind matches arguments to the builtin's parameters.
func (b *Builtin) Bind(call *Call, args []Value, keywords []Keyword) {
	given := len(args)
	if given > b.positional {
		if !b.rest {
			panic(Errorf(TypeError, "%s() got %d arguments too many", b.Name, given-b.positional))
		}
		given = b.positional
		call.Rest, args = args[given:], args[:given:given]
	}
	call.Args = append(args, b.defaults[given:]...) //nolint:gocritic // the spare capacity is ours
	for _, k := range keywords {
		switch i := slices.Index(b.params, k.Name); {
		case i >= given:
			call.Args[i] = k.Val
		case i >= 0:
			panic(Errorf(TypeError, "%s() got the argument %s twice", b.Name, Repr(k.Name)))
		case b.keywords:
			call.Keywords = append(call.Keywords, k)
		default:
			panic(Errorf(TypeError, "%s() takes no argument %s", b.Name, Repr(k.Name)).WithHint(spell.Hint(k.Name, b.params)))
		}
	}
	for i := given; i < len(call.Args); i++ {
		if _, missing := call.Args[i].(required); missing {
			panic(Errorf(TypeError, "%s() needs the argument %s", b.Name, Repr(b.params[i])))
		}
	}
}

// Table holds builtins by name.
type Table map[string]*Builtin

// Add defines a builtin under its name and any aliases.
func (t Table) Add(signature string, run func(Call) Value, aliases ...string) {
	b := Define(signature, run)
	t[b.Name] = b
	for _, alias := range aliases {
		t[alias] = b
	}
}

// Names lists the table's names.
func (t Table) Names() []string {
	names := make([]string, 0, len(t))
	for name := range t {
		names = append(names, name)
	}
	return names
}
