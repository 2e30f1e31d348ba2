package judge

import (
	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/server/releases"
)

// Options are those of the checks.
func (j *Judge) Options(r *releases.Release) compiler.Options {
	o := compiler.Options{
		SaltVersion: r.Settings.SaltVersion, VersionFromGrains: r.Settings.VersionFromGrains, ReplacePillar: r.Settings.ReplacePillar,
		Severities: j.Config.Severities, Site: j.Config.CompilerOptions().Site, HideSecrets: true, KeepPlans: true, Deployable: true, Program: j.Program,
	}
	if j.Keys != nil {
		o.Decrypt = j.Keys.Decrypt
	}
	return j.withPython(o)
}

// ForNode returns the options of a plan that a node is given.
func (j *Judge) ForNode(r *releases.Release) compiler.Options {
	o := j.Options(r)
	o.AskNode = true
	return o
}

// ChecksAreServed reports whether the plans that the gate has checked are the ones that nodes get.
func (j *Judge) ChecksAreServed() bool {
	return j.python.pool == nil && len(j.Config.Site.Assumptions) == 0
}
