// Package orchestrate checks what a master runs: orchestrations, reactors and schedules.
//
// It reports their own mistakes, and lists their steps, so that an SLS which one applies
// can be compiled for the minions that it targets.
package orchestrate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Step is a state of an orchestration, a reaction or a scheduled job. It is immutable.
type Step struct {
	ID string
	// Function is as written, such as salt.state. Runs is the function that it has a minion or the master run, or "".
	Function, Runs string
	At             source.Pos
	// Possible says that only some answers lead to the step.
	Possible bool
	// Target is nil for a step that runs where it is declared.
	Target *Target
	// Applies is nil unless the step has minions apply SLS files by name.
	Applies *Application
}

// Application is a state.apply of some SLS files.
type Application struct {
	// Saltenv is that of the step's own file, unless NamesSaltenv.
	Saltenv      string
	NamesSaltenv bool
	SLS          []Name
	// Pillar is laid over the minion's. It is nil for none, and unknown if any key may be replaced.
	Pillar value.Value
	// Partial says that more may be applied, or some of it excluded.
	Partial bool
	// AfterChange says that an earlier step may have changed the minions' grains or pillar.
	AfterChange bool
}

// Name is an SLS name, which may be a glob or have unknown parts.
type Name struct {
	SLS string
	At  source.Pos
}

// Functions knows what Salt and the tree can run.
type Functions interface {
	// JudgeFunction returns what is wrong with a call, or nil. keywords is nil if the arguments are not known.
	JudgeFunction(kind catalog.Kind, function string, at source.Loc, positional int, keywords []string) *finding.Finding
}

// Checker checks one file.
type Checker struct {
	Job       *render.Job
	Functions Functions
	// Saltenv is that of a step which names none. Follows tells the others whose files may be read.
	Saltenv string
	Follows func(saltenv string) bool

	// via and id belong to the step at hand.
	via *finding.Link
	id  string
}

func (k *Checker) report(f *finding.Finding) *finding.Finding {
	k.Job.Findings.Add(k.via, f.In(k.id))
	return f
}

func (k *Checker) reportAt(code diag.Code, arg *highstate.Arg, format string, args ...any) *finding.Finding {
	return k.report(finding.New(code, arg.At.Pos(), format, args...))
}

// call is a function with its arguments, however they were written.
type call struct {
	function   string
	at         source.Loc
	positional []highstate.Arg
	keywords   highstate.Flat
	// open says that there may be more arguments.
	open bool
}

// isSettled reports whether a value is known, and is no slot, which the run fills in.
func isSettled(v value.Value) bool {
	text, _ := v.(string)
	return !value.IsUnknown(v) && !value.IsPattern(text) && !strings.HasPrefix(text, "__slot__:")
}

// given returns an argument that is known to have a value.
func given(args *highstate.Flat, key string) *highstate.Arg {
	if arg := args.Arg(key); arg != nil && arg.Val != nil && isSettled(arg.Val) {
		return arg
	}
	return nil
}

// entries returns a mapping's keys as arguments.
func entries(d *value.Dict, at source.Loc) (args []highstate.Arg) {
	for i, e := range d.Entries() {
		if key, ok := e.Key.(string); ok {
			args = append(args, highstate.Arg{Key: key, Val: e.Val, At: at.At(d.Mark(i).Key), ValueAt: d.Mark(i).Val})
		}
	}
	return args
}

var keywordText = regexp.MustCompile(`(?s)^([A-Za-z_][\w.-]*)=([^=].*)?$`)

// addList takes a list of arguments. Salt reads a text such as mods=app as a keyword, if the function has one of that name.
func (c *call) addList(arg *highstate.Arg) {
	list, isList := arg.Val.(*value.List)
	if c.open = c.open || (!isList && arg.Val != nil) || value.IsOpen(arg.Val); !isList {
		return
	}
	for i, item := range list.Items {
		own := highstate.Arg{Val: item, At: arg.At.At(list.Mark(i).Val)}
		text, _ := value.Pattern(item)
		if parts := keywordText.FindStringSubmatch(text); parts != nil {
			own.Key, own.Val = parts[1], value.FromText(parts[2])
			if strings.ContainsAny(parts[2], `{['"`) {
				own.Val = &value.Unknown{}
			}
			c.keywords.Args, c.keywords.Open = append(c.keywords.Args, own), true
		} else {
			c.positional, c.open = append(c.positional, own), c.open || strings.HasPrefix(text, value.Placeholder)
		}
	}
}

func (c *call) addMapping(arg *highstate.Arg) {
	d, isMapping := arg.Val.(*value.Dict)
	if c.open = c.open || (!isMapping && arg.Val != nil) || value.IsOpen(arg.Val); isMapping {
		c.keywords.Args = append(c.keywords.Args, entries(d, arg.At)...)
	}
}

