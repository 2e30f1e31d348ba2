package highstate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// reversal gathers what the _in requisites, prereq and use add to states, by the
// name that each was given, and then applies it all as Salt applies an extend.
type reversal struct {
	*builder
	byName    map[string]*addition
	additions []*addition
	refs      int
}

type addition struct {
	name    string
	modules []module
	// sls is that of the last state to ask; excluding it drops the whole addition.
	sls string
	// first is the first entry to ask, and where a missing target is reported.
	first origin
	// origins lists all that asked, if someone wants to know.
	origins []asked
}

type asked struct {
	origin
	targetModule string
}

// origin is one entry of a requisite, with the state that it stands in.
type origin struct {
	state  *state
	module *instance
	key    string
	at     source.Loc
}

// notCopied lists the arguments that use leaves behind.
var notCopied = slices.Concat(reverseRequisites, []string{"require", "watch", "onfail", "onfail_stop", "onchanges", "name", "names"})

func (b *builder) applyReverseRequisites() {
	r := reversal{builder: b}
	for _, s := range b.states {
		for _, m := range s.modules {
			items := m.list()
			for i := range items {
				if key := items[i].key(); len(key) > 0 && strings.IndexByte("rwoup", key[0]) >= 0 &&
					slices.Contains(reverseRequisites, key) && !slices.Contains(b.Settings().DisabledRequisites, key) {
					r.gather(origin{s, m, key, items[i].at}, &items[i].args[0])
				}
			}
		}
	}
	for _, a := range r.additions {
		r.apply(a)
	}
}

func (r *reversal) gather(from origin, arg *Arg) {
	if single, ok := arg.Val.(*value.Dict); ok {
		for _, e := range single.Entries() {
			if ref := (Ref{Module: value.Str(e.Key), Target: e.Val, At: arg.At}); r.wellFormed(from, ref) {
				r.addForward(from, ref)
			}
		}
		return
	}
	if arg.Requisites == nil {
		if f := NotAList(arg).In(from.state.id); arg.Val != nil && from.key != "prereq" {
			f.Code, f.Fatal, f.Message = diag.RequisiteIgnored, false, f.Message+", so Salt ignores it"
			r.Findings.Add(from.state.file.via, f)
		}
		return
	}
	// Salt handles all the earlier targets again with each entry, and the lowstate shows the repeats.
	var targets []Ref
	for _, ref := range r.currentRefs(arg.Requisites).Refs {
		from.at = ref.At
		if ref.unknown {
			r.checkUnknown(from, ref)
			continue
		}
		if ref.Module == "" && !r.complete(from, &ref) || !r.wellFormed(from, ref) {
			continue
		}
		if ref.Module == "sls" {
			targets = r.targetsIn(from, ref)
		} else {
			targets = append(targets, ref)
		}
		r.refs += len(targets)
		value.CheckLength(r.refs)
		for _, target := range targets {
			from.at = target.At
			r.add(from, target)
		}
	}
}

func (r *reversal) wellFormed(from origin, ref Ref) bool {
	f := ref.Malformed(from.key, true)
	if f == nil && ref.Target == nil {
		f = finding.Fatal(diag.RequisiteStructure, ref.At.Pos(), "this entry of %s names no state", from.key)
	}
	// verify has reported a prereq already, and a use that finds nothing is no failure.
	if f != nil && from.key != "prereq" {
		f.Fatal = !strings.HasPrefix(from.key, "use") || !value.IsScalar(ref.Target) || strings.Contains(ref.Module, ".")
		r.Findings.Add(from.state.file.via, f.In(from.state.id))
	}
	return f == nil
}

// checkUnknown looks for a state that an entry with unknown parts could name. It adds nothing to any.
func (r *reversal) checkUnknown(from origin, ref Ref) {
	target, isText := ref.Target.(string)
	switch {
	case strings.HasPrefix(from.key, "use"):
		// It may give some state the argument that it lacks.
		r.LoseUnknown()
	case isText && ref.Module != "" && ref.Module != "sls" && from.key != "prereq":
		r.reportAbsent(from.state.file.via, r.missing(from, ref.Module, target), ref.Module, target)
	}
}

func (r *reversal) missing(from origin, moduleName, name string) *finding.Finding {
	return finding.Fatal(diag.RequisiteMissing, from.at.Pos(), "%s names %s: %s, %s", from.key, moduleName, name, r.Lacks()).In(from.state.id)
}

func (r *reversal) dropped(from origin, module, target, what, hint string) {
	if from.key != "prereq" {
		r.reportAbsent(from.state.file.via, finding.New(diag.RequisiteIgnored, from.at.Pos(), "Salt silently drops this %s, since the minion has no %s", from.key, what).
			WithHint(hint).In(from.state.id), module, target)
	}
}

// complete gives a bare name the module of the state with that ID, or else with that name.
func (r *reversal) complete(from origin, ref *Ref) bool {
	name, _ := ref.Target.(string)
	if s := r.byID[name]; s != nil && len(s.modules) > 0 {
		ref.Module = s.modules[0].name
		return true
	}
	if r.anyExclude && !r.Partial && !r.Unsure {
		r.Findings.Add(from.state.file.via, finding.Fatal(diag.RequisiteStructure, ref.At.Pos(), "Salt crashes on '%s', a bare name that is no ID, when the highstate has an exclude", name).
			WithHint("write `- module: "+name+"`").In(from.state.id))
	}
	candidates := r.states
	if len(candidates) > scanLimit {
		r.indexValues()
		candidates = r.byValue[[2]string{"", name}]
	}
	for _, s := range candidates {
		for _, m := range s.modules {
			for _, it := range m.list() {
				if slices.ContainsFunc(it.args, func(a Arg) bool { return a.Key == "name" && a.Val == Value(name) }) {
					ref.Module, ref.Target = m.name, s.id
					return true
				}
			}
		}
	}
	r.dropped(from, "id", name, "state "+value.Repr(ref.Target), r.suggestID(name))
	return false
}

