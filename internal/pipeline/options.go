package pipeline

import (
	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/server/releases"
)

// options are those of the checks.
func (p *Pipeline) options(r *releases.Release) compiler.Options {
	o := compiler.Options{
		SaltVersion: r.Settings.SaltVersion, VersionFromGrains: r.Settings.VersionFromGrains, ReplacePillar: r.Settings.ReplacePillar,
		Severities: p.config.Severities, Site: p.config.CompilerOptions().Site, HideSecrets: true, KeepPlans: true, Deployable: true,
	}
	if p.keys != nil {
		o.Decrypt = p.keys.Decrypt
	}
	return p.withPython(o)
}

// forNode returns the options of a plan that a node is given.
func (p *Pipeline) forNode(r *releases.Release) compiler.Options {
	o := p.options(r)
	o.AskNode = true
	return o
}

// checksAreServed reports whether the plans that the gate has checked are the ones that nodes get.
func (p *Pipeline) checksAreServed() bool {
	return p.python.pool == nil && len(p.config.Site.Assumptions) == 0
}
