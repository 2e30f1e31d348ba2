package orchestrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// IsStep reports whether a state is one of those that an orchestration is made of.
func IsStep(c *highstate.Chunk) bool { return c.State == "salt" }

// Orchestration checks states in their run order, and returns a step for each.
func (k *Checker) Orchestration(chunks []*highstate.Chunk) (steps []*Step) {
	mayHaveChangedData := false
	for _, c := range chunks {
		k.via, k.id = c.Via(), c.ID
		step := &Step{ID: c.ID, Function: c.State + "." + c.Function, At: c.At.Pos(), Possible: c.IsPossible()}
		if IsStep(c) {
			k.read(step, c)
		}
		if step.Applies != nil {
			step.Applies.AfterChange = mayHaveChangedData
		}
		mayHaveChangedData = mayHaveChangedData || changesData(step.Runs)
		steps = append(steps, step)
	}
	return steps
}

// changesData reports whether a function is there to give minions other grains, pillar or modules.
func changesData(function string) bool {
	return strings.HasPrefix(function, "saltutil.") || strings.HasPrefix(function, "grains.") || strings.HasPrefix(function, "pillar_roots.")
}

func (k *Checker) read(step *Step, c *highstate.Chunk) {
	name, _ := value.Pattern(c.Name)
	run := &call{function: name, at: c.NameAt, open: c.Open}
	switch c.Function {
	case "state":
		k.checkKeys(c)
		step.Target = k.target(c.Flat)
		k.readState(step, c)
	case "function":
		k.checkKeys(c)
		k.addUsual(run, c.Flat, "arg", "kwarg")
		// Keywords that have slipped out of kwarg are reported as that.
		run.open = run.open || slices.ContainsFunc(c.Args, func(arg highstate.Arg) bool { return k.isStray(c, arg.Key) })
		step.Runs, step.Target, step.Applies = name, k.target(c.Flat), k.check(catalog.Execution, run)
	case "runner":
		k.addUsual(run, c.Flat, "arg", "kwarg")
		run.addOwn(c, "arg", "kwarg", "full_return", "jid")
		step.Runs = name
		k.check(catalog.Runners, run)
	case "wheel":
		run.addOwn(c)
		step.Runs = name
		k.check(catalog.Wheel, run)
	case "parallel_runners":
		k.checkParallel(c)
	}
}

// stateKeys are those that the state system takes for itself, besides the requisites.
var stateKeys = strings.Fields(`check_cmd cmd_opts_exclude failhard onlyif unless creates retry order parallel no_log aggregate
	reload_modules reload_grains reload_pillar runas runas_password fire_event saltenv umask`)

func isStateKey(key string) bool {
	return slices.Contains(stateKeys, key) || strings.HasPrefix(key, "__") || value.IsPattern(key)
}

// addOwn passes a state's own arguments on as keywords.
func (c *call) addOwn(state *highstate.Chunk, except ...string) {
	for _, arg := range state.Args {
		if !isStateKey(arg.Key) && !slices.Contains(except, arg.Key) {
			c.keywords.Args = append(c.keywords.Args, arg)
		}
	}
}

// parameters lists what a step's function takes in any release.
func (k *Checker) parameters(c *highstate.Chunk) []string {
	s := catalog.Of(k.Job.Version(), catalog.States).Module("salt").Loosest(c.Function)
	return slices.Concat(s.Required, s.Optional, []string{"roster"})
}

func (k *Checker) isStray(c *highstate.Chunk, key string) bool {
	return !isStateKey(key) && !slices.Contains(k.parameters(c), key)
}

// usualKeys holds the slips that spelling cannot explain.
var usualKeys = map[string]string{"expr_form": "tgt_type", "target_type": "tgt_type", "match": "tgt_type", "target": "tgt", "mods": "sls", "env": "saltenv", "batch_size": "batch"}

// checkKeys reports the arguments that salt.state and salt.function accept and drop.
func (k *Checker) checkKeys(c *highstate.Chunk) {
	isUnderIndented := slices.ContainsFunc(c.Args, func(arg highstate.Arg) bool { return arg.Val == nil })
	for i := range c.Args {
		arg, known := &c.Args[i], k.parameters(c)
		if !k.isStray(c, arg.Key) {
			continue
		}
		switch meant := cmp.Or(usualKeys[arg.Key], spell.Nearest(arg.Key, known)); {
		case slices.Contains(known, meant) && c.Arg(meant) == nil:
			k.reportAt(diag.MisspeltArgument, arg, "salt.%s has no argument '%s', and Salt does not complain of it", c.Function, arg.Key).WithHint("did you mean '" + meant + "'?")
		case isUnderIndented || spell.Nearest(arg.Key, highstate.ForwardRequisites) != "":
			// These are reported for every state.
		case c.Function == "function":
			k.reportAt(diag.Ignored, arg, "salt.function does not pass '%s' on to the function", arg.Key).WithHint("put it under kwarg")
		default:
			k.reportAt(diag.Ignored, arg, "salt.state ignores '%s'", arg.Key).WithHint("to give the minions a value, put it under pillar")
		}
	}
}

