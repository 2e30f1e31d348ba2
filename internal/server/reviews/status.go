package reviews

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/outbox"
	"github.com/saltern/saltern/internal/site"
)

// A forge keeps one status for each commit and context, and several pull requests or branches can have the same commit.
// So a status is not one review's verdict, but the worst of all that are open on its commit. It is posted when that changes.

func (r *review) context() string {
	if r.Pull != 0 {
		return "saltern/pull-request"
	}
	return "saltern/push"
}

// statesByWord tells the state from the headline's first word, for a review that an earlier version stored.
var statesByWord = map[string]forge.State{
	BeingChecked: forge.Pending, "passed": forge.Success, "assumed": forge.Success, "unverified": forge.Neutral,
	"failed": forge.Failure, "held": forge.Failure, "not checked": forge.Cancelled,
}

// state is "" for a branch that has not been pushed since the first start.
func (r *review) state() forge.State {
	word, _, _ := strings.Cut(r.Headline, ":")
	return cmp.Or(r.State, statesByWord[word])
}

var worstFirst = []forge.State{forge.Failure, forge.Pending, forge.Cancelled, forge.Neutral, forge.Success}

// sharing lists the open reviews that share a status with one, worst first. changed, if set, takes the place of the stored one of its key.
func (r *Reviews) sharing(with, changed *review) (found []*review) {
	shares := func(v *review) bool {
		return v.Commit == with.Commit && v.Forge == with.Forge && v.context() == with.context() && v.Closed.IsZero() && v.state() != ""
	}
	for key, v := range r.byKey {
		if shares(v) && (changed == nil || key != changed.key()) {
			found = append(found, v)
		}
	}
	if changed != nil && shares(changed) {
		found = append(found, changed)
	}
	// Anyone can open a fork's pull request with another's commit. For the same target, the verdict on that one holds for both.
	found = slices.DeleteFunc(slices.Clone(found), func(v *review) bool {
		return v.Inputs == refusedFork && slices.ContainsFunc(found, func(other *review) bool { return other.Inputs != refusedFork && other.Target == v.Target })
	})
	rank := func(v *review) int {
		if v.Target == r.Config.UsualSaltenv() {
			return 2 * slices.Index(worstFirst, v.state())
		}
		return 2*slices.Index(worstFirst, v.state()) + 1
	}
	slices.SortFunc(found, func(a, b *review) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Pull, b.Pull), cmp.Compare(a.key(), b.key()))
	})
	return found
}

// statusOf is the status that some reviews share, or nil for none.
func (r *Reviews) statusOf(shared []*review) *forge.Status {
	if len(shared) == 0 {
		return nil
	}
	worst := shared[0]
	s := &forge.Status{Commit: worst.Commit, Context: worst.context(), State: worst.state(), Description: worst.Headline, Link: r.linkTo(worst)}
	if worst.Pull != 0 && len(shared) > 1 && s.State != forge.Pending {
		word, rest, _ := strings.Cut(s.Description, ": ")
		s.Description = fmt.Sprintf("%s for #%d, the worst of %d with this commit: %s", word, worst.Pull, len(shared), rest)
	}
	if l := r.link(worst.Forge); l != nil && l.Kind == "gitlab" {
		var branches []string
		for _, v := range shared {
			branches = append(branches, v.Branch)
		}
		slices.Sort(branches)
		if branches = slices.Compact(branches); len(branches) > 1 {
			s.OtherBranches = branches[1:]
		}
		s.Branch = branches[0]
	}
	return s
}

// statusPosts says what the forge must be told when a review is saved: of its commit, and of the one that it leaves. The caller holds mu.
func (r *Reviews) statusPosts(v *review) (posts []*outbox.Post) {
	old := r.byKey[v.key()]
	if old != nil && old.Commit != v.Commit {
		posts = r.postsForCommit(old, v, "a newer push came")
	}
	return append(posts, r.postsForCommit(v, v, "it was closed first")...)
}

// postsForCommit compares the status of a review's commit before and after a change. why ends a pending status that will get no verdict.
func (r *Reviews) postsForCommit(of, changed *review, why string) (posts []*outbox.Post) {
	shared := r.sharing(of, changed)
	before, after := r.statusOf(r.sharing(of, nil)), r.statusOf(shared)
	if after == nil {
		if before == nil || before.State != forge.Pending {
			return nil
		}
		before.State, before.Description = forge.Cancelled, "not checked: "+why
		return []*outbox.Post{{Status: before}}
	}
	differs, worst := !reflect.DeepEqual(before, after), shared[0]
	hasNewComment := worst == changed && r.byKey[worst.key()] != nil && r.byKey[worst.key()].Comment != worst.Comment
	if l := r.link(worst.Forge); l != nil && l.AppKey != "" && worst.Pull != 0 && after.State != forge.Pending && (differs || hasNewComment) {
		posts = append(posts, &outbox.Post{Check: r.checkOf(worst, *after)})
	}
	if differs {
		posts = append(posts, &outbox.Post{Status: after})
	}
	return posts
}

// checkOf is the check run that goes with a status. Only a GitHub App can add one.
func (r *Reviews) checkOf(v *review, status forge.Status) *forge.Check {
	check, d := &forge.Check{Status: status, Summary: status.Description}, v.diff
	if d == nil && status.State != forge.Cancelled {
		page, _ := r.storedPage(r.idOf("link", v)) // without it, the description has to do
		d = page.Diff
	}
	if d != nil {
		check.Summary, check.Annotations = report.Markdown(d, status.Link, forge.MaxComment), slices.Concat(d.NewErrors, d.NewWarnings)
		// The forge would put another repository's on its own file of that name.
		check.Annotations = slices.DeleteFunc(check.Annotations, func(d diag.Diagnostic) bool { return !site.Holds(r.Config, r.link(v.Forge).Remote, d.Place) })
		check.Annotations = check.Annotations[:min(len(check.Annotations), forge.MaxAnnotations)]
		for i := range check.Annotations {
			check.Annotations[i].Minions = nil
		}
	}
	return check
}

// stillMatters reports whether a post is about an open pull request, or the tip of a branch.
func (r *Reviews) stillMatters(p *outbox.Post) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	status := p.Status
	if p.Check != nil {
		status = &p.Check.Status
	}
	for _, v := range r.byKey {
		isAbout := (status == nil && v.Pull == p.Pull) || (status != nil && v.Commit == status.Commit && v.context() == status.Context)
		if isAbout && v.Forge == p.Forge && v.Closed.IsZero() {
			return true
		}
	}
	return false
}
