package highstate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/top"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Salt numbers the states that have no order of their own from here.
const firstAutoOrder = 10000

// state is a declaration within one minion's highstate.
type state struct {
	*declaration
	modules []*instance
	file    *loadedFile
	// excludedBy is the entry of exclude that removes the state.
	excludedBy *exclusion
}

// instance is a module within one minion's highstate.
type instance struct {
	module
	// own replaces the body's items once they have been changed.
	own []item
	// changed says that own differs by more than added requisites.
	changed   bool
	autoOrder int
}

// loadedFile is an SLS with the way by which a minion came to it.
type loadedFile struct {
	name     string
	via      *finding.Link
	includer *loadedFile
}

type extension struct {
	*declaration
	via *finding.Link
}

// Builder compiles highstates, one at a time, and reuses its memory between them.
type Builder struct{ builder }

type builder struct {
	*render.Job
	// OnChange, if set, hears of each extend and each requisite that changes another state.
	OnChange func(id, module string, at source.Loc, label string)
	// envs lists the saltenvs that the top file matched.
	envs []string
	// alone says that the highstate is that of one file, which may be applied together with others.
	alone bool
	// later holds the loads that only some answers make. They come last, so that a file which is surely loaded counts as that.
	later []func()
	// known and patterns are made when first needed, by declaredNames.
	known, patterns nameIndex
	nearSearches    int

	loaded     map[[2]string]bool
	states     []*state
	byID       map[string]*state
	extensions []extension
	excludes   []exclusion
	anyExclude bool
	nextOrder  int
	current    *loadedFile
	// grown holds the requisite lists that this minion has added to.
	grown   map[*Requisites]*Requisites
	byValue map[[2]string][]*state
	bySLS   map[string][]*state
	mutual  map[[2]string]mutualEntry
}

func (b *builder) reset() {
	if b.loaded == nil {
		b.loaded, b.byID = map[[2]string]bool{}, map[string]*state{}
		b.grown, b.mutual = map[*Requisites]*Requisites{}, map[[2]string]mutualEntry{}
	}
	clear(b.loaded)
	clear(b.byID)
	clear(b.grown)
	clear(b.mutual)
	b.states, b.extensions, b.excludes, b.byValue, b.bySLS = b.states[:0], nil, nil, nil, nil
	b.nextOrder, b.anyExclude, b.current = firstAutoOrder, false, nil
	b.alone, b.later, b.known, b.patterns, b.nearSearches = false, nil, nil, nil, 0
}

// Compile returns the lowstate for a minion's top matches, sorted as show_lowstate sorts it.
func (b *Builder) Compile(job *render.Job, matches []top.Match) []*Chunk {
	b.Job, b.envs = job, b.envs[:0]
	b.reset()
	for _, m := range matches {
		b.envs = append(b.envs, m.Env)
	}
	for _, m := range matches {
		env := tree.Env{Name: m.Env}
		for _, entry := range m.Entries {
			if !job.HasEnv(env) {
				job.Lose(nil, render.MissingEnv(env, entry.Link.Pos()))
				continue
			}
			for _, name := range job.ExpandSLS(env, entry.SLS) {
				b.load(m.Env, name, entry.Link, 0)
			}
		}
	}
	return b.finish()
}

// CompileAlone is Compile for one file and its includes, as state.apply NAME would run it.
func (b *Builder) CompileAlone(job *render.Job, req render.Request, doc *render.Document) []*Chunk {
	b.Job, b.envs = job, append(b.envs[:0], req.Env.Name)
	b.reset()
	b.alone, b.loaded[[2]string{req.Env.Name, req.SLS}] = true, true
	b.add(req.Env.Name, req.SLS, req.File, doc, nil, 0)
	return b.finish()
}

func (b *builder) finish() []*Chunk {
	for i := 0; i < len(b.later); i++ {
		b.later[i]()
	}
	for _, x := range b.extensions {
		b.extend(x)
	}
	b.verify()
	b.applyReverseRequisites()
	b.applyExcludes()
	return b.chunks()
}

func (b *builder) load(env, name string, via *finding.Link, depth int) {
	if !b.Unsure || via.Pos().Branch == 0 {
		b.loadNow(env, name, via, depth)
		return
	}
	// Without a minion, nearly any include is possible. Each of those files is checked on its own.
	if b.alone && !value.IsPattern(name) && b.FindSLS(tree.Env{Name: env}, name) != nil {
		b.later = append(b.later, func() { b.Partial = b.Partial || !b.loaded[[2]string{env, name}] })
		return
	}
	includer := b.current
	b.Incomplete, b.later = true, append(b.later, func() {
		b.current = includer
		b.loadNow(env, name, via, depth)
	})
}

