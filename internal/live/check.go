package live

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/report"
)

// Result is what is known of a view.
type Result struct {
	// Err says why the tree cannot be checked. Nothing else is then set.
	Err  error
	View *View
	// Report is what `saltern check` gives. It is nil until every minion has been checked.
	Report *diag.Report
	// Diagnostics is what to show while typing.
	Diagnostics []Diagnostic
	// Checked counts the minions that have been, of the Affected ones, while there is no Report.
	Checked, Affected int
}

// Progress says how far a result without a report has come.
func (r *Result) Progress() string {
	if r.Checked == 0 {
		return "not checked yet; the check is running"
	}
	return fmt.Sprintf("checked for %d of %s so far", r.Checked, report.Count(r.Affected, "minion"))
}

const (
	// The first answer after a change is for sampleSize minions, and the very first for seedSize.
	sampleSize, seedSize = 8, 32
	// A build for more minions than this waits for a pause in the typing.
	smallBuild, pause = 200, 250 * time.Millisecond
	// A build without a sample says that it is running after this long.
	patience = 100 * time.Millisecond
)

// report runs some work, and publishes its error or its panic.
func (s *Session) report(ctx context.Context, work func() error) {
	defer func() {
		if raised := recover(); raised != nil {
			s.send(ctx, &Result{Err: fmt.Errorf("saltern failed: %v; please report this", raised)})
		}
	}()
	if err := work(); err != nil {
		s.send(ctx, &Result{Err: err})
	}
}

// send publishes a result, unless a later change has cancelled it.
func (s *Session) send(ctx context.Context, r *Result) {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	if ctx.Err() == nil {
		s.publish(r)
	}
}

// adopt makes a build the reference, unless there is a better one. Only a fresh build can be the first, and it reports if it is.
func (s *Session) adopt(r *reference, isFresh bool) (isFirst bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if isFirst = s.reference == nil && isFresh; isFirst || (s.reference != nil && r.supersedes(s.reference)) {
		s.reference, s.view = r, nil
	}
	return isFirst
}

// supersedes prefers a build for all minions, and then the later view. A cancelled build may end before or after the next.
func (r *reference) supersedes(other *reference) bool {
	if (r.only == nil) != (other.only == nil) {
		return r.only == nil
	}
	return r.view.number >= other.view.number
}

// check publishes the results for a view. keepRunning starts work that the next change does not cancel.
func (s *Session) check(ctx context.Context, v *View, keepRunning func(func(context.Context) error)) error {
	s.mu.Lock()
	before := s.reference
	s.mu.Unlock()
	if before == nil {
		return s.start(ctx, v, keepRunning)
	}
	changed := v.changedSince(before.view)
	sample, affected := before.sample(v, changed)
	if before.only != nil {
		affected = len(v.Minions())
	}
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	if len(sample) == 0 || len(sample) == affected {
		defer time.AfterFunc(patience, func() { s.send(waiting, before.partly(v, changed, &diag.Report{}, nil, affected)) }).Stop()
	} else if first, err := v.checkSample(ctx, sample); err != nil {
		return err
	} else {
		s.send(ctx, before.partly(v, changed, first, sample, affected))
	}
	if affected > smallBuild && before.only == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
	all, err := v.checkTree(ctx, before.only, before)
	if stopWaiting(); err != nil {
		return err
	}
	result := all.result(v)
	if before.isCutShort(v, all.report) {
		result.Diagnostics = before.carry(v, changed, slices.Clone(all.shown), func(old *Diagnostic) bool { return isHidden(old, changed) })
	} else {
		s.adopt(all, false)
	}
	s.send(ctx, result)
	return nil
}

// start makes the first build. For a large fleet that is of a few minions, and one for all then runs to its end whatever is typed.
func (s *Session) start(ctx context.Context, v *View, keepRunning func(func(context.Context) error)) error {
	var seed []compiler.Minion
	if len(v.Minions()) > seedSize {
		seed = spread(v.Minions(), seedSize)
	}
	first, err := v.checkTree(ctx, seed, nil)
	if err != nil {
		return err
	}
	isFirst := s.adopt(first, true)
	if s.send(ctx, first.result(v)); isFirst && seed != nil {
		keepRunning(func(ctx context.Context) error {
			all, err := v.checkTree(ctx, nil, nil)
			// After a failure, the next check starts again, and so does not stay a sample for ever.
			if err != nil {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.reference, s.view = nil, nil
				return err
			}
			s.adopt(all, true)
			signal(s.edited)
			return nil
		})
	}
	return nil
}

func (r *reference) result(v *View) *Result {
	if r.only != nil {
		return &Result{View: v, Diagnostics: r.shown, Checked: len(r.only), Affected: len(v.Minions())}
	}
	return &Result{View: v, Diagnostics: r.shown, Report: r.report}
}
