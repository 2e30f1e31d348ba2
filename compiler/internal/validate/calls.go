package validate

import (
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/internal/spell"
)

// isSaltsModule reports whether any release has an execution module of a name.
func isSaltsModule(name string) bool {
	return slices.ContainsFunc(settings.Versions, func(v settings.Version) bool { return catalog.Of(v, catalog.Execution).Module(name) != nil })
}

// CheckCall looks for the function of an unanswered call in the _modules of a saltenv. It returns nil if it may exist.
func (v *Validator) CheckCall(job *render.Job, saltenv string, call *render.Call) *finding.Finding {
	v.job = job
	modules := v.customModules(saltenv, modulesFolder)
	verdict, known := v.calls[[2]string{saltenv, call.Function}]
	if !known {
		if verdict = judgeCall(modules, call.Function); v.calls == nil {
			v.calls = map[[2]string]*finding.Finding{}
		}
		v.calls[[2]string{saltenv, call.Function}] = verdict
	}
	if verdict == nil {
		return nil
	}
	f := *verdict
	f.At, f.Stack, f.Possible = call.At, call.Stack, call.Possible
	return &f
}

func judgeCall(modules map[string]*module, called string) *finding.Finding {
	name, function, _ := strings.Cut(called, ".")
	isSalts := isSaltsModule(name)
	f := &finding.Finding{Code: diag.UnknownCall, Fatal: true}
	if m := modules[name]; m != nil {
		// A module may add to one of Salt's, whose functions we do not know.
		if m.open || m.all()[function] != nil || isSalts {
			return nil
		}
		f.Message = m.file + " has no function '" + function + "'"
		if f.Hint = spell.Hint(function, m.names()); f.Hint == "" {
			f.Hint = "it has " + strings.Join(m.names(), ", ")
		}
		return f
	}
	having := slices.DeleteFunc(slices.Collect(maps.Keys(modules)), func(other string) bool { return modules[other].all()[function] == nil })
	if meant := spell.Nearest(name, having); meant != "" && !isSalts {
		f.Message = "there is no module '" + name + "' in Salt or in _modules"
		return f.WithHint("did you mean '" + meant + "." + function + "'?")
	}
	return nil
}
