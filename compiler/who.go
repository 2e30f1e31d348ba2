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
	}
	return r, err
}

func (b *Build) who(q Question) (*plan.Reach, error) {
	r, reaches := &plan.Reach{Total: len(b.minions)}, func(*outcome) bool { return false }
	switch q.Kind {
	case "unreached":
		r.Files = b.unreached()
	case "state":
		reaches = hasState(q.Subject)
	default:
		deps, err := b.depsOf(q)
		if err != nil {
			return nil, err
		}
		reaches = func(o *outcome) bool { return slices.ContainsFunc(deps, o.inputs.has) }
	}
	for _, o := range b.minions {
		if reaches(o) {
			r.Minions = append(r.Minions, o.minion.ID)
		} else if o.status != plan.OK {
			r.Unverified = append(r.Unverified, o.minion.ID)
		}
	}
	return r, nil
}

func (in *inputs) has(dep memo.Dep) bool {
	found := in.found.Value()
	i := sort.Search(len(found)/8, func(i int) bool { return depAt(found, i) >= dep })
	return i < len(found)/8 && depAt(found, i) == dep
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

func (b *Build) depsOf(q Question) (deps []memo.Dep, err error) {
	var known []string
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
			deps = append(deps, memo.FileDep(env, file.Path))
		}
	})
	if deps == nil {
		return nil, &QuestionError{fmt.Sprintf("there is no %s %.200q", strings.Replace(q.Kind, "sls", "SLS", 1), q.Subject), spell.Hint(q.Subject, known)}
	}
	return deps, nil
}

// unreached leaves out custom modules, which go to every minion without being named.
func (b *Build) unreached() []string {
	reached, byName := b.reached(func(*outcome) bool { return true }), map[string]bool{}
	b.eachFile(func(env tree.Env, file *tree.File) {
		isModule := env.Layer == tree.States && strings.HasPrefix(file.Path, "_") && strings.Contains(file.Path, "/")
		byName[file.Name] = byName[file.Name] || isModule || reached[memo.FileDep(env, file.Path)]
	})
	maps.DeleteFunc(byName, func(_ string, isReached bool) bool { return isReached })
	return slices.Sorted(maps.Keys(byName))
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
