package releases

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/store"
)

// origins says where a snapshot's files come from. It is a record of its own, so that it has no bearing on the ids of snapshots and releases.
// A snapshot that an earlier version stored may lack it.
type origins struct {
	Commits []Commit `json:"commits"`
	// Runs cuts the snapshot's sorted files into stretches of one origin.
	Runs []run `json:"runs"`
}

type run struct {
	From string `json:"from"`
	// Commit is an index of Commits, or -1 for a folder.
	Commit int `json:"commit"`
}

// Commit is one that gives files to a release.
type Commit struct {
	Repository string    `json:"repository"`
	IsFirst    bool      `json:"is_first,omitempty"`
	ID         string    `json:"id"`
	Subject    string    `json:"subject"`
	Author     string    `json:"author"`
	At         time.Time `json:"at,omitzero"`

	// Saltenvs and Pillarenvs name what it gives files to, in the release that was asked about.
	Saltenvs   []string `json:"-"`
	Pillarenvs []string `json:"-"`
}

func originsRecord(id string, tree *site.Tree, listing *site.Listing) (store.Change, error) {
	var o origins
	from := tree.Origins()
	for _, origin := range from {
		about, err := origin.Describe()
		if err != nil {
			return store.Change{}, UnreadableError{fmt.Errorf("reading commit %.12s: %w", origin.Commit, err)}
		}
		o.Commits = append(o.Commits, Commit{Repository: origin.Repository, IsFirst: origin.IsFirst, ID: origin.Commit, Subject: about.Subject, Author: about.Author, At: about.At})
	}
	for _, f := range slices.SortedFunc(slices.Values(listing.Files), func(a, b site.File) int { return strings.Compare(a.Path, b.Path) }) {
		if i := slices.Index(from, f.Origin); o.Runs == nil || o.Runs[len(o.Runs)-1].Commit != i {
			o.Runs = append(o.Runs, run{f.Path, i})
		}
	}
	return store.Change{Key: records.OriginPrefix + id, Value: records.Gzip(records.Put("", o).Value)}, nil
}

// renewOrigins writes the record of a stored snapshot that lacks it, or whose remotes have been renamed or reordered.
func (l *Library) renewOrigins(id string, tree *site.Tree) error {
	stored, err := l.originsOf(id)
	isSame := func(c Commit, o *site.Origin) bool { return c.Repository == o.Repository && c.IsFirst == o.IsFirst }
	if err != nil || slices.EqualFunc(stored.Commits, tree.Origins(), isSame) {
		return err
	}
	listing, err := tree.List()
	if err != nil {
		return UnreadableError{err}
	}
	record, err := originsRecord(id, tree, listing)
	if err != nil {
		return err
	}
	defer l.origins.Delete(id)
	// A full disk must not fail a fetch that brings nothing new. The next start tries again.
	if err = l.store.Commit(record); errors.Is(err, store.ErrFull) {
		return nil
	}
	return err
}

func (l *Library) originsOf(snapshot string) (*origins, error) {
	if known, ok := l.origins.Load(snapshot); ok {
		return known.(*origins), nil
	}
	o := &origins{}
	switch err := records.GetGzipped(l.store, records.OriginPrefix+snapshot, o); {
	case errors.Is(err, store.ErrNotFound):
		return o, nil
	case err != nil:
		return nil, fmt.Errorf("reading the commits of the snapshot %s: %w", snapshot, err)
	}
	l.origins.Store(snapshot, o)
	return o, nil
}

// of returns the commit that gives a file, or the zero Commit.
func (o *origins) of(path string) Commit {
	if i := sort.Search(len(o.Runs), func(i int) bool { return o.Runs[i].From > path }) - 1; i >= 0 && o.Runs[i].Commit >= 0 {
		return o.Commits[o.Runs[i].Commit]
	}
	return Commit{}
}

// CommitOf returns the commit from which a snapshot has a file. It is zero for a file of a folder.
func (l *Library) CommitOf(snapshot, path string) (Commit, error) {
	o, err := l.originsOf(snapshot)
	if err != nil {
		return Commit{}, err
	}
	return o.of(path), nil
}

// InDiagnostics is the repository as diagnostics name it, which they do not for the first remote.
func (c Commit) InDiagnostics() string {
	if c.IsFirst {
		return ""
	}
	return c.Repository
}

// Commits lists those that a release of e is compiled from, each once: its own saltenv's, those of the saltenvs that it reads, and pillar's.
func (l *Library) Commits(r *Release, e *records.Env) (all []Commit, err error) {
	add := func(snapshot, env string, isPillar bool) {
		o, failure := l.originsOf(snapshot)
		if failure != nil {
			err = failure
			return
		}
		commits := o.Commits
		if commits == nil && !isPillar && env == r.Saltenv && r.Commit != "" {
			commits = []Commit{{ID: r.Commit, IsFirst: true}}
		}
		for _, c := range commits {
			i := slices.IndexFunc(all, func(known Commit) bool { return known.ID == c.ID })
			if i < 0 {
				i, all = len(all), append(all, c)
			}
			envs := &all[i].Saltenvs
			if isPillar {
				envs = &all[i].Pillarenvs
			}
			if !slices.Contains(*envs, env) {
				*envs = append(*envs, env)
			}
		}
	}
	for _, name := range append([]string{r.Saltenv}, e.Reads...) {
		if r.States[name] != "" {
			add(r.States[name], name, false)
		}
	}
	used := r.CompiledFrom(e)
	for _, pillar := range slices.Concat(slices.Concat(r.Pillar, r.ownPillar())...) {
		if slices.Contains(used, pillar.Snapshot) {
			add(pillar.Snapshot, pillar.Name, true)
		}
	}
	return all, err
}
