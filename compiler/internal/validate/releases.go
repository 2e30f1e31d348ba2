package validate

import (
	"fmt"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// checkRelease warns of what the minion's release of Salt has deprecated of one of its own states, or has lost the means for.
func (v *Validator) checkRelease(c *highstate.Chunk) {
	version := v.job.Version()
	for _, d := range catalog.Deprecations(c.State, c.Function) {
		if version >= d.From && (d.Argument == "" || c.Arg(d.Argument) != nil) {
			v.report(c, deprecated(c, d))
		}
	}
	if version == settings.Salt3006 || slices.Contains(v.seenModules, c.State) {
		return
	}
	// What concerns a whole module is said at its first state only.
	v.seenModules = append(v.seenModules, c.State)
	for _, p := range catalog.LostProviders(version, c.State) {
		if v.needs(c, p) {
			what := fmt.Sprintf("execution module %s, which %s states need,", p.File, c.State)
			if p.Grain != "" {
				what = fmt.Sprintf("execution module %s, which %s states need on %s,", p.File, c.State, p.Value)
			}
			f := finding.NewDeparted(c.FunctionAt.Pos(), finding.Departed{Module: what, Extension: p.Extension})
			f.Departed.Module = "execution module " + p.File
			v.report(c, f)
			return
		}
	}
	if m := catalog.Of(version, catalog.States).Module(c.State); m != nil && m.Leaves != 0 {
		leaves := m.Leaves
		if catalog.HasLeft(settings.Salt3008, catalog.States, c.State) {
			leaves = int(settings.Salt3008)
		}
		v.report(c, finding.New(diag.Deprecated, c.FunctionAt.Pos(), "the state module %s is deprecated since Salt 3007, and leaves its core with %d", c.State, leaves).
			WithHint("install its extension with `salt-pip install "+catalog.Extension(c.State)+"`"))
	}
}

// needs reports whether the minion would load a provider, and has no copy of it from the tree.
func (v *Validator) needs(c *highstate.Chunk, p catalog.Provider) bool {
	if p.Grain != "" {
		if v.Blind {
			return false
		} else if grain, _ := v.job.Door().Current(memo.FunctionGrains).At(p.Grain).(string); grain != p.Value {
			return false
		}
	}
	return v.job.Door().File(tree.Env{Name: c.Env}, modulesFolder+p.File+".py") == nil
}

func deprecated(c *highstate.Chunk, d catalog.Deprecation) *finding.Finding {
	at, what := c.FunctionAt.Pos(), c.State+"."+c.Function
	if d.Argument != "" {
		at, what = c.Arg(d.Argument).At.Pos(), "the argument '"+d.Argument+"' of "+what
	}
	f := finding.New(diag.Deprecated, at, "%s is deprecated", what)
	if d.Since != "" {
		f.Message += " since Salt " + d.Since
	}
	if d.Until != "" {
		f.Message += ", and is to go with " + d.Until
	}
	if d.Instead == "" {
		return f.WithHint("nothing replaces it; remove it")
	}
	return f.WithHint("write " + d.Instead)
}
