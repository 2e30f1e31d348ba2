package compiler

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Python runs the site's own Python for a build. The JSON that it exchanges may change with any release.
type Python = render.Python

// PythonStopped is the error of Python for code that had to be stopped. Its call is then unknown.
type PythonStopped = render.PythonStopped

// MadeUpGrain marks a minion that does not exist. Its plan is at best assumed.
const MadeUpGrain = "saltern_made_up"

// Site is what the operator says of the things that the trees do not hold.
type Site struct {
	// Assumptions answer the calls that neither a fact nor Python does. The first that fits counts.
	Assumptions []Assumption
	// ExternalSLS and ExternalPillar hold globs of the SLS names that come from elsewhere, and ExternalFiles those of paths. Each covers all below it.
	ExternalSLS, ExternalPillar, ExternalFiles []string
	// Skip holds globs of the files that are checked only if a minion gets them.
	Skip   []string
	Mounts []Mount
	// Dir is where the relative paths of Python start.
	Dir string
	// Rules and PillarSchemas are the team's own checks.
	Rules         []Rule
	PillarSchemas []PillarSchema
	// Places says where the configuration has each text of its reactor and schedule settings, which is the Label.
	Places []diag.Place
}

// Assumption is an answer that the operator gives in place of a node or a master.
type Assumption struct {
	// Function is a glob, and Target a compound target or "".
	Function, Target string
	// Args is a JSON list of the arguments that the call starts with, or "".
	Args string
	// Value is JSON, or "" for a stand-in, of which nothing is known.
	Value string
}

// Mount is an absolute path that means the root of a saltenv, or with Pillar of a pillarenv.
type Mount = settings.Mount

// withSite returns the settings with what the options add to them.
func withSite(parsed *settings.Settings, o *Options) (*settings.Settings, error) {
	asPaths := func(names []string) (paths []string) {
		for _, name := range names {
			paths = append(paths, strings.ReplaceAll(name, ".", "/"))
		}
		return paths
	}
	own := *parsed
	own.Site = settings.Site{
		ExternalSLS: asPaths(o.Site.ExternalSLS), ExternalPillar: asPaths(o.Site.ExternalPillar), ExternalFiles: o.Site.ExternalFiles,
		Mounts: o.Site.Mounts, Dir: path.Clean("/" + o.Site.Dir), AskNode: o.AskNode || o.OneRun,
	}
	for i := 0; i < len(o.Site.Assumptions) && !own.Site.AskNode; i++ {
		given := o.Site.Assumptions[i]
		a := settings.Assumption{Function: given.Function, Target: given.Target, Value: &value.Unknown{}}
		if raised := value.Catch(func() {
			if given.Args != "" {
				a.Args = value.Items(value.ParseJSON(given.Args, false))
			}
			if given.Value != "" {
				a.Value = value.ParseJSON(given.Value, false)
			}
		}); raised != nil {
			return nil, fmt.Errorf("in the assumed answer for %s, %w", given.Function, raised)
		}
		own.Site.Assumptions = append(own.Site.Assumptions, a)
	}
	own.Sum = own.Sum.Then(value.SumText(fmt.Sprintf("%#v %t %t", o.Site, o.Python != nil, own.Site.AskNode && o.guesses())))
	return &own, nil
}

// guesses reports whether a plan may rest on an answer that is not the node's own.
func (o *Options) guesses() bool { return o.Python != nil || len(o.Site.Assumptions) > 0 }

// Absent lists the top-level folders that the trees name and do not have: formulas, and folders of files.
func (b *Build) Absent() (formulas, folders []string) {
	kinds := map[string]bool{}
	add := func(notes []*ledger.Note) {
		for _, n := range notes {
			if name := b.reader.AbsentFolder(n); name != "" {
				kinds[name] = kinds[name] || n.Code != diag.SourceMissing
			}
		}
	}
	for _, o := range b.minions {
		add(o.notes)
	}
	add(b.minionless())
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		if kinds[name] {
			formulas = append(formulas, name)
		} else {
			folders = append(folders, name)
		}
	}
	return formulas, folders
}
