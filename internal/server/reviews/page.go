package reviews

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// Page is a verdict on a pull request or a pushed branch. It has a Diff or a Report, unless it is pending or too large.
type Page struct {
	Summary
	Diff   *plan.Diff   `json:"diff,omitempty"`
	Report *diag.Report `json:"report,omitempty"`
	// Text is the same as plain text, which may be cut short.
	Text string `json:"-"`
}

// Summary says what a review is of, and how it stands.
type Summary struct {
	// ID is that of its link.
	ID       string `json:"-"`
	Forge    string `json:"forge"`
	Pull     int64  `json:"pull,omitempty"`
	Branch   string `json:"branch,omitempty"`
	Target   string `json:"target"`
	Commit   string `json:"commit"`
	Headline string `json:"headline"`
	// State is that of its own verdict: pending, success, neutral, failure or cancelled.
	State forge.State `json:"state,omitempty"`
	// Title and URL are a pull request's on the forge.
	Title string `json:"title,omitempty"`
	URL   string `json:"url,omitempty"`
}

// BeingChecked is the headline of a review that is owed its verdict.
const BeingChecked = "being checked"

// pagePrefix is that of a review's page, which is stored gzipped beside its text.
const pagePrefix = "page/"

func (r *Reviews) summaryOf(v *review) Summary {
	return Summary{r.idOf("link", v), v.Forge, v.Pull, v.Branch, v.Target, v.Commit, v.Headline, v.state(), v.Title, v.URL}
}

func (r *Reviews) pageRecord(v *review) store.Change {
	page := Page{Summary: r.summaryOf(v), Diff: v.diff, Report: v.report}
	packed := records.Gzip(records.Put("", page).Value)
	if len(packed) > maxReport/4 && (v.diff != nil || v.report != nil) {
		plain := *v
		plain.diff, plain.report = nil, nil
		return r.pageRecord(&plain)
	}
	return store.Change{Key: pagePrefix + page.ID, Value: packed}
}

// Page returns what a status links to.
func (r *Reviews) Page(id string) (Page, error) {
	page, err := r.storedPage(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	// A title can change without a new verdict.
	if v := r.byKey[(&review{Forge: page.Forge, Pull: page.Pull}).key()]; v != nil {
		page.Title, page.URL = v.Title, v.URL
	}
	return page, err
}

func (r *Reviews) storedPage(id string) (page Page, err error) {
	if page.Text, err = r.Text(id); err != nil {
		return page, err
	}
	// Without the rest, the text alone is shown.
	_ = records.GetGzipped(r.Journal.Store, pagePrefix+id, &page)
	page.ID = id
	return page, nil
}

// PullRequests lists the open ones, newest first.
func (r *Reviews) PullRequests() (open []Summary) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range r.byKey {
		if v.Pull != 0 && !v.InQueue && v.Closed.IsZero() {
			open = append(open, r.summaryOf(v))
		}
	}
	slices.SortFunc(open, func(a, b Summary) int {
		return cmp.Or(cmp.Compare(b.Pull, a.Pull), cmp.Compare(a.Forge, b.Forge))
	})
	return open
}

// Problems picks, from the errors in a server's status, those that keep pull requests from being listed or told their verdicts.
func Problems(errors []string) []string {
	return slices.DeleteFunc(slices.Clone(errors), func(line string) bool {
		return !strings.HasPrefix(line, watchTask) && !strings.HasPrefix(line, postTask)
	})
}
