package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
)

// Act says who changes a saltenv, why and when.
type Act struct {
	By, Why string
	At      time.Time
}

// Now is an act of this moment.
func Now(by, why string) Act { return Act{by, why, time.Now().UTC()} }

// maxHistory bounds a record, however fast the pushes come.
const maxHistory = 500

// Serve moves the served pointer, and returns the audit event for that.
func (a Act) Serve(e *records.Env, to records.Pointer, action string) records.Event {
	e.Served, e.ServedCommit, e.Removed, e.Approved = to.Release, to.Commit, time.Time{}, ""
	a.endRollout(e)
	if Release(e); to.Release == "" {
		e.Removed, action = a.At, "remove"
	}
	e.History = slices.Concat([]records.Promotion{{Release: to.Release, Commit: to.Commit, Action: action, By: a.By, Why: a.Why, At: a.At}}, e.History)
	e.History = e.History[:min(len(e.History), maxHistory)]
	return records.Event{By: a.By, Action: action, Subject: e.Name, Detail: strings.TrimSpace(fmt.Sprintf("%s %.12s", to.Release, to.Commit)), Why: a.Why}
}

// Release ends a saltenv's hold.
func Release(e *records.Env) { e.Hold, e.Harmed, e.HeldIdle = nil, nil, false }

// Names reports whether a prefix is that of a release or of its commit.
func Names(prefix string, to records.Pointer) bool {
	return len(prefix) >= 4 && (strings.HasPrefix(to.Release, prefix) || strings.HasPrefix(to.Commit, prefix))
}

func isPinned(e *records.Env) bool { return e.Freeze != nil && e.Freeze.Pinned }

// Promote serves the heads of a group, whose first saltenv is the one asked for. expected may name its head.
// Without force, the gate must have had no objection, and a staged group is only approved for its rollout.
func (a Act) Promote(group []*records.Env, expected string, force, staged bool) (events []records.Event, err error) {
	switch own := group[0]; {
	case expected != "" && !Names(expected, own.HeadPointer()):
		return nil, refusal.Conflict.Errorf("the head of %s is %s, not %.40s", own.Name, own.Head, expected)
	case own.Head == own.Served:
		return nil, refusal.Conflict.Errorf("the head of %s is served already", own.Name)
	}
	for _, e := range group {
		action := "force"
		switch hold := e.Hold; {
		case e.Head == e.Served:
			continue
		case force:
		case hold == nil && e.Rollout.IsUnderWay() && e.Rollout.Release == e.Head:
			return nil, refusal.Conflict.Errorf("the head of %s is being rolled out; advance the rollout, or promote by force", e.Name)
		case hold == nil:
			return nil, refusal.Conflict.Errorf("the head of %s is still being checked; wait, or promote by force", e.Name)
		case hold.Reason == records.HeldForOperator || hold.Reason == records.HeldWithGroup || (hold.Reason == records.HeldFrozen && isPinned(e) && e.Judged == e.Moves):
			action = "promote"
		default:
			return nil, refusal.Conflict.Errorf("%s is held, and only force promotes it: %s", e.Name, hold.Detail)
		}
		if e.Pin = nil; isPinned(e) {
			e.Freeze = nil
		}
		if staged && !force {
			e.Approved, events = e.Head, append(events, a.event("approve", e, fmt.Sprintf("%s %.12s", e.Head, e.HeadCommit)))
			judgeAgain(e)
		} else {
			e.Judged, events = e.Moves, append(events, a.Serve(e, e.HeadPointer(), action))
		}
	}
	return events, nil
}

// RollbackTarget finds the release that a prefix names, or else the one first served before the present one.
// It is the served one if the prefix names where the last rollback went.
func RollbackTarget(e *records.Env, prefix string) (string, error) {
	history := e.History
	if served := (records.Pointer{Release: e.Served, Commit: e.ServedCommit}); len(history) > 0 && history[0].Action == "rollback" && Names(prefix, served) {
		return e.Served, nil
	}
	if i := slices.IndexFunc(history, func(p records.Promotion) bool { return p.Release == e.Served && p.Action != "rollback" }); prefix == "" && i >= 0 {
		history = history[i:]
	}
	for _, entry := range history {
		if entry.Release != e.Served && entry.Release != "" && (prefix == "" || Names(prefix, records.Pointer{Release: entry.Release, Commit: entry.Commit})) {
			return entry.Release, nil
		}
	}
	if prefix == "" {
		return "", refusal.Conflict.Errorf("%s has no earlier release that is still kept", e.Name)
	}
	return "", refusal.NotFound.Errorf("%.40q is not among the earlier releases of %s", prefix, e.Name)
}

// Rollback serves an earlier release and pins it.
func (a Act) Rollback(e *records.Env, to records.Pointer) records.Event {
	defer a.Pin(e)
	return a.Serve(e, to, "rollback")
}

// Pin keeps what a saltenv serves until a person promotes or unfreezes it. It outlasts a freeze.
func (a Act) Pin(e *records.Env) {
	pin := &records.Freeze{Pinned: true, By: a.By, Why: a.Why, At: a.At}
	if e.Freeze == nil || isPinned(e) {
		e.Freeze = pin
	} else {
		e.Pin = pin
	}
	// Until the head has been compared with this release, only force promotes it.
	if e.Head != e.Served {
		e.Hold, e.Moves = frozenHold(e.Freeze), e.Moves+1
	}
}

// Freeze keeps a saltenv, and so its group, from being promoted.
func (a Act) Freeze(e *records.Env) records.Event {
	if isPinned(e) {
		e.Pin = e.Freeze
	}
	e.Freeze = &records.Freeze{By: a.By, Why: a.Why, At: a.At}
	if e.Hold != nil && (e.Hold.Reason == records.HeldForOperator || e.Hold.Reason == records.HeldFrozen) {
		e.Hold = frozenHold(e.Freeze)
	}
	return records.Event{By: a.By, Action: "freeze", Subject: e.Name, Why: a.Why}
}

// Unfreeze lifts the freeze of a group's first saltenv. If that is a pin, it lifts the group's. The heads are then judged again.
func (a Act) Unfreeze(group []*records.Env) (events []records.Event, err error) {
	own := group[0]
	if own.Freeze == nil {
		return nil, refusal.Conflict.Errorf("%s is not frozen", own.Name)
	}
	leavesPin := own.Pin != nil
	for _, e := range group {
		if e != own && (leavesPin || !isPinned(e)) {
			continue
		}
		e.Freeze, e.Pin = e.Pin, nil
		judgeAgain(e)
		events = append(events, records.Event{By: a.By, Action: "unfreeze", Subject: e.Name, Why: a.Why})
	}
	return events, nil
}