// mayBeTrue returns an argument unless it is known to be absent or false.
func mayBeTrue(args *highstate.Flat, key string) *highstate.Arg {
	if arg := args.Arg(key); arg != nil {
		if truth, known := value.Decide(arg.Val); truth || !known {
			return arg
		}
	}
	return nil
}

func (k *Checker) readState(step *Step, c *highstate.Chunk) {
	k.checkStateValues(c)
	all, top, sls := mayBeTrue(c.Flat, "highstate"), mayBeTrue(c.Flat, "top"), mayBeTrue(c.Flat, "sls")
	switch first := cmp.Or(all, top, sls); {
	case first == nil && c.IsPossible() && mayBeTrue(c.Flat, "failhard") != nil:
		// This is a common way to stop an orchestration on purpose.
	case first == nil && !c.Open:
		k.report(finding.New(diag.MissingArgument, c.FunctionAt.Pos(), "salt.state needs sls, highstate or top, to know what to apply").WithHint("add `- sls: NAME`, or `- highstate: true`"))
	case first == nil:
	case first == sls || !isSettled(first.Val):
		step.Runs = "state.sls"
		if step.Applies = k.findSLS(readApplication(sls, c.Arg("saltenv"), &call{keywords: highstate.Flat{Args: c.Args}, open: c.Open}, k.Saltenv)); first != sls {
			step.Runs, step.Applies = value.Placeholder, nil
		}
	default:
		if step.Runs = "state." + first.Key; sls != nil && isSettled(sls.Val) {
			k.reportAt(diag.Ignored, sls, "Salt ignores sls, since the step also has %s", first.Key).WithHint("make two steps of it").Also(first.At.Pos(), "this counts")
		}
		if name, isText := first.Val.(string); isText && first == top && c.Arg("saltenv") == nil {
			k.findFile(tree.Env{Name: k.Saltenv}, strings.TrimPrefix(name, "salt://"), top.At.Pos(), "top file")
		}
	}
}

func (k *Checker) checkStateValues(c *highstate.Chunk) {
	if arg := given(c.Flat, "pillar"); arg != nil && value.Truth(arg.Val) && is[*value.List](arg.Val) {
		k.reportAt(diag.InvalidArgument, arg, "pillar must be a mapping, but is a list").WithHint("write its keys without hyphens, four spaces past this line's hyphen")
	}
	if arg := given(c.Flat, "concurrent"); arg != nil && !is[bool](arg.Val) {
		k.reportAt(diag.InvalidArgument, arg, "concurrent must be true or false").WithHint("write it without quotes")
	}
	if arg := given(c.Flat, "allow_fail"); arg != nil && !value.Try(func() { value.ToInt(arg.Val) }, value.ValueError, value.TypeError) {
		k.reportAt(diag.InvalidArgument, arg, "allow_fail must be a number of minions").WithHint("to name minions that may fail, use fail_minions")
	}
}

func (k *Checker) checkParallel(c *highstate.Chunk) {
	arg := given(c.Flat, "runners")
	if arg == nil || is[string](arg.Val) {
		return
	}
	runners, isMapping := arg.Val.(*value.Dict)
	if !isMapping {
		k.reportAt(diag.InvalidArgument, arg, "runners must be a mapping").WithHint("write each runner's ID without a hyphen, four spaces past this line's hyphen")
		return
	}
	for _, runner := range entries(runners, arg.At) {
		own := fromList(&runner)
		run := &call{function: runner.Key, at: runner.At, open: own.Open}
		if name := own.Arg("name"); name != nil {
			run.function, _ = value.Pattern(name.Val)
			run.at = name.At
		} else if own.Open {
			continue
		}
		if kwarg := own.Arg("kwarg"); kwarg != nil {
			run.addMapping(kwarg)
		}
		k.check(catalog.Runners, run)
	}
}

// fromList reads a list of mappings, or one mapping, as arguments. Anything else in it makes them open.
func fromList(arg *highstate.Arg) *highstate.Flat {
	args, items := &highstate.Flat{}, value.NewTuple(arg.Val)
	if list, isList := arg.Val.(*value.List); isList {
		items = list
	}
	for _, item := range items.Items {
		d, isMapping := item.(*value.Dict)
		if args.Open = args.Open || (!isMapping && item != nil) || value.IsOpen(item); isMapping {
			args.Args = append(args.Args, entries(d, arg.At)...)
		}
	}
	return args
}
