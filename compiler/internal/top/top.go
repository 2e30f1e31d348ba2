package top

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Top is the merged top of one layer for one minion.
type Top struct {
	// Targets lists each saltenv's targets together, in the order in which they apply.
	Targets []*Target
}

// loaded is the top files of one saltenv: its own, then those that it includes.
type loaded struct {
	env   string
	files []*file
}

// Load renders and merges a layer's top files. only, if not "", is the one saltenv to use.
func Load(job *render.Job, layer tree.Layer, only string) Top {
	var all []loaded
	for _, env := range sources(job, layer, only) {
		all = append(all, loaded{env, loadEnv(job, tree.Env{Name: env, Layer: layer})})
	}
	m := merger{job: job}
	switch strategy := job.Settings().TopStrategy; {
	case layer != tree.States:
		m.each(all, func(string, string) bool { return true })
	case strategy == "merge_all":
		m.combine = true
		m.each(all, func(string, string) bool { return true })
	case strategy == "same":
		m.same(all)
	default:
		m.baseFirst(all)
	}
	var top Top
	for _, s := range m.sections {
		if layer != tree.States {
			s.targets = slices.Clone(s.targets)
			slices.SortStableFunc(s.targets, func(a, b *Target) int { return a.order - b.order })
		}
		for _, t := range s.targets {
			for _, f := range t.findings {
				if only == "" || s.env == only || f.Code == diag.TopStructure {
					job.Findings.Add(nil, f)
				}
			}
		}
		if only == "" || s.env == only {
			top.Targets = append(top.Targets, s.targets...)
		}
	}
	return top
}

// sources lists the saltenvs whose top files are read.
func sources(job *render.Job, layer tree.Layer, only string) []string {
	options := job.Settings()
	switch {
	case only != "":
		return []string{only}
	case layer != tree.States && options.PillarStrategy == "none":
		return []string{job.Saltenv()}
	case layer == tree.States && options.TopSaltenv != "":
		return []string{options.TopSaltenv}
	}
	names := job.Door().Layers[layer].List()
	switch {
	case layer == tree.States && options.EnvOrder != nil:
		return slices.DeleteFunc(slices.Clone(options.EnvOrder), func(env string) bool { return !slices.Contains(names, env) })
	case len(names) > 0 && names[0] == "base":
		return names
	}
	return append([]string{"base"}, slices.DeleteFunc(slices.Clone(names), func(env string) bool { return env == "base" })...)
}

func loadEnv(job *render.Job, env tree.Env) []*file {
	read := func(stored *tree.File, via *finding.Link) []*file {
		doc := job.Document(render.Request{Kind: render.Top, Env: env, File: stored}, via)
		if doc == nil {
			return nil
		}
		f := render.Derived(doc, func() *file {
			if doc.Versions() != nil {
				return parseVersions(doc, env.Layer, job.Settings().Nodegroups)
			}
			return parse(doc, env.Layer, job.Settings().Nodegroups)
		})
		if f.open {
			job.LoseUnknown()
		}
		job.Findings.Add(via, f.findings...)
		return []*file{f}
	}
	stored := job.Door().File(env, job.Settings().StateTop)
	if stored == nil {
		return nil
	}
	files := read(stored, nil)
	if files == nil {
		return nil
	}
	var done []string
	for _, include := range files[0].includes {
		names := []string{include.SLS}
		if env.Layer == tree.States {
			names = job.ExpandSLS(env, include.SLS)
		}
		for _, name := range names {
			if slices.Contains(done, name) {
				continue
			}
			done = append(done, name)
			if stored := job.FindSLS(env, name); stored != nil && (env.Layer != tree.States || job.MatchSLS(env, name) != nil) {
				files = append(files, read(stored, include.Link)...)
			} else {
				job.Findings.Add(nil, finding.New(diag.Ignored, include.Link.At.Pos(), "Salt skips the top include '%s', which names no SLS", name).
					WithHint("write an SLS name, with dots and without .sls"))
			}
		}
	}
	return files
}

type merger struct {
	job      *render.Job
	sections []section
	// combine joins the entries of a repeated target, which otherwise replaces the earlier one.
	combine bool
}

func (m *merger) find(env string) int {
	return slices.IndexFunc(m.sections, func(s section) bool { return s.env == env })
}

func (m *merger) each(all []loaded, wanted func(fileEnv, sectionEnv string) bool) {
	for _, l := range all {
		for _, f := range l.files {
			for _, s := range f.sections {
				if wanted(l.env, s.env) {
					m.add(s)
				}
			}
		}
	}
}

// baseFirst takes all of base's sections, and from each other saltenv its own section if base has none.
func (m *merger) baseFirst(all []loaded) {
	m.each(all, func(fileEnv, _ string) bool { return fileEnv == "base" })
	m.each(all, func(fileEnv, env string) bool { return fileEnv != "base" && fileEnv == env && m.find(env) < 0 })
}