func (r *reversal) targetsIn(from origin, ref Ref) (targets []Ref) {
	for _, s := range r.statesOf(value.Str(ref.Target)) {
		for _, m := range s.modules {
			targets = append(targets, Ref{Module: m.name, Target: s.id, At: ref.At})
		}
	}
	if targets == nil {
		r.dropped(from, "sls", value.Str(ref.Target), "states from the SLS "+value.Repr(ref.Target), "name the SLS that declares the states, in full and without a glob")
	}
	return targets
}

func (r *reversal) add(from origin, target Ref) {
	if from.key == "prereq_in" {
		r.addRequisite(from, from.state.id, from.module.name, "prerequired", Ref{Module: target.Module, Target: target.Target, At: from.at})
	}
	if from.key != "prereq" && !strings.HasPrefix(from.key, "use") {
		r.addForward(from, target)
		return
	}
	found := r.locate(target.Target.(string), target.Module, false)
	if len(found) == 0 {
		r.dropped(from, target.Module, target.Target.(string), "state "+target.Module+": "+target.Target.(string), r.suggestID(target.Target.(string)))
	}
	for _, other := range found {
		switch from.key {
		case "prereq":
			r.addRequisite(from, other.id, target.Module, "prerequired", from.backReference())
		case "use":
			r.copyArgs(from, other.module(target.Module), from.state.id, from.module)
		default:
			r.copyArgs(from, from.module, other.id, other.module(target.Module))
		}
	}
}

func (from origin) backReference() Ref {
	return Ref{Module: from.module.name, Target: from.state.key, At: from.at, unknown: value.IsPattern(from.state.id) || value.IsPattern(from.module.name)}
}

func (r *reversal) addForward(from origin, target Ref) {
	forward, _, _ := strings.Cut(from.key, "_")
	r.addRequisite(from, target.Target.(string), target.Module, forward, from.backReference()).sls = from.state.sls
}

func (r *reversal) addition(from origin, name, moduleName string) (*addition, *body) {
	a := r.byName[name]
	if a != nil && r.Unsure && a.first.at.Pos().Branch != 0 && from.at.Pos().Branch == 0 {
		// A missing target is reported at an entry that all answers have, if there is one.
		a.first = from
	} else if a == nil {
		if a = (&addition{name: name, first: from}); r.byName == nil {
			r.byName = map[string]*addition{}
		}
		r.byName[name], r.additions = a, append(r.additions, a)
	}
	if r.OnChange != nil {
		a.origins = append(a.origins, asked{from, moduleName})
	}
	i := slices.IndexFunc(a.modules, module{name: moduleName}.sameName)
	if i < 0 {
		i, a.modules = len(a.modules), append(a.modules, module{moduleName, from.at, &body{}})
	}
	return a, a.modules[i].body
}

func (r *reversal) addRequisite(from origin, name, moduleName, key string, ref Ref) *addition {
	a, b := r.addition(from, name, moduleName)
	i := slices.IndexFunc(b.items, func(it item) bool { return it.key() == key && it.args[0].Val == nil })
	if i < 0 {
		i, b.items = len(b.items), append(b.items, item{args: []Arg{{Key: key, Requisites: &Requisites{}, At: from.at}}, at: from.at})
	}
	list := b.items[i].args[0].Requisites
	list.Refs = append(list.Refs, ref)
	return a
}

func (r *reversal) copyArgs(from origin, giver *instance, id string, taker *instance) {
	_, b := r.addition(from, id, taker.name)
	own := taker.edit()
	for _, it := range giver.edit() {
		has := func(other item) bool { return len(other.args) == 1 && other.key() == it.key() }
		if len(it.args) == 1 && !slices.Contains(notCopied, it.key()) && !slices.ContainsFunc(own, has) {
			b.items = append(b.items, it)
		}
	}
}

func (r *reversal) apply(a *addition) {
	via, moduleName := a.first.state.file.via, a.modules[0].name
	if via != nil && via.Versions != nil {
		// Only one of the state's forms is reported for, and the entry's own place says which answers have it.
		via = via.From
	}
	found := r.locate(a.name, moduleName, false)
	switch {
	case len(found) == 1 && !r.excludesSLS(a.sls):
		for _, m := range a.modules {
			r.merge(found[0], m, m.items, via)
		}
		for _, from := range a.origins {
			if from.state != found[0] {
				r.OnChange(found[0].id, from.targetModule, from.at, from.key+" of '"+from.state.id+"'")
			}
		}
	case len(found) != 1 && !r.mayBeOtherForm(a.name, moduleName):
		f := r.missing(a.first, moduleName, a.name)
		switch other := r.byID[a.name]; {
		case len(found) > 1:
			f.Message = a.first.key + " names " + moduleName + ": " + a.name + ", which is a value of several states' arguments"
			f.Hint = "name the state by its ID, such as '" + found[0].id + "'"
		case other != nil && len(other.modules) > 0:
			f.Hint = "write `- " + other.modules[0].name + ": " + a.name + "`"
		case glob.IsPattern(a.name):
			f.Hint = "an _in requisite takes no glob; put the plain requisite on the other states"
		default:
			f.Hint = r.suggestID(a.name)
		}
		r.reportAbsent(via, f, moduleName, a.name)
	}
}

// mayBeOtherForm reports whether an ID has a module in one of the forms that other answers give it.
func (r *reversal) mayBeOtherForm(id, moduleName string) bool {
	return r.Unsure && slices.ContainsFunc(r.states, func(s *state) bool { return s.id == id && s.module(moduleName) != nil })
}
