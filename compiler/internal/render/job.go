package render

import (
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// Job is one minion's compile: its session, and what its renders have met so far.
type Job struct {
	*Session
	Findings finding.List
	Pending  []Waiting
	// Partial says that some file gave nothing, or not all that it may, so what seems missing may only be unseen.
	Partial bool
	// Incomplete says that what has been compiled rests on some unknown.
	Incomplete bool
	// Guessed says that a state which was not found is taken to be one whose name is not known.
	Guessed bool
	// Hides says that templates can come to hidden values.
	Hides bool
}

// Waiting is a call without an answer, with the way to its file.
type Waiting struct {
	*Call
	Via *finding.Link
	// Saltenv is where the tree's own modules would come from.
	Saltenv string
}

// Collect renders a file and keeps its findings.
func (j *Job) Collect(req Request, via *finding.Link) *Result {
	if via != nil && j.Unsure {
		req.Branch = via.Pos().Branch
	}
	result := j.Render(req)
	j.Findings.Add(via, result.Findings...)
	for _, call := range result.Calls {
		j.Pending = append(j.Pending, Waiting{call, via, j.StatesEnv(req.Env)})
	}
	if result.Unsure || req.Branch != 0 {
		j.Incomplete = true
		j.Findings.Add(via, j.Gap(req.File, result))
	}
	j.Partial = j.Partial || result.Document == nil || result.Document.Open
	return result
}

// Document is Collect for a caller that wants only the data, which is nil if there is none.
func (j *Job) Document(req Request, via *finding.Link) *Document { return j.Collect(req, via).Document }

// Settle sorts the findings into sure and possible ones, and drops those that depend on an unknown's value.
func (j *Job) Settle() {
	if j.Unsure || j.Incomplete {
		j.Findings.Settle()
	}
}

// LoseUnknown notes that there is more to compile, and that it is not known what.
func (j *Job) LoseUnknown() { j.Partial, j.Incomplete = true, true }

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

// Lacks ends a message about a state that was not found.
func (s *Session) Lacks() string {
	if s.door.Blind {
		return "which neither this SLS nor its includes declare"
	}
	return "which the minion does not have"
}

// StatesEnv names the saltenv that goes with an environment of states or of pillar.
func (s *Session) StatesEnv(env tree.Env) string {
	if env.Layer == tree.States {
		return env.Name
	}
	return s.Saltenv()
}

// HasEnv reports whether an environment exists. To Salt, base always does.
func (s *Session) HasEnv(env tree.Env) bool {
	return env.Name == "base" || s.door.Layers[env.Layer].Has(env.Name)
}

// MissingEnv reports an environment that does not exist.
func MissingEnv(env tree.Env, at source.Pos) *finding.Finding {
	f := finding.Fatal(diag.UnknownSaltenv, at, "there is no environment '%s'", env.Name)
	f.Advice = finding.Advice{Kind: finding.ForEnv, Env: env}
	return f
}

// Gap says why a file whose render rests on an unknown could be checked only in part.
func (j *Job) Gap(file *tree.File, result *Result) *finding.Finding {
	switch {
	case len(result.Calls) > 0 && result.Calls[0].Why != "":
		return finding.NewGap(file.Start(), "checked except for what rests on %s, %s", result.Calls[0], result.Calls[0].Reason(""))
	case len(result.Calls) > 0 && result.Calls[0].Renderer != "":
		return finding.NewGap(file.Start(), "only Salt can run %s", result.Calls[0])
	case len(result.Calls) > 0:
		return finding.NewGap(file.Start(), "checked except for what rests on %s", result.Calls[0])
	case slices.ContainsFunc(result.Findings, func(f *finding.Finding) bool { return f.Code == diag.AssumedAnswer }):
		return finding.NewGap(file.Start(), "checked except for what rests on a stand-in")
	case result.Unsure && j.Hides:
		return finding.NewGap(file.Start(), "checked except for what rests on values that are hidden or not known")
	case result.Unsure:
		return finding.NewGap(file.Start(), "checked except for what rests on grains or pillar that are not known")
	}
	return finding.NewGap(file.Start(), "checked, but whether a minion gets it is not known")
}
