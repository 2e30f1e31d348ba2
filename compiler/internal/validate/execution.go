package validate

import (
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/argrule"
	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// namedCall is an execution function that a state or pillar names as data.
type namedCall struct {
	function string
	at       source.Loc
	// effect, if set, says what follows from a wrong call. If it is "", the state fails.
	effect string
	// arguments is nil if they are not known.
	arguments *callArguments
	// oldStyle is the module.run whose own arguments are the call's.
	oldStyle *highstate.Flat
}

const jobFails = "the job fails each time"

type callArguments struct {
	positional int
	keywords   []string
}

// findCalls lists the execution functions that a state names.
func (k *checked) findCalls(c *highstate.Chunk, isSalts bool) {
	for slot, at := range argrule.Slots(c) {
		if function := argrule.ReadSlot(slot).Function; function != "" {
			k.calls = append(k.calls, namedCall{function: function, at: at, effect: "Salt passes the slot on as text"})
		}
	}
	for _, key := range []string{"onlyif", "unless"} {
		if arg := c.Arg(key); arg != nil {
			k.findGuardCalls(arg)
		}
	}
	switch {
	case !isSalts:
	case c.State == "module" && !c.Open:
		k.findModuleCalls(c)
	case c.State == "schedule" && c.Function == "present" && textOf(c, "function") != "":
		k.calls = append(k.calls, namedCall{function: textOf(c, "function"), at: c.Arg("function").At, effect: jobFails})
	}
}

func (k *checked) findGuardCalls(arg *highstate.Arg) {
	for _, entry := range argrule.Entries(arg.Val) {
		d, _ := entry.(*value.Dict)
		if d == nil {
			continue
		}
		function, isText := d.At("fun").(string)
		if !isText {
			continue
		}
		call := namedCall{function: function, at: arg.At.At(d.Mark(d.Find("fun")).Key)}
		if list, isList := d.At("args").(*value.List); !value.IsOpen(d) && (!d.Has("args") || (isList && !value.IsOpen(list))) {
			call.arguments = &callArguments{keywords: slices.DeleteFunc(d.StringKeys(), func(key string) bool { return key == "fun" || key == "args" || key == "get_return" })}
			if isList {
				call.arguments.positional = len(list.Items)
			}
		}
		k.calls = append(k.calls, call)
	}
}

// mayBeFunction reports whether a text has the form module.function.
func mayBeFunction(text string) bool {
	return strings.Count(text, ".") == 1 && !strings.ContainsAny(text, "/ ")
}

// isOwnKey reports whether an argument reaches the state's function, and is not the state system's.
func isOwnKey(key string) bool {
	return !slices.Contains(globalArguments, key) && !strings.HasPrefix(key, "__") && key != "no_log"
}

// findModuleCalls reads module.run. Salt takes it for the new style only if it has arguments, and all of them have a dot.
func (k *checked) findModuleCalls(c *highstate.Chunk) {
	var dotted []*highstate.Arg
	var plain *highstate.Arg
	for i := range c.Args {
		if arg := &c.Args[i]; strings.Contains(arg.Key, ".") {
			dotted = append(dotted, arg)
		} else if isOwnKey(arg.Key) && plain == nil {
			plain = arg
		}
	}
	if plain == nil && dotted != nil {
		for _, arg := range dotted {
			function, _, _ := strings.Cut(arg.Key, ":")
			k.calls = append(k.calls, namedCall{function: function, at: arg.At, arguments: k.newStyleArguments(arg)})
		}
		return
	}
	k.readsName = true
	switch name := textOf(c, "name"); {
	case name == "":
	case dotted != nil && c.NameArg == nil && !mayBeFunction(name):
		k.lacking = append(k.lacking, finding.New(diag.ExecutionCall, plain.At.Pos(), "'%s' has no dot, so Salt reads this module.%s in the old style, and takes its ID for the function", plain.Key, c.Function).
			WithHint("indent the function's arguments two spaces past "+dotted[0].Key).Also(dotted[0].At.Pos(), "the new style").In(k.id))
	default:
		k.calls = append(k.calls, namedCall{function: name, at: c.NameAt, oldStyle: c.Flat})
	}
}

// newStyleArguments reads the list under a function's name, in which each mapping gives keywords.
func (k *checked) newStyleArguments(arg *highstate.Arg) *callArguments {
	list, isList := arg.Val.(*value.List)
	switch {
	case arg.Val == nil:
		return &callArguments{}
	case value.IsUnknown(arg.Val) || argrule.IsSlot(arg.Val):
		return nil
	case !isList:
		if value.Truth(arg.Val) {
			k.add(diag.IgnoredValue, arg, "the arguments of %s must be a list; of a text Salt passes each letter, and of a mapping only the keys", arg.Key).WithHint("start each argument with a hyphen")
		}
		return nil
	}
	arguments := &callArguments{}
	for _, item := range list.Items {
		switch d, isKeywords := item.(*value.Dict); {
		case value.IsUnknown(item) || value.IsOpen(item) || argrule.IsSlot(item):
			return nil
		case isKeywords:
			arguments.keywords = append(arguments.keywords, d.StringKeys()...)
		default:
			arguments.positional++
		}
	}
	return arguments
}

func (v *Validator) checkNamedCalls(c *highstate.Chunk, known *checked) {
	for i := range known.calls {
		call := &known.calls[i]
		if f := v.judgeNamedCall(call); f != nil && (call.oldStyle == nil || !v.mayGetMore(c) || (c.NameArg != nil && f.Code == diag.ExecutionCall && f.At == call.at.Pos())) {
			v.report(c, f)
		}
	}
}

// samplesOnly lists the functions that only Salt's sample proxies have. Anywhere else, they are state functions in the wrong place.
var samplesOnly = []string{"pkg.installed", "service.running"}

// judgeNamedCall returns nil if a call may work.
func (v *Validator) judgeNamedCall(call *namedCall) *finding.Finding {
	name, function, _ := strings.Cut(call.function, ".")
	var own *module
	for _, modules := range v.ownModules() {
		if m := modules[name]; m != nil && (m.open || m.all()[function] != nil) {
			return nil
		} else if m != nil {
			own = m
		}
	}
	var f *finding.Finding
	switch m := catalog.Of(v.job.Version(), catalog.Execution).Module(name); {
	case !m.Has(function) || slices.Contains(samplesOnly, call.function):
		f = v.missingFunction(call, m, own)
	case call.oldStyle != nil:
		f = judgeOldStyle(call, m, function)
	case call.arguments != nil:
		f = judgeArguments(call, m.Signatures(function))
	}
	if f != nil && call.effect != "" {
		f.Message, f.Severity = f.Message+", so "+call.effect, diag.Warning
	}
	return f
}

// ownModules returns the execution modules of each of the minion's saltenvs. Most lowstates never ask.
func (v *Validator) ownModules() []map[string]*module {
	for _, env := range v.envs[len(v.executable):] {
		v.executable = append(v.executable, v.customModules(env, modulesFolder))
	}
	return v.executable
}

func (v *Validator) missingFunction(call *namedCall, m *catalog.Module, own *module) *finding.Finding {
	name, function, _ := strings.Cut(call.function, ".")
	f := finding.New(diag.ExecutionCall, call.at.Pos(), "there is no execution function %s", argrule.Quote(call.function, call.at, "of this name"))
	_, _, isState := v.lookup(name, function)
	switch {
	case !mayBeFunction(call.function) && call.oldStyle != nil:
		return f.WithHint("module.run takes its function from name, or else from its ID; add `- name: module.function`")
	case !mayBeFunction(call.function):
		return f.WithHint("write module.function")
	case m != nil && m.Open:
		return nil
	case catalog.HasLeft(v.job.Version(), catalog.Execution, name):
		return finding.NewDeparted(f.At, finding.Departed{Module: "execution module " + name, Extension: catalog.Extension(name)})
	case !m.Has(function) && slices.ContainsFunc(settings.Versions, func(other settings.Version) bool { return catalog.Of(other, catalog.Execution).Has(call.function) }):
		return f.As(diag.Warning).WithHint("another release of Salt has it; the minion needs that release, or an extension")
	case m == nil && own == nil:
		return v.missingModule(f, name, function, isState)
	case isState:
		return f.WithHint("it is a state function; `salt-call sys.list_functions " + name + "` lists the execution functions")
	case own != nil && m == nil:
		return f.WithHint(spell.Hint(function, own.names()))
	}
	return f.WithHint(spell.Hint(function, m.Names()))
}

// missingModule judges a module that neither Salt nor the tree has, but that an extension may bring.
func (v *Validator) missingModule(f *finding.Finding, name, function string, isState bool) *finding.Finding {
	table := catalog.Of(v.job.Version(), catalog.Execution)
	having := slices.DeleteFunc(table.Names(), func(other string) bool {
		return spell.Nearest(name, []string{other}) == "" || !table.Module(other).Has(function)
	})
	for _, modules := range v.ownModules() {
		for _, other := range slices.Sorted(maps.Keys(modules)) {
			if modules[other].all()[function] != nil {
				having = append(having, other)
			}
		}
	}
	if meant := spell.Nearest(name, having); meant != "" && !isSaltsModule(name) {
		return f.WithHint("did you mean '" + meant + "." + function + "'?")
	} else if isState {
		return f.As(diag.Warning).WithHint("it is a state function")
	}
	return nil
}

// judgeArguments reports a call that fits none of the signatures which its function has on some platform.
func judgeArguments(call *namedCall, signatures []catalog.Signature) (f *finding.Finding) {
	for _, s := range signatures {
		parameters, given := slices.Concat(s.Required, s.Optional), call.arguments
		wrong := slices.IndexFunc(given.keywords, func(key string) bool { return !s.AnyKeyword && !s.Takes(key) })
		required := s.Required[min(given.positional, len(s.Required)):]
		missing := slices.IndexFunc(required, func(key string) bool { return !slices.Contains(given.keywords, key) })
		switch f = finding.New(diag.ExecutionCall, call.at.Pos(), "%s", call.function).WithHint("it takes " + listOr(parameters, "no arguments")); {
		case wrong >= 0:
			f.Message += " takes no argument " + argrule.Quote(given.keywords[wrong], call.at, "of one of these names")
		case missing >= 0:
			f.Message += " needs the argument '" + required[missing] + "'"
		case !s.AnyPositional && given.positional > len(parameters):
			f.Message += " is given too many arguments"
		default:
			return nil
		}
	}
	return f
}

func listOr(words []string, none string) string {
	if len(words) == 0 {
		return none
	}
	return strings.Join(words, ", ")
}

// oldStyleKey is the key by which module.run passes a parameter whose name the state system has taken.
func oldStyleKey(parameter string) string {
	if slices.Contains([]string{"name", "names", "fun", "state", "saltenv"}, parameter) {
		return "m_" + parameter
	}
	return parameter
}

// missingOldStyle returns a key that the call lacks on the most platforms, or "" if it is whole on any.
func missingOldStyle(call *namedCall, signatures []catalog.Signature) (missing string) {
	counts := map[string]int{}
	for _, s := range signatures {
		i := slices.IndexFunc(s.Required, func(parameter string) bool { return call.oldStyle.Arg(oldStyleKey(parameter)) == nil })
		if i < 0 {
			return ""
		}
		key := oldStyleKey(s.Required[i])
		if counts[key]++; counts[key] > counts[missing] {
			missing = key
		}
	}
	return missing
}

func judgeOldStyle(call *namedCall, m *catalog.Module, function string) *finding.Finding {
	s := m.Loosest(function)
	if s == nil {
		return nil
	} else if key := missingOldStyle(call, m.Signatures(function)); key != "" {
		return finding.New(diag.MissingArgument, call.oldStyle.FunctionAt.Pos(), "module.%s needs the argument '%s' for %s", call.oldStyle.Function, key, call.function).
			WithHint("add `- " + key + ": ...`")
	}
	for _, arg := range call.oldStyle.Args {
		// The signature does not say what its *args and **kwargs are called.
		_, isList := arg.Val.(*value.List)
		_, isMapping := arg.Val.(*value.Dict)
		if !isOwnKey(arg.Key) || arg.Key == "returner" || s.Takes(arg.Key) || s.Takes(strings.TrimPrefix(arg.Key, "m_")) ||
			value.IsUnknown(arg.Val) || (isList && s.AnyPositional) || (isMapping && s.AnyKeyword) {
			continue
		}
		f := finding.New(diag.IgnoredValue, arg.At.Pos(), "module.%s does not pass '%s' on to %s", call.oldStyle.Function, arg.Key, call.function)
		if f.Hint = "it takes " + listOr(slices.Concat(s.Required, s.Optional), "no arguments"); s.AnyKeyword {
			f.Hint = "put any other keyword into a mapping under kwargs"
		}
		return f
	}
	return nil
}
