package pipeline

import (
	"cmp"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// ReviewPage is a verdict on a pull request or a pushed branch. It has a Diff or a Report, unless it is pending or too large.
type ReviewPage struct {
	ReviewSummary
	Diff   *plan.Diff   `json:"diff,omitempty"`
	Report *diag.Report `json:"report,omitempty"`
	// Text is the same as plain text, which may be cut short.
	Text string `json:"-"`
}

// ReviewSummary says what a review is of, and how it stands.
type ReviewSummary struct {
	// ID is that of its link.
	ID       string `json:"-"`
	Forge    string `json:"forge"`
	Pull     int64  `json:"pull,omitempty"`
	Branch   string `json:"branch,omitempty"`
	Target   string `json:"target"`
	Commit   string `json:"commit"`
	Headline string `json:"headline"`
}

// BeingChecked is the headline of a review that is owed its verdict.
const BeingChecked = "being checked"

// pagePrefix is that of a review's page, which is stored gzipped beside its text.
const pagePrefix = "page/"

func (r *reviews) summaryOf(v *review) ReviewSummary {
	return ReviewSummary{r.idOf("link", v), v.Forge, v.Pull, v.Branch, v.Target, v.Commit, v.Headline}
}

func (r *reviews) pageRecord(v *review) store.Change {
	page := ReviewPage{ReviewSummary: r.summaryOf(v), Diff: v.diff, Report: v.report}
	packed := records.Gzip(records.Put("", page).Value)
	if len(packed) > maxReport/4 && (v.diff != nil || v.report != nil) {
		plain := *v
		plain.diff, plain.report = nil, nil
		return r.pageRecord(&plain)
	}
	return store.Change{Key: pagePrefix + page.ID, Value: packed}
}

// ReviewPage returns what a status links to.
func (p *Pipeline) ReviewPage(id string) (page ReviewPage, err error) {
	if page.Text, err = p.Review(id); err != nil {
		return page, err
	}
	// Without the rest, the text alone is shown.
	_ = records.GetGzipped(p.durable, pagePrefix+id, &page)
	page.ID = id
	return page, nil
}

// PullRequests lists the open ones, newest first.
func (p *Pipeline) PullRequests() (open []ReviewSummary) {
	p.reviews.mu.Lock()
	defer p.reviews.mu.Unlock()
	for _, v := range p.reviews.byKey {
		if v.Pull != 0 && v.Closed.IsZero() {
			open = append(open, p.reviews.summaryOf(v))
		}
	}
	slices.SortFunc(open, func(a, b ReviewSummary) int {
		return cmp.Or(cmp.Compare(b.Pull, a.Pull), cmp.Compare(a.Forge, b.Forge))
	})
	return open
}

// HasForges reports whether pull requests are watched at all.
func (p *Pipeline) HasForges() bool { return len(p.config.Forges) > 0 }
