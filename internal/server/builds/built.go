// Package builds holds finished builds, and orders the work on new ones.
package builds

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/server/releases"
)

// Built is a release compiled for one version of the inventory.
type Built struct {
	Release   *releases.Release
	Inventory int
	// Build is nil for an idle saltenv, of which only the report is kept.
	Build  *compiler.Build
	Report func() *diag.Report
	ETags  sync.Map
	At     time.Time
	Took   time.Duration
	Errors int
	// Plans counts the minions by status. Emptied is for a branch that is compiled as base, and lists the minions that it would leave with nothing.
	Plans   map[plan.Status]int
	Emptied []string
	// Change is what the release keeps from being checked, and Worse how else it compares with the one that was served before it.
	Change atomic.Pointer[diag.Change]
	Worse  atomic.Pointer[compiler.Regressions]
}

// IsOf reports whether it is of a release, for this version of the inventory or a later one. b may be nil.
func (b *Built) IsOf(release string, inventory int) bool {
	return b != nil && b.Release.ID == release && b.Inventory >= inventory
}

// BuildOrNil is Build for a b that may be nil.
func (b *Built) BuildOrNil() *compiler.Build {
	if b == nil {
		return nil
	}
	return b.Build
}
