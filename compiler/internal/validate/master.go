package validate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// JudgeFunction returns what is wrong with a call that an orchestration or a reactor makes, or nil.
// keywords is nil if the arguments are not known.
func (v *Validator) JudgeFunction(kind catalog.Kind, function string, at source.Loc, positional int, keywords []string) *finding.Finding {
	call := &namedCall{function: function, at: at}
	if keywords != nil {
		call.arguments = &callArguments{positional, keywords}
	}
	if kind == catalog.Execution {
		return v.judgeNamedCall(call)
	}
	name, own, _ := strings.Cut(function, ".")
	for _, env := range v.envs {
		if m := v.customModules(env, "_"+string(kind)+"/")[name]; m != nil && (m.open || m.all()[own] != nil) {
			return nil
		}
	}
	m := catalog.Of(v.job.Version(), kind).Module(name)
	switch {
	case !m.Has(own):
		return v.missingOnMaster(kind, call, m)
	case call.arguments == nil:
		return nil
	}
	// Salt fills this one in.
	signatures := m.Signatures(own)
	if slices.ContainsFunc(signatures, func(s catalog.Signature) bool { return slices.Contains(s.Required, "saltenv") }) {
		call.arguments.keywords = append(slices.Clip(keywords), "saltenv")
	}
	return judgeArguments(call, signatures)
}

// missingOnMaster judges a runner or a wheel function that Salt lacks. A master may load more from folders outside the tree.
func (v *Validator) missingOnMaster(kind catalog.Kind, call *namedCall, m *catalog.Module) *finding.Finding {
	name, function, dotted := strings.Cut(call.function, ".")
	table, opts := catalog.Of(v.job.Version(), kind), v.job.Settings().Opts
	f := finding.New(diag.ExecutionCall, call.at.Pos(), "there is no %s function %s", strings.TrimSuffix(string(kind), "s"), value.Repr(call.function))
	has := func(version settings.Version, kind catalog.Kind) bool {
		return catalog.Of(version, kind).Has(call.function)
	}
	switch {
	case !dotted:
		return f.WithHint("write module.function; without a name, Salt takes the ID")
	case slices.ContainsFunc(settings.Versions, func(other settings.Version) bool { return has(other, kind) }):
		return f.As(diag.Warning).WithHint("another release of Salt has it; the master needs that release, or an extension")
	case value.Truth(opts.At("runner_dirs")) || value.Truth(opts.At("module_dirs")):
		if f.As(diag.Warning); m != nil {
			f.Hint = spell.Hint(function, m.Names())
		}
		if f.Hint == "" {
			return nil
		}
		return f
	case m != nil:
		if f.Hint = spell.Hint(function, m.Names()); f.Hint == "" {
			f.As(diag.Warning).Hint = name + " has " + strings.Join(m.Names(), ", ") + "; if the master has runners outside the tree, set runner_dirs"
		}
		return f
	}
	having := slices.DeleteFunc(table.Names(), func(other string) bool { return !table.Module(other).Has(function) })
	if meant := spell.Nearest(name, having); meant != "" {
		return f.WithHint("did you mean '" + meant + "." + function + "'?")
	}
	for _, other := range []catalog.Kind{catalog.Execution, catalog.Runners, catalog.Wheel} {
		if has(v.job.Version(), other) {
			return f.As(diag.Warning).WithHint("it is " + cmp.Or(map[catalog.Kind]string{catalog.Runners: "a runner", catalog.Wheel: "a wheel function"}[other], "an execution function, which minions run"))
		}
	}
	return nil
}