// addUsual takes the list and the mapping under two keys, and reports either if it has another shape.
func (k *Checker) addUsual(c *call, args *highstate.Flat, listKey, mappingKey string) {
	if arg := args.Arg(listKey); arg != nil {
		if c.addList(arg); given(args, listKey) != nil && !is[*value.List](arg.Val) {
			k.reportAt(diag.InvalidArgument, arg, "%s must be a list, or Salt cuts it into pieces", listKey).As(diag.Warning).WithHint("start each argument with a hyphen; keywords go under " + mappingKey)
		}
	}
	if arg := args.Arg(mappingKey); arg != nil {
		if c.addMapping(arg); given(args, mappingKey) != nil && !is[*value.Dict](arg.Val) {
			k.reportAt(diag.InvalidArgument, arg, "%s must be a mapping, or its keywords are not passed", mappingKey).As(diag.Warning).WithHint("write its keys without hyphens, four spaces past this line's hyphen")
		}
	}
}

func is[T any](v value.Value) bool {
	_, ok := v.(T)
	return ok
}

// parameter returns the argument for a parameter, by its position or its name.
func (c *call) parameter(position int, name string) *highstate.Arg {
	if position >= 0 && position < len(c.positional) {
		return &c.positional[position]
	}
	return c.keywords.Arg(name)
}

var orchestrators = []string{"state.orchestrate", "state.orch", "state.sls", "state.orchestrate_show_sls", "state.orch_show_sls"}

// check reports what is wrong with a call, and returns what it has minions apply, if anything.
func (k *Checker) check(kind catalog.Kind, c *call) *Application {
	if !isSettled(c.function) {
		return nil
	}
	var keywords []string
	if !c.open && !c.keywords.Open {
		keywords = []string{}
		for _, arg := range c.keywords.Args {
			keywords = append(keywords, arg.Key)
		}
	}
	if f := k.Functions.JudgeFunction(kind, c.function, c.at, len(c.positional), keywords); f != nil {
		k.report(f)
	}
	if kind == catalog.Execution {
		return k.findSLS(c.application(k.Saltenv))
	}
	if kind == catalog.Runners {
		k.findSLS(c.orchestration(k.Saltenv))
	}
	return nil
}

// orchestration is what a runner has the master apply, or nil.
func (c *call) orchestration(usualSaltenv string) *Application {
	if !slices.Contains(orchestrators, c.function) {
		return nil
	}
	return readApplication(c.parameter(0, "mods"), c.parameter(1, "saltenv"), c, usualSaltenv)
}

// application is what an execution function applies, or nil.
func (c *call) application(usualSaltenv string) *Application {
	if c.function != "state.apply" && c.function != "state.sls" {
		return nil
	}
	return readApplication(c.parameter(0, "mods"), c.parameter(-1, "saltenv"), c, usualSaltenv)
}

// readApplication returns nil if no SLS is named, or if it is not known in which saltenv.
func readApplication(mods, saltenv *highstate.Arg, c *call, usualSaltenv string) *Application {
	if mods == nil || (saltenv != nil && !isSettled(saltenv.Val)) {
		return nil
	}
	a := &Application{Saltenv: usualSaltenv, Partial: c.keywords.Arg("exclude") != nil}
	if saltenv != nil && saltenv.Val != nil {
		a.Saltenv, a.NamesSaltenv = value.Str(saltenv.Val), true
	}
	if arg := c.keywords.Arg("pillar"); arg != nil {
		a.Pillar = arg.Val
	}
	if c.open || c.keywords.Arg("pillarenv") != nil || (a.Pillar != nil && (!is[*value.Dict](a.Pillar) || value.IsOpen(a.Pillar))) {
		a.Pillar = &value.Unknown{}
	}
	add := func(names value.Value, at source.Loc) {
		text, isText := value.Pattern(names)
		if !isText || strings.HasPrefix(text, "__slot__:") {
			a.Partial = true
			return
		}
		for name := range strings.SplitSeq(text, ",") {
			if name = strings.TrimSpace(name); name != "" {
				a.SLS, a.Partial = append(a.SLS, Name{name, at.Pos()}), a.Partial || value.IsPattern(name)
			}
		}
	}
	if list, isList := mods.Val.(*value.List); isList {
		for i, item := range list.Items {
			add(item, mods.At.At(list.Mark(i).Val))
		}
	} else {
		add(mods.Val, mods.At)
	}
	if a.SLS == nil {
		return nil
	}
	return a
}

// findSLS reports the names that lead to no file. It returns the application, or nil if its files cannot be read.
func (k *Checker) findSLS(a *Application) *Application {
	if a == nil {
		return nil
	}
	env, job := tree.Env{Name: a.Saltenv}, k.Job
	switch {
	case !k.Follows(a.Saltenv):
		k.report(finding.NewGap(a.SLS[0].At, "checked except for what it applies from the saltenv %s", a.Saltenv))
		return nil
	case !job.HasEnv(env):
		// A checkout often stands for one branch of several.
		k.report(finding.New(diag.UnknownSaltenv, a.SLS[0].At, "there is no saltenv '%s' here, so what is applied from it is not checked", a.Saltenv).As(diag.Warning))
		return nil
	}
	for _, name := range a.SLS {
		if value.IsPattern(name.SLS) {
			job.LoseSLS(env, name.SLS, &finding.Link{At: name.At.Loc(), From: k.via})
		} else if sls := job.ExpandSLS(env, name.SLS)[0]; job.FindSLS(env, sls) == nil {
			job.Findings.Add(k.via, job.Missing(env, sls, name.At))
		}
	}
	return a
}
