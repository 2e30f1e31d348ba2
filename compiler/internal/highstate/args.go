package highstate

import (
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// body is the list under a module: its function and arguments.
type body struct {
	items []item
	// reused says that a YAML alias puts the body in several states.
	reused bool

	// The rest is worked out once, for all the minions that leave the body as it is.
	once     sync.Once
	flat     *Flat
	verified []*finding.Finding
}

// item is one entry of a body. An entry is usually a mapping with one key, but may have more.
type item struct {
	args       []Arg
	function   string
	isFunction bool
	at         source.Loc
}

func (it *item) key() string {
	if len(it.args) == 0 {
		return ""
	}
	return it.args[0].Key
}

// Arg is a state's argument.
type Arg struct {
	Key string
	// Val is frozen. For a requisite that is a list, Requisites stands in its place.
	Val        Value
	Requisites *Requisites
	At         source.Loc
	ValueAt    int32
}

// Requisites is a list of references. It is shared and never changed.
type Requisites struct{ Refs []Ref }

// Ref is one entry of a requisite, such as `pkg: nginx`.
type Ref struct {
	// Module is "" for an entry that is not a mapping.
	Module string
	Target Value
	At     source.Loc
	// Written is the entry as it was written, or nil for one that an _in requisite added.
	Written Value
	unknown bool
}

// ForwardRequisites are those that a run follows. An extend adds to them instead of replacing them.
var ForwardRequisites = []string{
	"require", "require_any", "watch", "watch_any", "prereq", "onfail", "onfail_any", "onfail_all", "onchanges", "onchanges_any",
	"prerequired", "listen", "onfail_stop",
}

// reverseRequisites change another state, or copy from one, while compiling.
var reverseRequisites = []string{"require_in", "watch_in", "onfail_in", "onchanges_in", "use", "use_in", "prereq", "prereq_in"}

// IsRequisite reports whether a key is a requisite of any kind.
func IsRequisite(key string) bool {
	return key == "listen_in" || slices.Contains(ForwardRequisites, key) || slices.Contains(reverseRequisites, key)
}

// Value returns the argument as Salt holds it.
func (a *Arg) Value() Value {
	if a.Requisites == nil {
		return a.Val
	}
	items := make([]Value, len(a.Requisites.Refs))
	for i, ref := range a.Requisites.Refs {
		if items[i] = ref.Written; ref.Written == nil && ref.Module != "" {
			items[i] = value.DictOf(ref.Module, ref.Target)
		}
	}
	return value.NewList(items)
}

func (p *slsParser) body(id string, list *value.List, at source.Loc) *body {
	if known := p.bodies[list]; known != nil {
		known.reused = true
		return known
	}
	b := &body{items: make([]item, 0, len(list.Items)+1)}
	args := make([]Arg, 0, len(list.Items))
	for i, entry := range list.Items {
		it := item{at: at.At(list.Mark(i).Val)}
		switch entry := entry.(type) {
		case string:
			it.function, it.isFunction = entry, true
		case *value.Unknown:
			it = unknownItem(it.at)
		case *value.Dict:
			first := len(args)
			args = p.appendArgs(args, entry, it.at)
			it.args = slices.Clip(args[first:])
			p.checkItem(id, &it, b.items)
		default:
			p.ignored(it.at, "Salt ignores this entry, which is %s instead of an argument", describe(entry)).WithHint("write `- key: value`").In(id)
			continue
		}
		b.items = append(b.items, it)
	}
	if p.aliased {
		p.bodies[list] = b
	}
	return b
}

func (p *slsParser) appendArgs(args []Arg, entry *value.Dict, at source.Loc) []Arg {
	for i, e := range entry.Entries() {
		mark := entry.Mark(i)
		arg := Arg{Val: e.Val, At: at.At(mark.Key), ValueAt: mark.Val}
		var ok bool
		if arg.Key, ok = value.Pattern(e.Key); !ok {
			arg.Key = strings.Trim(string(value.Compact.Append(nil, e.Key)), `"`)
		}
		if list, ok := e.Val.(*value.List); ok && IsRequisite(arg.Key) {
			arg.Requisites = p.references(list, arg.At)
		} else if !value.IsScalar(e.Val) && IsRequisite(arg.Key) && value.HoldsUnknown(e.Val) {
			arg.Requisites = p.references(value.NewList([]Value{value.Rest}), arg.At)
		} else if arg.Key == "name" {
			arg.Val = asText(arg.Val)
		}
		args = append(args, arg)
	}
	return args
}

func (p *slsParser) references(list *value.List, at source.Loc) *Requisites {
	if known := p.requisites[list]; known != nil {
		return known
	}
	r := &Requisites{Refs: make([]Ref, len(list.Items))}
	for i, entry := range list.Items {
		ref := Ref{Target: entry, Written: entry, At: at.At(list.Mark(i).Val)}
		if d, ok := entry.(*value.Dict); ok && d.Len() > 0 {
			ref.Module, ref.Target = value.Str(asText(d.Entries()[0].Key)), d.Entries()[0].Val
			ref.unknown = value.IsUnknown(d.Entries()[0].Key)
			if d.Len() > 1 && p.sls != nil && !value.IsOpen(d) {
				p.ignored(at.At(d.Mark(1).Key), "Salt reads only the first key of a requisite's entry").WithHint("start each entry with its own hyphen")
			}
		}
		ref.unknown, ref.Target = ref.unknown || value.IsUnknown(ref.Target), asText(ref.Target)
		r.Refs[i] = ref
	}
	if p.requisites != nil {
		p.requisites[list] = r
	}
	return r
}

// checkItem warns of an entry that Salt accepts and that does not do what it seems to.
func (p *slsParser) checkItem(id string, it *item, earlier []item) {
	if len(it.args) == 0 {
		p.fail(it.at, "an argument is an empty mapping").In(id)
		return
	}
	first := it.args[0]
	if len(it.args) > 1 && first.Val == nil && !value.IsPattern(it.args[1].Key) {
		f := finding.New(diag.UnderIndented, it.args[1].At.Pos(), "'%s' lines up with %s, so %s is empty and these keys are arguments of the state itself", it.args[1].Key, first.Key, first.Key).
			WithHint("indent the keys two more spaces").Also(first.At.Pos(), "this is left empty").In(id)
		if slices.ContainsFunc(it.args[1:], func(a Arg) bool { return a.Key == "name" }) {
			f.Message += "; name replaces the state's own"
			f.Severity = diag.Error
		}
		p.report(f)
	}
	// Only a short list is searched, which keeps a generated one linear.
	for _, other := range earlier[max(len(earlier)-50, 0):] {
		if other.key() == first.Key && !slices.Contains(reverseRequisites, first.Key) && differ(other.args[0], first) {
			p.ignored(other.at, "%s is given twice in the ID '%s', and Salt keeps only the later one", first.Key, id).
				WithHint("merge the two").Also(it.at.Pos(), "this one counts").In(id)
		}
	}
}

// differ reports whether two arguments of one key surely have different values.
func differ(a, b Arg) bool {
	return !value.IsPattern(a.Key) && !value.HoldsUnknown(value.NewTuple(a.Val, b.Val)) && !value.Equal(a.Val, b.Val)
}
