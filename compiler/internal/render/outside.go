package render

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// assume returns the first assumed answer that fits a call.
func (h *host) assume(call *Call, args []Value) (Value, bool) {
	for _, a := range h.settings.Site.Assumptions {
		if strings.HasPrefix(call.Function, "saltern.") || !glob.Match(a.Function, call.Function) || len(args) < len(a.Args) {
			continue
		}
		fits := false
		isKnown := value.Try(func() {
			fits = slices.EqualFunc(a.Args, args[:len(a.Args)], func(a, b Value) bool { return value.Equal(a, value.Known(b)) }) &&
				(a.Target == "" || value.Truth(saltlib.Function("match.compound").Call(&h.jinja, []Value{a.Target}, nil)))
		}, value.UnknownError)
		if !isKnown {
			break
		} else if fits {
			h.note(finding.New(diag.AssumedAnswer, call.At, "the answer to %s is assumed", call))
			return value.Thaw(a.Value), true
		}
	}
	return nil, false
}

// mounted returns the environments that an absolute path lies in, and the path within them.
func (h *host) mounted(absolute string, implied bool) (envs []tree.Env, rest string) {
	var best *settings.Mount
	for i, m := range h.settings.Site.Mounts {
		if within, ok := m.Within(absolute); ok && (implied || !m.Implied) && (best == nil || len(within) < len(rest)) {
			best, rest = &h.settings.Site.Mounts[i], within
		}
	}
	switch {
	case best == nil:
		return nil, ""
	case !best.Pillar:
		return []tree.Env{{Name: cmp.Or(best.Env, h.StatesEnv(h.env))}}, rest
	}
	name := cmp.Or(h.settings.Pillarenv, "base")
	if h.env.Layer != tree.States {
		name = h.env.Name
	}
	for layer := h.pillar.First; layer < h.pillar.End; layer++ {
		envs = append(envs, tree.Env{Name: cmp.Or(best.Env, name), Layer: layer})
	}
	return envs, rest
}

func (h *host) leadsToMount(dir string) bool {
	return slices.ContainsFunc(h.settings.Site.Mounts, func(m settings.Mount) bool { return strings.HasPrefix(m.Path, strings.TrimSuffix(dir, "/")+"/") })
}

// Mounted implements saltlib.Host.
func (h *host) Mounted(absolute string) (file *tree.File, isMounted bool) {
	if h.settings.Site.Mounts == nil || !path.IsAbs(absolute) {
		return nil, false
	}
	envs, rest := h.mounted(path.Clean(absolute), false)
	for i := 0; i < len(envs) && file == nil; i++ {
		file = h.door.File(envs[i], rest)
	}
	return file, envs != nil
}

// External returns the note for a missing file that the settings say comes from elsewhere, or nil.
func (s *Session) External(env tree.Env, file string, at source.Pos) *finding.Finding {
	site := &s.settings.Site
	if env.Layer == tree.States && !settings.Covers(site.ExternalFiles, file) && !settings.Covers(site.ExternalSLS, strings.TrimSuffix(file, ".sls")) {
		return nil
	} else if env.Layer != tree.States && !settings.Covers(site.ExternalPillar, strings.TrimSuffix(file, ".sls")) {
		return nil
	}
	return finding.New(diag.NotChecked, at, "%s comes from outside the tree, so it is not checked", file).Lacking(env, file)
}

// Missing returns the finding for a name that leads to no SLS, which is no mistake if the SLS is external.
func (s *Session) Missing(env tree.Env, name string, at source.Pos) *finding.Finding {
	if f := s.External(env, strings.ReplaceAll(name, ".", "/")+".sls", at); f != nil {
		f.Message = "the SLS '" + name + "' comes from outside the tree, so it is not checked"
		return f
	}
	return MissingSLS(env, name, at)
}

// LoseMissing reports a name that leads to no SLS.
func (j *Job) LoseMissing(env tree.Env, name string, at source.Pos, via *finding.Link) {
	f := j.Missing(env, name, at)
	if j.Lose(via, f); !f.Fatal {
		j.LoseUnknown()
	}
}
