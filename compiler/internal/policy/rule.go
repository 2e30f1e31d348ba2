// Package policy applies a team's own checks: rules over states, and JSON Schemas over pillar.
//
// Both come from the configuration and never from a tree. Neither raises what depends on an
// unknown's value, and no message quotes a value.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/spell"
)

// Scope is what rules and schemas have in common.
type Scope struct {
	Code     diag.Code
	Severity diag.Severity
	// Target is a compound target, or "" for all minions.
	Target string
}

// CheckTarget reports a target that would silently leave minions out.
func CheckTarget(target string, nodegroups *value.Dict) error {
	if target == "" {
		return nil
	}
	problem, hint := match.Lint("compound", target, nodegroups)
	if problem == "" {
		problem, hint = match.Misread("compound", target, nodegroups)
	}
	if problem == "" {
		return nil
	}
	return errors.New(strings.TrimSuffix(problem+"; "+hint, "; "))
}

func (s *Scope) selects(minion *match.Minion) (selected, known bool) {
	if s.Target == "" {
		return true, true
	}
	return minion.Decide("compound", s.Target, ":")
}

func (s *Scope) finding(at source.Pos, message string) *finding.Finding {
	return finding.New(s.Code, at, "%s", message).As(s.Severity)
}

// Rule is a condition that states must meet. It is immutable.
type Rule struct {
	Scope
	Message, Hint string
	// Functions holds globs such as file.*, or is nil for all states.
	Functions []string

	file *tree.File
	// words lists those of the expression, the last first.
	words       []string
	readsMinion bool
}

var (
	ofState  = []string{"state", "function", "id", "sls", "saltenv"}
	ofMinion = []string{"minion", "grains", "pillar", "opts", "salt"}
	word     = regexp.MustCompile(`\w+`)
)

// broken is what a rule's template raises.
const broken = "the rule does not hold"

// SetExpression gives the rule its Jinja expression, or says what is wrong with it.
func (r *Rule) SetExpression(expression string, options *settings.Settings) error {
	// As a managed file the rule gets the compiler's limits, unknowns and reuse. A raise that only some answers reach is no finding.
	s := options.Jinja
	if strings.HasPrefix(strings.TrimSpace(expression), s.PrintStart) || strings.Contains(expression, s.BlockEnd) {
		return fmt.Errorf("write a bare expression, without %s %s or %s %s", s.PrintStart, s.PrintEnd, s.BlockStart, s.BlockEnd)
	}
	tag := func(text string) string { return s.BlockStart + " " + text + " " + s.BlockEnd }
	r.file = tree.Inline("the rule "+string(r.Code), tag("set holds = "+expression)+tag("if not holds")+tag("do raise('"+broken+"')")+tag("endif"))
	t, err := jinja.Parse(r.file.Source(), s, saltlib.Library())
	if err != nil {
		return errors.New(strings.TrimSuffix(err.Message+"; "+err.Hint, "; "))
	}
	known := slices.Concat(ofState, ofMinion)
	for _, name := range t.FreeNames() {
		if !slices.Contains(known, name) && saltlib.Library().Globals[name] == nil {
			return fmt.Errorf("there is no variable '%s'; %s", name, cmp.Or(spell.Hint(name, known), "an argument is state."+name+", and the variables are "+strings.Join(known, ", ")))
		}
		r.readsMinion = r.readsMinion || slices.Contains(ofMinion, name)
	}
	r.words = word.FindAllString(expression, -1)
	slices.Reverse(r.words)
	return nil
}

// verdict is what a rule says of a state.
type verdict struct {
	isBroken, isUnknown bool
	// failure says why the expression could not be evaluated, which also breaks the rule.
	failure string
}

type verdictKey struct {
	rule    *Rule
	version settings.Version
	state   value.Sum
}

// maxVerdicts bounds what a Checker remembers.
const maxVerdicts = 1 << 15

// Checker applies rules. It belongs to one goroutine.
type Checker struct {
	// verdicts holds those of the rules that read nothing but the state.
	verdicts map[verdictKey]verdict
}

