package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/saltern/saltern/internal/notify"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// Notices is the queue of events for notification hooks. It lives in the store alone, so any replica may add to it.
type Notices struct {
	Journal *records.Journal
	Hooks   []notify.Hook
}

// A hook that is down keeps only this many events, and for this long.
const maxNotices, noticeLifetime = 1000, 24 * time.Hour

// Records returns those that queue an event for each hook that wants it. The caller commits them with the change that they tell of.
func (n *Notices) Records(e notify.Event, hasMinions bool) (changes []store.Change) {
	e.At = time.Now().UTC()
	e.ID = fmt.Sprintf("%020d", n.Journal.Next(e.At))
	for _, hook := range n.Hooks {
		if hook.Wants(&e, hasMinions) {
			changes = append(changes, records.Put(noticesOf(hook)+e.ID, e))
		}
	}
	return changes
}

func noticesOf(hook notify.Hook) string { return records.NoticePrefix + hook.Name + "/" }

// Deliver sends a hook's events in order until there are none, and waits out outages. tell hears how each try ends.
func (n *Notices) Deliver(ctx context.Context, hook notify.Hook, tell func(error)) {
	for failures := 0; ctx.Err() == nil; {
		keys, err := n.Journal.Store.Keys(noticesOf(hook))
		if err == nil && len(keys) == 0 {
			return
		}
		if err == nil {
			err = n.sendOldest(ctx, hook, keys)
		}
		if tell(err); err == nil || errors.Is(err, notify.ErrRejected) {
			failures = 0
			continue
		}
		select {
		case <-time.After(backOff(failures)):
			failures++
		case <-ctx.Done():
		}
	}
}

func backOff(failures int) time.Duration {
	return min(250*time.Millisecond<<min(failures, 10), time.Minute)
}

func (n *Notices) sendOldest(ctx context.Context, hook notify.Hook, keys []string) error {
	drop := func(keys ...string) error {
		return n.Journal.CommitAsHolder(records.Unguarded, records.Deletions(keys))
	}
	found, err := records.Reread[notify.Event](n.Journal.Store, "", keys[:1])
	e := found[keys[0]]
	if err != nil || e == nil {
		return err
	}
	if len(keys) > maxNotices || time.Since(e.At) > noticeLifetime {
		n.Journal.Log.Warn("notifications that could not be sent are dropped", "hook", hook.Name)
		return drop(keys[:max(len(keys)-maxNotices, 1)]...)
	}
	// A replica that has been paused may not know yet that another has taken over.
	if n.Journal.AsHolder != nil {
		err = n.Journal.AsHolder()
	}
	if err == nil {
		err = hook.Send(ctx, e)
	}
	if err != nil && !errors.Is(err, notify.ErrRejected) {
		return err
	}
	if failure := drop(keys[0]); failure != nil {
		return failure
	}
	return err
}

// Sweep drops the events of hooks that are no longer configured.
func (n *Notices) Sweep() error {
	keys, err := n.Journal.Store.Keys(records.NoticePrefix)
	if err != nil {
		return err
	}
	return n.Journal.CommitAsHolder(records.Unguarded, records.Deletions(slices.DeleteFunc(keys, func(key string) bool {
		return slices.ContainsFunc(n.Hooks, func(hook notify.Hook) bool { return strings.HasPrefix(key, noticesOf(hook)) })
	})))
}
