package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

// release is one with its commits. Those in Shown tell it from the release that it is set against, and the others are folded.
type release struct {
	Saltenv, ID   string
	Shown, Folded []commit
}

type commit struct {
	api.Commit
	// Gives says what the commit is of, such as "pillar". It is "" for the saltenv's own states.
	Gives string
	IsNew bool
}

// With more commits than this, as on a site of many formulas, only the first and the new ones are shown at once.
const maxShownCommits = 4

// release describes one beside an earlier one, which may be "". It has no commits if it is no longer kept, or is made of folders.
func (s *site) release(saltenv, id, earlier string) release {
	r := release{Saltenv: saltenv, ID: id}
	if id == "" {
		return r
	}
	commits, _ := s.Commits(id) // the release's id is shown in their place
	var fresh []api.Commit
	if earlier != "" {
		if old, err := s.Commits(earlier); err == nil {
			fresh = pipeline.NewCommits(commits, old)
		}
	}
	for i, c := range commits {
		own := commit{c, gives(c, commits[0], saltenv), slices.ContainsFunc(fresh, func(other api.Commit) bool { return other.ID == c.ID })}
		if len(commits) <= maxShownCommits || i == 0 || (own.IsNew && len(r.Shown) < maxShownCommits) {
			r.Shown = append(r.Shown, own)
		} else {
			r.Folded = append(r.Folded, own)
		}
	}
	return r
}

func gives(c, first api.Commit, saltenv string) string {
	var words []string
	if c.Saltenvs == nil {
		words = append(words, "pillar")
	} else if c.Repository != first.Repository {
		words = append(words, repositoryName(c.Repository))
	}
	if c.Saltenvs != nil && !slices.Contains(c.Saltenvs, saltenv) {
		words = append(words, c.Saltenvs[0])
	}
	return strings.Join(words, " ")
}

// repositoryName is the last part of a repository's URL.
func repositoryName(url string) string {
	url = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(url, "/"), ".git"), "/")
	return url[strings.LastIndexAny(url, `/:\`)+1:]
}

// String names the release in one line, with the subject of a commit that it brings.
func (r release) String() string {
	if r.Shown == nil {
		return "release " + short(r.ID)
	}
	var ids []string
	for _, c := range r.Shown {
		ids = append(ids, strings.TrimSpace(shorten(30, c.Gives)+" "+short(c.ID)))
	}
	telling := r.Shown[max(slices.IndexFunc(r.Shown, func(c commit) bool { return c.IsNew }), 0)]
	return strings.TrimSuffix(strings.Join(ids, ", ")+": "+shorten(50, telling.Subject), ": ")
}

// servedBefore is the release that an entry of a history replaced, or "".
func servedBefore(history []api.Promotion, i int) string {
	if i+1 < len(history) {
		return history[i+1].Release
	}
	return ""
}

type choice struct{ Release, Label string }

const maxChoices = 100

// choices lists the releases of the first side's saltenv, and the other saltenvs' heads.
func (s *site) choices(sides [2]api.Manifest) (all []choice) {
	add := func(saltenv, id, earlier, what string) {
		if id != "" && !slices.ContainsFunc(all, func(c choice) bool { return c.Release == id }) {
			all = append(all, choice{id, shorten(60, saltenv) + " (" + what + ") " + s.release(saltenv, id, earlier).String()})
		}
	}
	own, status, _ := s.env(sides[0].Saltenv) // if it is gone, the sides are still added
	history, _ := s.History(sides[0].Saltenv)
	if own.HeadRelease != own.ServedRelease {
		add(own.Name, own.HeadRelease, own.ServedRelease, "head")
	}
	for i, entry := range history[:min(len(history), maxChoices)] {
		what := ago(entry.At)
		if i == 0 {
			what = "served"
		}
		add(sides[0].Saltenv, entry.Release, servedBefore(history, i), what)
	}
	for _, e := range cmp.Or(status, &api.Status{}).Envs {
		if len(all) < 2*maxChoices {
			add(e.Name, e.HeadRelease, "", "head")
		}
	}
	for _, side := range sides {
		add(side.Saltenv, side.Release, "", "chosen")
	}
	return all
}
