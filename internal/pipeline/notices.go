package pipeline

import (
	"context"
	"net/url"
	"time"

	"github.com/saltern/saltern/internal/notify"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/saltenvs"
	"github.com/saltern/saltern/store"
)

func (p *Pipeline) startNotices() {
	for _, hook := range p.config.Notify {
		p.follow(nil, func(ctx context.Context) (never time.Time) {
			p.notices.Deliver(ctx, hook, func(err error) { p.saltenvs.NoteFailure(ctx, "notification to "+hook.Name, err) })
			return never
		})
	}
}

// announce returns the records that tell the hooks of a change of the saltenvs. They are written with it, so neither is there without the other.
func (p *Pipeline) announce(edit *saltenvs.Edit) (changes []store.Change) {
	for _, event := range edit.Events {
		e := edit.Envs[event.Subject]
		if e == nil || len(p.config.Notify) == 0 {
			continue
		}
		if notice := noticeOf(event, e); notice.Kind != "" {
			notice.URL = p.pageOf(notice)
			changes = append(changes, p.notices.Records(notice, e.Name == p.usual || p.inventory.Assigned()[e.Name] > 0)...)
		}
	}
	return changes
}

// noticeOf has no kind for an event that nobody is told of.
func noticeOf(event records.Event, e *records.Env) notify.Event {
	n := notify.Event{Saltenv: e.Name, By: event.By, Why: event.Why, Release: e.Served, Commit: e.ServedCommit}
	ofRollout := func(kind, also string) {
		n.Kind, n.Also, n.Release, n.Commit, n.Detail = kind, also, e.Rollout.Release, e.Rollout.Commit, event.Detail
	}
	switch event.Action {
	case "hold":
		// A head that was served has just been rolled back, which is told on its own.
		if e.Hold.Reason != records.HeldInQueue && (e.Freeze == nil || !e.HasServed(e.Head)) {
			n.Kind, n.Release, n.Commit, n.Detail = notify.Hold, e.Head, e.HeadCommit, event.Detail
		}
	case "rollback":
		n.Kind = notify.Rollback
	case gate.RolloutHalt:
		ofRollout(notify.RolloutHalt, "")
	case gate.RolloutRollback:
		ofRollout(notify.RolloutHalt, notify.Rollback)
	case gate.RolloutWait:
		ofRollout(notify.RolloutWait, "")
	case gate.RolloutAbort, gate.RolloutReplace:
		ofRollout(notify.RolloutEnd, "")
	case "promote", "force":
		if r := e.Rollout; r != nil && len(r.Stages) > 0 && r.Release == e.Served && r.Ended.Equal(e.History[0].At) {
			n.Kind, n.Also, n.Detail = notify.RolloutEnd, notify.Promotion, "the release is served to all"
		} else {
			n.Kind = notify.Promotion
		}
	}
	return n
}

func (p *Pipeline) pageOf(n notify.Event) string {
	switch {
	case p.config.PublicURL == "":
		return ""
	case n.Kind == notify.RolloutHalt || n.Kind == notify.RolloutWait || n.Kind == notify.RolloutEnd:
		return p.config.PublicURL + "/ui/rollout?saltenv=" + url.QueryEscape(n.Saltenv)
	}
	return p.config.PublicURL + "/ui/"
}

// announceFetch tells of the first failure in a row.
func (p *Pipeline) announceFetch(ctx context.Context, failure error) {
	if failure == nil || ctx.Err() != nil || p.saltenvs.Now().Failures["fetch"] != nil {
		return
	}
	n := notify.Event{Kind: notify.FetchFailure, By: records.Automatic, Detail: failure.Error()}
	n.URL = p.pageOf(n)
	if err := p.journal.CommitAsHolder(records.Unguarded, p.notices.Records(n, true)); err != nil {
		p.log.Warn("nobody is told of the failing fetch", "cause", err)
	}
}