func (b *builder) loadNow(env, name string, via *finding.Link, depth int) {
	if b.loaded[[2]string{env, name}] {
		return
	}
	if b.Unsure && value.IsPattern(name) {
		b.LoseSLS(tree.Env{Name: env}, name, via)
		return
	}
	stored := b.FindSLS(tree.Env{Name: env}, name)
	switch {
	case stored == nil:
		b.LoseMissing(tree.Env{Name: env}, name, via.Pos(), via.From)
	case depth > value.MaxDepth:
		b.Lose(via.From, finding.Fatal(diag.Limit, via.Pos(), "includes nest deeper than the limit of %d", value.MaxDepth))
	default:
		b.loaded[[2]string{env, name}] = true
		if doc := b.Document(render.Request{Env: tree.Env{Name: env}, File: stored, SLS: name}, via); doc != nil {
			b.add(env, name, stored, doc, via, depth)
		}
	}
}

// add takes in a file's states before those that it includes, and numbers them after.
func (b *builder) add(env, name string, stored *tree.File, doc *render.Document, via *finding.Link, depth int) {
	s := parsed(doc, name, env)
	isFatal := func(f *finding.Finding) bool { return f.Fatal }
	b.Findings.Add(via, s.findings...)
	b.Partial = b.Partial || s.open || slices.ContainsFunc(s.findings, isFatal)
	for _, v := range s.byVersion {
		b.Findings.Add(doc.Via(via, v.in), v.findings...)
	}
	// A mistake that some version avoids has cost no state.
	b.Partial = b.Partial || (s.byVersion != nil && !slices.ContainsFunc(s.byVersion, func(v versionFindings) bool { return !slices.ContainsFunc(v.findings, isFatal) }))
	file := &loadedFile{name, via, b.current}
	states := b.declare(s, file)
	for _, d := range s.extends {
		b.extensions = append(b.extensions, extension{d, via})
	}
	b.excludes, b.anyExclude = append(b.excludes, s.excludes...), b.anyExclude || s.exclude
	for _, inc := range s.includes {
		b.current = file
		b.include(inc, env, stored, file, depth)
	}
	b.current = file.includer
	for i := 0; i < len(states) && b.Settings().AutoOrder; i++ {
		for _, m := range states[i].modules {
			if m.autoOrder == 0 && !strings.HasPrefix(m.name, "_") && !m.has("order") {
				m.autoOrder = b.nextOrder
				b.nextOrder++
			}
		}
	}
}

func (b *builder) declare(s *sls, file *loadedFile) []state {
	count := 0
	for _, d := range s.states {
		count += len(d.modules)
	}
	states, instances, pointers := make([]state, len(s.states)), make([]instance, 0, count), make([]*instance, 0, count)
	var byBody map[*body]*instance
	if s.aliased {
		byBody = map[*body]*instance{}
	}
	for i, d := range s.states {
		first := len(pointers)
		for _, m := range d.modules {
			shared := byBody[m.body]
			if shared == nil || shared.name != m.name {
				instances = append(instances, instance{module: m})
				if shared = &instances[len(instances)-1]; s.aliased {
					byBody[m.body] = shared
				}
			}
			pointers = append(pointers, shared)
		}
		states[i] = state{declaration: d, modules: slices.Clip(pointers[first:]), file: file}
		if d.varies {
			states[i].file = &loadedFile{file.name, &finding.Link{From: file.via, Versions: s.versions, In: d.in}, file.includer}
		}
		b.enter(&states[i])
	}
	return states
}

