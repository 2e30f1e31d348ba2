package render

import (
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/internal/spell"
)

// Job is one minion's compile: its session, and what its renders have met so far.
type Job struct {
	*Session
	Findings finding.List
	Pending  []Waiting
	// Partial says that some file gave nothing, so what seems missing may only be unseen.
	Partial bool
}

// Waiting is a call without an answer, with the way to its file.
type Waiting struct {
	*Call
	Via *finding.Link
}

// Collect renders a file and keeps its findings.
func (j *Job) Collect(req Request, via *finding.Link) *Result {
	result := j.Render(req)
	j.Findings.Add(via, result.Findings...)
	if result.Pending != nil {
		j.Pending = append(j.Pending, Waiting{result.Pending, via})
	}
	j.Partial = j.Partial || result.Document == nil
	return result
}

// Document is Collect for a caller that wants only the data, which is nil if there is none.
func (j *Job) Document(req Request, via *finding.Link) *Document { return j.Collect(req, via).Document }

// Lose reports a mistake that keeps a file from being read.
func (j *Job) Lose(via *finding.Link, f *finding.Finding) {
	j.Findings.Add(via, f)
	j.Partial = true
}

// Saltenv is the saltenv that the minion is pinned to, or else base.
func (s *Session) Saltenv() string {
	if s.settings.Saltenv == "" {
		return "base"
	}
	return s.settings.Saltenv
}

// HasEnv reports whether an environment exists. To Salt, base always does.
func (s *Session) HasEnv(env tree.Env) bool {
	return env.Name == "base" || s.door.Layers[env.Layer].Has(env.Name)
}

// MissingEnv reports an environment that does not exist.
func MissingEnv(env tree.Env, at source.Pos) *finding.Finding {
	f := finding.Fatal(diag.UnknownSaltenv, at, "there is no environment '%s'", env.Name)
	f.Advise = func(layers []*tree.Roots) string {
		names := layers[env.Layer].Names
		if hint := spell.Hint(env.Name, names); hint != "" || len(names) >= 10 {
			return hint
		}
		return "there are only: " + strings.Join(names, ", ")
	}
	return f
}
