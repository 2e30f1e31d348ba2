package orchestrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// clients holds the kind of function that each type of reaction runs. cmd is an old name for local.
var clients = map[string]catalog.Kind{"local": catalog.Execution, "cmd": catalog.Execution, "caller": catalog.Execution, "runner": catalog.Runners, "wheel": catalog.Wheel}

var clientNames = []string{"local", "runner", "wheel", "caller"}

// isReaction reports whether a key reads as a reaction such as local.state.apply, and not as a state function.
func isReaction(key string) bool {
	parts := strings.Split(key, ".")
	if len(parts) != 3 || strings.ContainsAny(key, "/ ") {
		return false
	} else if parts[0] == "cmd" {
		return !slices.Contains([]string{"run", "wait", "script"}, parts[1])
	}
	return clients[parts[0]] != "" || (len(parts[0]) > 4 && spell.Within(parts[0], clientNames, 1) != "")
}

// RoleOf guesses from a file's text whether the master runs it, since that decides how it is rendered.
func RoleOf(text string) render.Role {
	for line := range strings.Lines(text) {
		// What lies deeper is an argument, such as the contents of a file.
		key := strings.TrimLeft(line, " ")
		if indent := len(line) - len(key); indent == 0 || indent > 4 {
			continue
		}
		key, _, _ = strings.Cut(strings.TrimSpace(key), ":")
		if function, ok := strings.CutPrefix(key, "salt."); ok && slices.Contains(stepFunctions, function) {
			return render.Orchestration
		} else if strings.Count(key, ".") == 2 && isReaction(key) {
			return render.Reactor
		}
	}
	return render.OnMinion
}

var stepFunctions = strings.Fields("state function runner wheel wait_for_event parallel_runners")

// HoldsReactions reports whether some version of a rendered file has a reaction.
func HoldsReactions(doc *render.Document) bool {
	for version := range doc.Each() {
		root, _ := version.Value.(*value.Dict)
		for i := 0; root != nil && i < root.Len(); i++ {
			body, isMapping := root.Entries()[i].Val.(*value.Dict)
			if short, _ := root.Entries()[i].Val.(string); isReaction(short) || (isMapping && slices.ContainsFunc(body.StringKeys(), isReaction)) {
				return true
			}
		}
	}
	return false
}

// Reactor checks a rendered reactor file, and returns its reactions.
func (k *Checker) Reactor(doc *render.Document) (steps []*Step) {
	for version, in := range doc.Each() {
		k.via, k.id = doc.Via(nil, in), ""
		root, isMapping := version.Value.(*value.Dict)
		if !isMapping && !value.IsUnknown(version.Value) {
			k.report(finding.New(diag.SLSStructure, version.Start().Pos(), "a reactor must map IDs to reactions"))
		}
		for i := 0; isMapping && i < root.Len(); i++ {
			k.id, _ = value.Pattern(root.Entries()[i].Key)
			for _, step := range k.declaration(root.Entries()[i].Val, version.At.At(root.Mark(i).Key)) {
				step.Possible = step.At.Branch != 0 || (doc.Versions() != nil && in != doc.Versions().All)
				steps = append(steps, step)
			}
		}
	}
	return steps
}

func (k *Checker) declaration(body value.Value, at source.Loc) (steps []*Step) {
	if short, isText := body.(string); isText && isReaction(short) {
		// Salt expands the short form before it notes the file's name in each ID.
		body = value.DictOf(short, value.NewList(nil))
	}
	reactions, isMapping := body.(*value.Dict)
	switch {
	case k.id == "include" || k.id == "extend":
		k.report(finding.New(diag.SLSStructure, at.Pos(), "a reactor cannot have %s, and Salt then runs none of the file", k.id).WithHint("list both files in the reactor setting, or use {% include %}"))
	case value.IsUnknown(body):
	case !isMapping:
		k.report(finding.New(diag.SLSStructure, at.Pos(), "the ID '%s' must map a reaction to its arguments", k.id).WithHint("indent it under the ID, as in `  local.state.apply:`"))
	default:
		for _, reaction := range entries(reactions, at) {
			if step := k.reaction(&reaction); step != nil {
				step.At, steps = at.Pos(), append(steps, step)
			}
		}
	}
	return steps
}