// Check reports the states that break a rule. mayGetMore says that a file which is not seen may extend them.
func (k *Checker) Check(job *render.Job, rules []*Rule, minion *match.Minion, chunks []*highstate.Chunk, mayGetMore bool) {
	for _, r := range rules {
		selected, known := r.selects(minion)
		for i := 0; i < len(chunks) && (selected || !known); i++ {
			c := chunks[i]
			if !r.covers(c) {
				continue
			}
			v := k.judge(job, r, c, c.Open)
			switch {
			case v.isUnknown || (v.isBroken && !known):
				job.Findings.Add(c.Via(), finding.NewGap(c.At.Pos(), "the rule %s is not checked, since it needs a value that is not known", r.Code))
			case v.isBroken:
				f := r.report(c, v)
				f.Possible = mayGetMore && !k.judge(job, r, c, true).isBroken
				job.Findings.Add(c.Via(), f)
			}
		}
	}
}

func (r *Rule) covers(c *highstate.Chunk) bool {
	return r.Functions == nil || slices.ContainsFunc(r.Functions, func(pattern string) bool {
		module, function, _ := strings.Cut(pattern, ".")
		return glob.Match(module, c.State) && glob.Match(function, c.Function)
	})
}

// report places the finding at the argument that the expression names last, or else at the state's function.
func (r *Rule) report(c *highstate.Chunk, v verdict) *finding.Finding {
	at := c.FunctionAt
	for _, key := range r.words {
		if arg := c.Arg(key); arg != nil {
			at = arg.At
			break
		}
	}
	f := r.finding(at.Pos(), r.Message).WithHint(r.Hint).In(c.ID)
	if v.failure != "" {
		f.Hint = "the rule's expression fails for this state, since " + v.failure
	}
	return f
}

// variables is what a rule sees of a state.
func variables(c *highstate.Chunk, open bool) *value.Dict {
	name := c.Name
	if text, ok := name.(string); ok {
		name = value.FromText(text)
	}
	state := value.NewDict(len(c.Args) + len(c.Requisites) + 2)
	state.Set("name", name)
	if c.OrderArg != nil {
		state.Set("order", c.OrderArg.Val)
	}
	for _, args := range [][]highstate.Arg{c.Args, c.Requisites} {
		for i := range args {
			if !value.IsPattern(args[i].Key) {
				state.Set(args[i].Key, args[i].Value())
			}
		}
	}
	if open {
		state.Open()
	}
	return value.DictOf("state", state, "function", value.FromText(c.State+"."+c.Function), "id", value.FromText(c.ID), "sls", c.SLS, "saltenv", c.Env)
}

func (k *Checker) judge(job *render.Job, r *Rule, c *highstate.Chunk, open bool) verdict {
	context := variables(c, open)
	if r.readsMinion {
		if job.Door().Blind {
			context.Set("minion", &value.Unknown{})
		} else {
			context.Set("minion", job.Door().ID())
		}
		return r.evaluate(job, c.Env, context)
	}
	key := verdictKey{r, job.Version(), value.Fingerprint(context)}
	v, known := k.verdicts[key]
	if !known {
		if k.verdicts == nil || len(k.verdicts) >= maxVerdicts {
			k.verdicts = map[verdictKey]verdict{}
		}
		v = r.evaluate(job, c.Env, context)
		k.verdicts[key] = v
	}
	return v
}

func (r *Rule) evaluate(job *render.Job, saltenv string, context *value.Dict) verdict {
	result := job.Render(render.Request{Kind: render.Managed, Env: tree.Env{Name: saltenv}, File: r.file, Context: context, Unsure: value.HoldsUnknown(context)})
	for _, f := range result.Findings {
		switch rule, _ := f.Code.Rule(); {
		case f.Possible || f.Gap || rule.Severity != diag.Error:
		case strings.HasSuffix(f.Message, broken):
			return verdict{isBroken: true}
		case slices.Contains(r.words, f.Missing.Key):
			return verdict{isBroken: true, failure: "there is no key '" + f.Missing.Key + "'; test for it with `in`, or use .get()"}
		default:
			// Jinja's own message may quote a value.
			return verdict{isBroken: true, failure: "a value is missing or has another type than it expects (" + string(f.Code) + ")"}
		}
	}
	return verdict{isUnknown: result.Unsure}
}
