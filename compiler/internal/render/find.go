package render

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// FindSLS returns the file behind an SLS name, or nil.
func (s *Session) FindSLS(env tree.Env, name string) *tree.File {
	paths, known := s.slsPaths[name]
	if !known {
		base := strings.ReplaceAll(name, ".", "/")
		if paths = [...]string{base + ".sls", base + "/init.sls"}; len(s.slsPaths) < maxSLSPaths {
			s.slsPaths[name] = paths
		}
	}
	if file := s.door.File(env, paths[0]); file != nil {
		return file
	}
	return s.door.File(env, paths[1])
}

const maxSLSPaths = 1 << 12

// MatchSLS returns the names in an environment's listing that fit a name or glob.
func (s *Session) MatchSLS(env tree.Env, pattern string) []string {
	if !glob.IsPattern(pattern) {
		if strings.Contains(pattern, "/") || s.FindSLS(env, pattern) == nil {
			return nil
		}
		return []string{pattern}
	}
	return glob.Filter(pattern, s.door.Listing(env).SLSNames)
}

// ExpandSLS returns what a glob stands for. A plain name, or a glob that fits nothing, stands for itself.
func (s *Session) ExpandSLS(env tree.Env, pattern string) []string {
	if glob.IsPattern(pattern) {
		if names := s.MatchSLS(env, pattern); names != nil {
			return names
		}
	}
	return []string{pattern}
}

// LoseSLS deals with an SLS name that has unknown parts. It is a mistake if no SLS fits the known ones.
func (j *Job) LoseSLS(env tree.Env, pattern string, via *finding.Link) {
	j.LoseUnknown()
	dotted := strings.ReplaceAll(pattern, "/", ".")
	if !glob.IsPattern(pattern) && strings.Trim(pattern, "."+value.Placeholder) != "" &&
		!slices.ContainsFunc(j.door.Listing(env).SLSNames, func(name string) bool { return value.MayEqual(dotted, name) || value.MayEqual(dotted, name+".init") }) {
		j.Findings.Add(via.From, j.Missing(env, pattern, via.Pos()))
	}
}

// MissingSLS reports a name that leads to no file.
func MissingSLS(env tree.Env, name string, at source.Pos) *finding.Finding {
	what, where := "SLS", "saltenv"
	if env.Layer != tree.States {
		what, where = "pillar SLS", "pillarenv"
	}
	f := finding.Fatal(diag.SLSMissing, at, "there is no %s '%s' in the %s %s", what, name, where, env.Name).Lacking(env, strings.ReplaceAll(name, ".", "/")+".sls")
	f.Advice = finding.Advice{Kind: finding.ForSLS, Env: env, Name: name}
	return f
}
