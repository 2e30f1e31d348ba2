package fetch

import (
	"fmt"
	"slices"

	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
)

// forcePushes makes an audit event for each commit of a saltenv's head that the next head's history has dropped.
func (f *Fetcher) forcePushes(c *Catalog, e *records.Env, next *releases.Release) (events []records.Event, err error) {
	if e == nil || e.Head == "" {
		return nil, nil
	}
	head, err := f.Releases.Release(e.Head)
	if err != nil {
		return nil, err
	}
	// The saltenvs that it reads have events of their own.
	own := &records.Env{Name: e.Name}
	before, err := f.Releases.Commits(head, own)
	if err != nil {
		return nil, err
	}
	after, err := f.Releases.Commits(next, own)
	if err != nil {
		return nil, err
	}
	for _, old := range before {
		view := c.View(gitfs.Remote{URL: old.Repository})
		now := slices.DeleteFunc(slices.Clone(after), func(commit releases.Commit) bool { return commit.Repository != old.Repository })
		if view != nil && len(now) > 0 && !slices.ContainsFunc(now, func(commit releases.Commit) bool { return view.Descends(commit.ID, old.ID) }) {
			detail := fmt.Sprintf("%.12s takes the place of %.12s, which is not in its history, in %s", now[0].ID, old.ID, old.Repository)
			events = append(events, records.Event{By: records.Automatic, Action: "force-push", Subject: e.Name, Detail: detail})
		}
	}
	return events, nil
}
