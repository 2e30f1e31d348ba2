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

// reference is a finished build, from which later ones start.
type reference struct {
	view   *View
	build  *compiler.Build
	report *diag.Report
	// saved is the latest report of a view with nothing unsaved, or else the first.
	saved *diag.Report
	// only lists the minions that it is for, while the first build for all is running.
	only []compiler.Minion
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

func (v *View) build(ctx context.Context, minions []compiler.Minion, wholeTree bool, previous *compiler.Build) (*reference, error) {
	options := v.disk.Options
	options.WholeTree = wholeTree
	b, err := v.disk.compiler.Build(ctx, v.release, minions, options, previous)
	if err != nil {
		return nil, err
	}
	r := &reference{view: v, build: b, report: b.Report()}
	if r.saved = r.report; v.disk.baseline != nil {
		report.DropKnown(r.report, v.disk.baseline)
	}
	return r, nil
}

// adopt makes a build the reference, if the present one is still before.
func (s *Session) adopt(r, before *reference) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reference != before && (r.only != nil || s.reference.only == nil) {
		return false
	}
	// Without this, each view would keep all earlier ones.
	r.view = r.view.detached()
	s.reference, s.view = r, nil
	return true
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
	sample, affected, err := before.sample(v, changed)
	if err != nil {
		return err
	}
	if before.only != nil {
		affected = len(v.Minions())
	}
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	if len(sample) == 0 || len(sample) == affected {
		defer time.AfterFunc(patience, func() { s.send(waiting, before.partly(v, changed, &diag.Report{}, nil, affected)) }).Stop()
	} else if first, err := v.build(ctx, sample, false, nil); err != nil {
		return err
	} else {
		s.send(ctx, before.partly(v, changed, first.report, sample, affected))
	}
	if affected > smallBuild && before.only == nil {
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	minions := before.only
	if minions == nil {
		minions = v.Minions()
	}
	all, err := v.build(ctx, minions, true, before.build)
	if stopWaiting(); err != nil {
		return err
	}
	if all.only = before.only; len(v.unsaved) > 0 {
		all.saved = before.saved
	}
	if !before.isCutShort(v, all.report) {
		s.adopt(all, before)
	}
	s.send(ctx, before.wholly(v, changed, all))
	return nil
}

// start makes the first build. For a large fleet that is of a few minions, and one for all then runs to its end whatever is typed.
func (s *Session) start(ctx context.Context, v *View, keepRunning func(func(context.Context) error)) error {
	minions := spread(v.Minions(), seedSize)
	first, err := v.build(ctx, minions, true, nil)
	if err != nil {
		return err
	}
	if len(minions) < len(v.Minions()) {
		first.only = minions
	}
	isFirst := s.adopt(first, nil)
	if s.send(ctx, first.wholly(v, nil, first)); isFirst && first.only != nil {
		keepRunning(func(ctx context.Context) error {
			all, err := v.build(ctx, v.Minions(), true, nil)
			// After a failure, the next build is for all minions, and says so if it fails too.
			if err != nil {
				all = &reference{view: v, build: first.build, report: first.report, saved: first.saved}
			}
			s.adopt(all, nil)
			signal(s.edited)
			return nil
		})
	}
	return nil
}

// spread picks some items at even steps.
func spread[T any](all []T, most int) []T {
	if len(all) <= most {
		return all
	}
	picked := make([]T, most)
	for i := range picked {
		picked[i] = all[i*len(all)/most]
	}
	return picked
}

// Typical picks minions from groups: from as many as it can, and from different places within them.
func Typical(groups [][]string, most int) (ids []string) {
	groups = spread(groups, most)
	for round := 0; len(ids) < most; round++ {
		picked := len(ids)
		for i, group := range groups {
			if round < len(group) && len(ids) < most {
				ids = append(ids, group[(i*len(group)/len(groups)+round)%len(group)])
			}
		}
		if len(ids) == picked {
			break
		}
	}
	return ids
}

// sample picks the minions to check first, and counts all that read a changed file.
func (r *reference) sample(v *View, changed []string) (sample []compiler.Minion, affected int, err error) {
	a, err := v.disk.compiler.Assist(v.release, v.disk.Options, r.build)
	if err != nil {
		return nil, 0, err
	}
	var ids []string
	// Only a minion that has a mistake can show that it has been mended.
	for _, d := range r.report.Diagnostics {
		isSampled := func(id string) bool { _, found := slices.BinarySearch(d.Minions, id); return found }
		if len(d.Minions) > 0 && len(ids) < sampleSize/2 && slices.Contains(changed, d.File) && !slices.ContainsFunc(ids, isSampled) {
			ids = append(ids, d.Minions[0])
		}
	}
	readers := map[string]bool{}
	// After a checkout of another branch, a few of the files give sample enough.
	for _, name := range changed[:min(len(changed), sampleSize)] {
		groups := a.Readers(name)
		ids = append(ids, Typical(groups, sampleSize)...)
		for _, id := range slices.Concat(groups...) {
			readers[id] = true
		}
	}
	for _, id := range ids {
		if m, ok := v.Minion(id); ok && len(sample) < sampleSize && !slices.Contains(sample, m) {
			sample = append(sample, m)
		}
	}
	if len(changed) > sampleSize || v.disk.Workspace != r.view.disk.Workspace {
		return sample, len(v.Minions()), nil
	}
	return sample, max(len(readers), len(sample)), nil
}