func (k *Checker) reaction(written *highstate.Arg) *Step {
	client, function, _ := strings.Cut(written.Key, ".")
	list, isList := written.Val.(*value.List)
	switch {
	case strings.HasPrefix(client, "_") || value.IsUnknown(written.Val):
		return nil
	case !isList:
		k.reportAt(diag.SLSStructure, written, "the arguments of %s must be a list", written.Key).WithHint("start each with a hyphen, or write `" + written.Key + ": []`")
		return nil
	}
	// As in a state, the function may be an item of the list.
	items := slices.DeleteFunc(slices.Clone(list.Items), func(item value.Value) bool {
		text, isText := item.(string)
		if isText = isText && function == ""; isText {
			function = text
		}
		return isText
	})
	args, kind := fromList(&highstate.Arg{Val: value.NewList(items), At: written.At}), clients[client]
	if kind == "" || !strings.Contains(function, ".") {
		if !args.Open || function != "" {
			hint := cmp.Or(spell.Hint(client, clientNames), "write local, runner, wheel or caller and then module.function; to run states, use local.state.apply or runner.state.orchestrate")
			k.reportAt(diag.UnknownFunction, written, "%s is not a reaction", written.Key).WithHint(hint)
		}
		return nil
	}
	step, run := &Step{ID: k.id, Function: client + "." + function, Runs: function}, &call{function: function, at: written.At, open: args.Open}
	if client == "local" || client == "cmd" {
		if step.Target = k.target(args); step.Target == nil && !args.Open {
			k.reportAt(diag.MissingArgument, written, "%s needs the argument 'tgt'", written.Key).WithHint("for the minion that sent the event, add `- tgt: {{ data['id'] }}`")
		}
	}
	k.addArguments(run, args, client)
	if applies := k.check(kind, run); step.Target != nil {
		step.Applies = applies
	}
	return step
}

// publishKeys are those that a local reaction gives to the master's publisher, besides its arguments.
var publishKeys = strings.Fields("tgt tgt_type ret ret_config ret_kwargs jid timeout delimiter metadata module_executors executor_opts start_event")

// addArguments reads the new style under args, or else the old ones: arg and kwarg, or for the master's functions the reaction's own keys.
func (k *Checker) addArguments(run *call, args *highstate.Flat, client string) {
	newStyle := args.Arg("args")
	if newStyle == nil {
		k.addUsual(run, args, "arg", "kwarg")
	} else if own := fromList(newStyle); !own.Open || value.HoldsUnknown(newStyle.Val) {
		run.keywords.Args, run.open = own.Args, run.open || own.Open
	} else if run.addList(newStyle); client != "caller" {
		run.open = true
		k.reportAt(diag.InvalidArgument, newStyle, "args takes only keywords, so Salt does not pass a bare value on as it is").As(diag.Warning).
			WithHint("write each as `- name: value`, or list positional ones under arg")
	}
	takesOwn := clients[client] != catalog.Execution && newStyle == nil && args.Arg("kwarg") == nil
	for i := range args.Args {
		switch arg := &args.Args[i]; {
		case highstate.IsRequisite(arg.Key) || slices.Contains([]string{"onlyif", "unless"}, arg.Key):
			k.reportAt(diag.Ignored, arg, "a reactor does not follow %s", arg.Key).WithHint("have it start an orchestration with runner.state.orchestrate")
			run.open = true
		case arg.Key == "arg" || arg.Key == "kwarg":
			if newStyle != nil {
				k.reportAt(diag.Ignored, arg, "Salt ignores %s, since the reaction also has args", arg.Key).WithHint("move its contents under args")
			}
		case arg.Key == "args" || arg.Key == "order" || value.IsPattern(arg.Key):
		case takesOwn && arg.Key != "name":
			run.keywords.Args = append(run.keywords.Args, *arg)
		case takesOwn:
			// Salt passes name only to a function that takes it.
			run.keywords.Open = true
		case !slices.Contains(publishKeys, arg.Key) && (arg.Key != "name" || (newStyle == nil && args.Arg("arg") == nil)):
			hint := "put it under args"
			if meant := cmp.Or(usualKeys[arg.Key], spell.Nearest(arg.Key, append([]string{"arg", "args", "kwarg"}, publishKeys...))); meant != "" && meant != "sls" && meant != "saltenv" && meant != "batch" {
				hint = "did you mean '" + meant + "'?"
			}
			k.reportAt(diag.Ignored, arg, "Salt does not pass '%s' on to %s", arg.Key, run.function).WithHint(hint)
			run.open = true
		}
	}
	// The ID is the reaction's name, which Salt passes to a function of the master that takes one.
	if takesOwn && !run.keywords.Open && k.takesName(clients[client], run.function) {
		run.keywords.Open = true
	}
}

func (k *Checker) takesName(kind catalog.Kind, dotted string) bool {
	module, function, _ := strings.Cut(dotted, ".")
	s := catalog.Of(k.Job.Version(), kind).Module(module).Loosest(function)
	return s != nil && slices.ContainsFunc([]string{"name", "fun", "state"}, s.Takes)
}
