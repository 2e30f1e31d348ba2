package pipeline

import (
	"errors"
	"io"
	"log/slog"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// Restored is what a person must look at after a restore.
type Restored struct {
	// Pinned lists the saltenvs that stay as in the backup, since what git has now may have been rolled back since.
	Pinned []string
	// Tokens lists those that work again, even if they were revoked since.
	Tokens []string
}

// Restore makes the durable store from a backup, and pins the saltenvs that have minions.
func Restore(c *config.Config, backup io.Reader) (r Restored, err error) {
	key, err := LoadKey(c, false)
	if err == nil {
		err = store.Restore(StoreDir(c), key, backup)
	}
	if err != nil {
		return r, err
	}
	durable, err := store.Open(StoreDir(c), key)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, durable.Close()) }()
	hasMinions, by := map[string]bool{c.UsualSaltenv(): true}, gate.Now(records.Automatic, "the store was restored from a backup")
	var changes []store.Change
	if err := errors.Join(
		records.Scan(durable, records.TokenPrefix, func(_ string, t *records.Token) error { r.Tokens = append(r.Tokens, t.Name); return nil }),
		records.Scan(durable, records.MinionPrefix, func(_ string, m *records.Minion) error { hasMinions[m.Saltenv] = true; return nil }),
		records.Scan(durable, records.EnvPrefix, func(name string, e *records.Env) error {
			if isPinned := e.Pin != nil || (e.Freeze != nil && e.Freeze.Pinned); hasMinions[name] && e.Served != "" {
				if !isPinned {
					by.Pin(e)
				}
				changes, r.Pinned = append(changes, records.Put(records.EnvPrefix+name, e)), append(r.Pinned, name)
			}
			return nil
		}),
	); err != nil {
		return r, err
	}
	journal := &records.Journal{Store: durable, Log: slog.New(slog.DiscardHandler)}
	return r, journal.Commit(records.EnvsGuard, changes, records.Event{By: records.Automatic, Action: "restore", Subject: "store"})
}