func (b *builder) enter(s *state) {
	earlier := b.byID[s.id]
	switch {
	case b.Unsure && value.IsPattern(s.id):
	case earlier == nil:
		b.byID[s.id] = s
	case !b.Unsure:
		b.conflict(earlier, s)
		return
	case earlier.in != 0 && earlier.file.name == s.file.name && earlier.env == s.env:
	// These are forms of one ID, or the file's render has reported them.
	default:
		if !earlier.fleeting {
			b.conflict(earlier, s)
		}
		if earlier.isPossible() && !s.isPossible() {
			b.byID[s.id] = s
		}
	}
	b.states = append(b.states, s)
}
func (b *builder) conflict(first, second *state) {
	f := finding.Fatal(diag.DuplicateID, second.at.Pos(), "the ID '%s' is declared in both %s:%s and %s:%s", second.id, first.env, first.sls, second.env, second.sls).
		WithHint("IDs are global to a minion; rename one and keep its meaning with `- name:`, or use extend").Also(first.at.Pos(), "first declared here").In(second.id)
	switch {
	case first.sls == second.sls:
		f.Hint = "the minion gets this SLS from two saltenvs; match it in one only, or if the minion sets saltenv, tell saltern: `saltern minion pin MINION`, or the grain `opts: {saltenv: base}` in an inventory file"
	case first.at.Pos().Same(second.at.Pos()):
		f.Hint = "this line is output for both; make the ID depend on an argument, or name the SLS in one spelling"
		if file := b.FindSLS(tree.Env{Name: first.env}, first.file.name); file != nil && file == b.FindSLS(tree.Env{Name: second.env}, second.file.name) {
			f.Hint = "these are two names for one file, which Salt loads once for each; write '" + tree.SLSName(file.Path) + "' everywhere"
		}
		for _, file := range []*loadedFile{second.file, first.file} {
			if file.via != nil {
				f.Also(file.via.At.Pos(), "loaded as '"+file.name+"' here")
			}
		}
	}
	b.Findings.Add(second.file.via, f)
}

func (b *builder) include(inc include, env string, stored *tree.File, file *loadedFile, depth int) {
	link := &finding.Link{At: inc.at, Label: "include", From: file.via, Branch: inc.branch, Included: true}
	if b.Unsure && (value.IsPattern(inc.env) || strings.HasPrefix(inc.name, value.Placeholder)) {
		b.LoseUnknown()
		return
	}
	from := tree.Env{Name: env}
	if inc.env != "" {
		from.Name = inc.env
	}
	if !b.HasEnv(from) {
		b.Lose(file.via, render.MissingEnv(from, inc.at.Pos()))
		return
	}
	name, ok := b.absolute(inc, from, stored, file)
	if !ok {
		b.Lose(file.via, finding.Fatal(diag.SLSMissing, inc.at.Pos(), "the relative include '%s' climbs out of the tree from '%s'", inc.name, file.name).
			WithHint("one dot is this file's folder, and each further dot is one folder up"))
		return
	}
	if !slices.Contains(b.envs, from.Name) && !value.IsPattern(name) && b.MatchSLS(from, name) == nil {
		b.LoseMissing(from, name, inc.at.Pos(), file.via)
		return
	}
	// Salt expands a glob in the includer's saltenv, even to load from another.
	for _, target := range b.ExpandSLS(tree.Env{Name: env}, name) {
		b.load(from.Name, target, link, depth+1)
	}
}

// absolute resolves a relative include. Salt counts only the dots in the includer's
// name, so from a name with slashes it looks too high. Where that finds nothing, we look where the author meant.
func (b *builder) absolute(inc include, from tree.Env, stored *tree.File, file *loadedFile) (string, bool) {
	rest := strings.TrimLeft(inc.name, ".")
	if rest == inc.name {
		return rest, true
	}
	resolve := func(includer string) (string, bool) {
		if strings.HasSuffix(stored.Path, "/init.sls") {
			includer += ".init"
		}
		for range len(inc.name) - len(rest) {
			if includer == "" {
				return "", false
			}
			includer = includer[:max(strings.LastIndexByte(includer, '.'), 0)]
		}
		return strings.TrimPrefix(includer+"."+rest, "."), true
	}
	name, ok := resolve(file.name)
	if !strings.Contains(file.name, "/") {
		return name, ok
	}
	dotted := strings.ReplaceAll(file.name, "/", ".")
	meant, meantOK := resolve(dotted)
	if value.IsPattern(name) {
		return meant, meantOK
	}
	found := ok && b.FindSLS(from, b.ExpandSLS(from, name)[0]) != nil
	if found && strings.ReplaceAll(name, "/", ".") == meant {
		return name, true
	}
	f := finding.New(diag.SLSSlashName, file.via.At.Pos(), "'%s' is named with slashes, so Salt resolves its include '%s' from the wrong folder", file.name, inc.name).
		WithHint("write '"+dotted+"'").Also(inc.at.Pos(), "the relative include")
	if found {
		f.Message += ", and loads '" + name + "'"
	} else {
		f.Message += " and fails; saltern loads '" + meant + "'"
		name, ok = meant, meantOK
	}
	b.Findings.Add(file.via.From, f)
	return name, ok
}