// same takes each saltenv's section from its own top file, or from default_top's if it has none.
func (m *merger) same(all []loaded) {
	fallback := slices.IndexFunc(all, func(l loaded) bool { return l.env == m.job.Settings().DefaultTop })
	for _, l := range all {
		if fallback >= 0 && !slices.ContainsFunc(l.files, func(f *file) bool { return len(f.sections) > 0 }) {
			l.files = all[fallback].files
		}
		m.each([]loaded{l}, func(fileEnv, env string) bool { return fileEnv == env })
	}
}

func (m *merger) add(s section) {
	m.job.Findings.Add(nil, s.findings...)
	i := m.find(s.env)
	if i < 0 {
		if len(s.targets) > 0 {
			m.sections = append(m.sections, s)
		}
		return
	}
	targets := slices.Clone(m.sections[i].targets)
	positions := value.NewDict(len(targets))
	for j, t := range targets {
		positions.Set(t.expression, j)
	}
	for _, t := range s.targets {
		switch j, repeated := positions.Get(t.expression); {
		case !repeated || t.unknown || t.At.Pos().Branch != 0:
			targets = append(targets, t)
		case m.combine:
			targets[j.(int)] = combined(targets[j.(int)], t)
		default:
			targets[j.(int)] = t
		}
	}
	m.sections[i].targets = targets
}

func combined(first, second *Target) *Target {
	both := *second
	if !second.namesMatcher {
		both.matcher, both.namesMatcher, both.findings = first.matcher, first.namesMatcher, first.findings
	}
	both.Entries = slices.Concat(first.Entries, second.Entries)
	return &both
}

// Match is the entries of one saltenv that apply to a minion.
type Match struct {
	Env     string
	Entries []Entry
}

// Match returns what the top gives a minion, by saltenv.
func (top Top) Match(job *render.Job, minion *match.Minion) []Match {
	var matches []Match
	position := func(env string) int {
		i := slices.IndexFunc(matches, func(m Match) bool { return m.Env == env })
		if i < 0 {
			i, matches = len(matches), append(matches, Match{Env: env})
		}
		return i
	}
	for _, t := range top.Targets {
		selected, known := t.selects(job, minion)
		if known && !selected {
			continue
		}
		var maybe *finding.Link
		if !known {
			job.Incomplete, maybe = true, &finding.Link{Branch: source.BranchAt(t.At.Pos(), 0)}
		}
		job.Findings.Add(maybe, t.ifMatched...)
		own := position(t.Env.Name)
		for _, e := range t.Entries {
			if !known {
				e.Link = &finding.Link{At: e.Link.At, Label: e.Link.Label, Branch: maybe.Branch}
			}
			i := own
			if e.Env != "" {
				if !job.HasEnv(tree.Env{Name: e.Env}) {
					continue
				}
				i = position(e.Env)
			}
			matches[i].Entries = append(matches[i].Entries, e)
		}
	}
	return matches
}

func (t *Target) selects(job *render.Job, minion *match.Minion) (selected, known bool) {
	if known = !t.unknown; !known || !slices.Contains(match.Matchers, t.matcher) {
		return false, known
	}
	if raised := value.Catch(func() { selected, known = minion.Decide(t.matcher, t.expression, ":") }); raised != nil {
		job.TimedOut = job.TimedOut || raised.IsTimeout()
		job.Findings.Add(nil, finding.Fatal(diag.TopTarget, t.At.Pos(), "matching the target %s fails: %s", value.Repr(t.expression), raised.Message))
	}
	return selected, known
}

// Check reports what is wrong with a target whether or not any minion matches it.
func (t *Target) Check(job *render.Job) {
	job.Findings.Add(nil, t.ifMatched...)
	for _, e := range t.Entries {
		env := t.Env
		if e.Env != "" {
			env.Name = e.Env
		}
		switch _, _, line := e.Link.At.Pos().Place(); {
		case !strings.Contains(line, e.SLS):
			// A computed name need only make sense for the minions that the target matches.
		case !job.HasEnv(env) && e.Env != "":
			job.Findings.Add(nil, finding.New(diag.Ignored, e.Link.At.Pos(), "Salt ignores this entry, since '%s' is neither an option nor a saltenv", e.Env).
				WithHint("to choose a matcher, write `- match: ...`"))
		case !job.HasEnv(env):
			job.Findings.Add(nil, render.MissingEnv(env, e.Link.At.Pos()))
		case !t.IgnoreMissing:
			for _, name := range job.ExpandSLS(env, e.SLS) {
				if job.FindSLS(env, name) == nil {
					job.Findings.Add(nil, job.Missing(env, name, e.Link.At.Pos()))
				}
			}
		}
	}
}
