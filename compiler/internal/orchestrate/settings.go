package orchestrate

import (
	"cmp"
	"path"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// Located is a file of a saltenv.
type Located struct {
	Env  tree.Env
	Path string
}

// Settings checks the files that the master's reactor and schedule name, and returns the reactors that are in the tree.
// locate returns where the configuration has a text.
func (k *Checker) Settings(locate func(text string) source.Pos) (reactors []Located) {
	opts := k.Job.Settings().Opts
	if byTag, isMapping := opts.At("reactor").(*value.Dict); isMapping && byTag.Len() > 0 {
		k.report(finding.New(diag.Ignored, locate(value.Str(byTag.Keys()[0])), "Salt ignores a reactor setting that is a mapping").WithHint("start each tag with a hyphen"))
	}
	list, _ := opts.At("reactor").(*value.List)
	for i := 0; list != nil && i < len(list.Items); i++ {
		entry, isMapping := list.Items[i].(*value.Dict)
		if !isMapping || entry.Len() != 1 {
			first := list.Items[i]
			if isMapping && entry.Len() > 0 {
				first = entry.Keys()[0]
			}
			k.report(finding.New(diag.Ignored, locate(value.Str(first)), "Salt ignores an entry of reactor unless it maps one tag to its files").WithHint("start each tag with a hyphen, and end it with a colon"))
			continue
		}
		files, isList := entry.Entries()[0].Val.(*value.List)
		if !isList {
			files = value.NewTuple(entry.Entries()[0].Val)
		}
		for _, file := range files.Items {
			if name, isText := file.(string); isText {
				reactors = append(reactors, k.findReactor(name, locate(name))...)
			}
		}
	}
	if jobs, isMapping := opts.At("schedule").(*value.Dict); isMapping {
		k.checkSchedule(jobs, locate)
	}
	return reactors
}

func (k *Checker) checkSchedule(jobs *value.Dict, locate func(text string) source.Pos) {
	for _, entry := range entries(jobs, source.Loc{}) {
		if c := job(fromList(&entry), ""); c != nil {
			// The settings may be a master's or a minion's.
			a := c.application(k.Saltenv)
			if a == nil && catalog.Of(k.Job.Version(), catalog.Runners).Has(c.function) {
				a = c.orchestration(k.Saltenv)
			}
			for i := 0; a != nil && i < len(a.SLS); i++ {
				a.SLS[i].At = cmp.Or(locate(a.SLS[i].SLS), locate(entry.Key))
			}
			k.findSLS(a)
		}
	}
}

// findFile reports a file that a saltenv lacks.
func (k *Checker) findFile(env tree.Env, name string, at source.Pos, what string) bool {
	if k.Job.Door().File(env, name) != nil {
		return true
	}
	f := k.Job.External(env, name, at)
	if f == nil {
		f = finding.New(diag.SourceMissing, at, "there is no %s salt://%s in the saltenv %s", what, name, env.Name).Lacking(env, name)
		f.Advice = render.AdviseFile(env, name)
	}
	k.report(f)
	return false
}

// usualRoot is where Salt looks for states by default.
const usualRoot = "/srv/salt/"

func (k *Checker) findReactor(name string, at source.Pos) (found []Located) {
	file, saltenv, isURL := tree.ParseURL(name)
	env := tree.Env{Name: cmp.Or(saltenv, k.Saltenv)}
	for _, mount := range k.Job.Settings().Site.Mounts {
		if rest, isWithin := mount.Within(path.Clean(name)); isWithin && !mount.Pillar {
			file, env.Name = rest, cmp.Or(mount.Env, env.Name)
		}
	}
	switch {
	case !k.Follows(env.Name) || !k.Job.HasEnv(env):
	case isURL || (file != "" && !glob.IsPattern(file)):
		if k.findFile(env, tree.Clean(file), at, "reactor") {
			return []Located{{env, tree.Clean(file)}}
		}
		return nil
	default:
		// Nothing says for sure that the master has the tree there, so a file that is missing is no mistake.
		for _, match := range glob.Filter(cmp.Or(file, strings.TrimPrefix(name, usualRoot)), k.Job.Door().Listing(env).Paths("")) {
			found = append(found, Located{env, match})
		}
	}
	if found == nil {
		k.report(finding.New(diag.NotChecked, at, "the reactor %s is not checked, since it is not in this saltenv's files", name).
			WithHint("name it as salt://..., or say under saltern.absolute_paths where the master has the tree"))
	}
	return found
}
