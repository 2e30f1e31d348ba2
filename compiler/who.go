package compiler

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/part"
	"github.com/saltern/saltern/internal/spell"
)

// Question asks who gets something.
type Question struct {
	// Kind is one of Kinds, and Subject the SLS name, state ID, file, pillar key or compound target.
	Kind, Subject string
}

// Kinds lists what can be asked about. unreached has no subject, and asks for the files that reach no minion.
var Kinds = []string{"sls", "state", "file", "pillar", "target", "unreached"}

// Who answers a question for some minions. It calls build, which must keep its plans, only if it needs their states.
// What orchestrations, reactors and schedules apply counts if that build is of the whole tree.
func (c *Compiler) Who(ctx context.Context, release *Release, minions []Minion, options Options, q Question, build func() (*Build, error)) (r *plan.Reach, err error) {
	defer catchFault(&err)
	r = &plan.Reach{Total: len(minions)}
	switch {
	case !slices.Contains(Kinds, q.Kind):
		return nil, &QuestionError{fmt.Sprintf("there is no kind %.40q", q.Kind), "use one of " + strings.Join(Kinds, ", ")}
	case (q.Subject == "") != (q.Kind == "unreached"):
		return nil, &QuestionError{Problem: "every kind but unreached needs a subject, and that takes none"}
	case q.Kind == "target":
		r.Minions, err = c.Select(ctx, release, minions, options, Target{Matcher: "compound", Expression: q.Subject})
	case q.Kind == "pillar":
		r.Minions, r.Unverified, err = c.choose(ctx, release, minions, options, func(*Build) (chooser, error) {
			return chooser{readsPillar: true, fits: func(m *match.Minion) bool { return data.SurelyHas(m.Pillar, q.Subject) }}, nil
		})
	default:
		var b *Build
		if b, err = build(); err == nil {
			r, err = b.who(q)
		}
	}
	if err == nil && r.Minions == nil {
		r.Minions = []string{}
		// A template may write pillar.web.port, but the keys of a path are separated by colons.
		if q.Kind == "pillar" && strings.Contains(q.Subject, ".") && !strings.Contains(q.Subject, ":") {
			r.Meant = strings.ReplaceAll(q.Subject, ".", ":")
		}
	}
	return r, err
}

// Beside returns the build for Who to answer from, together with the builds of other saltenvs, whose minions may use its files too.
func (b *Build) Beside(others ...*Build) *Build {
	return &Build{settings: b.settings, options: b.options, layers: b.layers, minions: b.minions, lone: b.lone, others: others}
}

func (b *Build) who(q Question) (*plan.Reach, error) {
	r, minions, reaches := &plan.Reach{}, b.minions, func(*outcome) bool { return false }
	mayReach := func(*outcome) bool { return false }
	switch q.Kind {
	case "unreached":
		r.Files, r.Unreached = b.unreached()
		for _, other := range b.others {
			minions = slices.Concat(minions, other.minions)
		}
	case "state":
		inPlan := hasState(q.Subject)
		reaches = func(o *outcome) bool {
			return inPlan(o) || (o.applied != nil && strings.Contains(o.applied.ids.Value(), "\n"+q.Subject+"\n"))
		}
	default:
		found, err := b.filesOf(q)
		if err != nil {
			return nil, err
		}
		reaches = func(o *outcome) bool { return found.isModule || o.uses(found.deps) }
		mayReach = b.mayApply(found.deps)
		minions = slices.Clone(minions)
		for _, other := range b.others {
			for _, o := range other.minions {
				if o.uses(found.ownDeps) {
					minions = append(minions, o)
				}
			}
		}
	}
	// A saltenv without minions of its own is built for all, so a minion may come twice.
	reached, counted := map[string]bool{}, map[string]bool{}
	for _, o := range minions {
		if counted[o.minion.ID] = true; reaches(o) {
			reached[o.minion.ID] = true
		} else if o.status != plan.OK || mayReach(o) {
			r.Unverified = append(r.Unverified, o.minion.ID)
		}
	}
	slices.Sort(r.Unverified)
	r.Unverified = slices.DeleteFunc(slices.Compact(r.Unverified), func(id string) bool { return reached[id] })
	r.Minions, r.Total = slices.Sorted(maps.Keys(reached)), len(counted)
	return r, nil
}

func (in *inputs) has(dep memo.Dep) bool {
	found := in.found.Value()
	i := sort.Search(len(found)/8, func(i int) bool { return depAt(found, i) >= dep })
	return i < len(found)/8 && depAt(found, i) == dep
}

func (in *inputs) addTo(files map[memo.Dep]bool) {
	for found, i := in.found.Value(), 0; i < len(found)/8; i++ {
		files[depAt(found, i)] = true
	}
}

// eachFile visits the files of the environments that the build is about.
func (b *Build) eachFile(visit func(tree.Env, *tree.File)) {
	envs := b.checkedEnvs()
	asked, _ := b.Saltenvs()
	for _, name := range asked {
		if env := (tree.Env{Name: name}); !slices.Contains(envs, env) && slices.Contains(b.layers[tree.States].Names, name) {
			envs = append(envs, env)
		}
	}
	for _, env := range envs {
		for _, file := range b.layers[env.Layer].Tree(env.Name).Files {
			visit(env, file)
		}
	}
}

// subject is the files that a question names. ownDeps has those of the build's own saltenvs.
type subject struct {
	deps, ownDeps []memo.Dep
	isModule      bool
}

func (b *Build) filesOf(q Question) (found subject, err error) {
	var known []string
	own := b.checkedEnvs()
	b.eachFile(func(env tree.Env, file *tree.File) {
		names := []string{file.Name, "salt://" + file.Path, file.Path}
		switch isState := env.Layer == tree.States; {
		case q.Kind == "sls" && isState && strings.HasSuffix(file.Path, ".sls"):
			names = []string{tree.SLSName(file.Path)}
		case q.Kind == "sls":
			return
		case !isState:
			names = names[:1]
		}
		if known = append(known, names[0]); slices.Contains(names, strings.TrimPrefix(q.Subject, "./")) {
			found.deps = append(found.deps, memo.FileDep(env, file.Path))
			if env.Layer == tree.States && slices.Contains(own, env) {
				found.ownDeps, found.isModule = append(found.ownDeps, memo.FileDep(env, file.Path)), found.isModule || slices.Contains(moduleFolders, strings.Split(file.Path, "/")[0])
			}
		}
	})
	if found.deps == nil {
		return found, &QuestionError{fmt.Sprintf("there is no %s %.200q", strings.Replace(q.Kind, "sls", "SLS", 1), q.Subject), spell.Hint(q.Subject, known)}
	}
	return found, nil
}

// hasState searches the plans' text, and each part that they share only once.
func hasState(id string) func(*outcome) bool {
	type verdict struct{ has, isLast bool }
	needle, known := value.AppendJSONString([]byte(`,"__id__":`), id, false), map[*part.Part]verdict{}
	var text []byte
	return func(o *outcome) bool {
		for _, p := range o.parts {
			v, ok := known[p]
			if !ok {
				text = p.Append(text[:0])
				states, _, isLast := bytes.Cut(text, []byte(`],"run_order":[`))
				v = verdict{bytes.Contains(states, needle), isLast}
				known[p] = v
			}
			if v.has || v.isLast {
				return v.has
			}
		}
		return false
	}
}
