package live

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/assist"
	"github.com/saltern/saltern/internal/report"
)

// reference is a finished build, from which later ones start.
type reference struct {
	view   *View
	build  *compiler.Build
	report *diag.Report
	known  diag.Known
	// saved is of the latest view with nothing unsaved, or else of the first.
	saved savedReport
	// only lists the minions that it is for, while the first build for all is running.
	only []compiler.Minion
	// shown lists what was shown of it.
	shown []Diagnostic

	assistant assist.Compiler
	readers   sync.Map
}

// savedReport is what tells the diagnostics that unsaved text has brought.
type savedReport struct {
	known  diag.Known
	failed int
}

func (v *View) reportOf(b *compiler.Build) *diag.Report {
	r := b.Report()
	if v.disk.baseline != nil {
		report.DropKnown(r, v.disk.baseline)
	}
	return r
}

// checkSample compiles some minions, and nothing else of the tree.
func (v *View) checkSample(ctx context.Context, sample []compiler.Minion) (*diag.Report, error) {
	options := v.disk.Options
	options.WholeTree = false
	b, err := v.disk.compiler.Build(ctx, v.release, sample, options, nil)
	if err != nil {
		return nil, err
	}
	return v.reportOf(b), nil
}

// checkTree builds the whole tree, for all minions unless only lists some. Without a reference before it, it goes on from the last check's results on disk.
func (v *View) checkTree(ctx context.Context, only []compiler.Minion, before *reference) (r *reference, err error) {
	// The view's own reference is left out, or each would keep all earlier ones.
	d, r := v.disk, &reference{view: v.detached(), only: only}
	switch earlier := cmp.Or(before, &reference{}).build; {
	case only != nil:
		r.build, err = d.compiler.Build(ctx, v.release, only, d.Options, earlier)
	case earlier != nil:
		r.build, err = d.compiler.Build(ctx, v.release, d.Minions, d.Options, earlier)
	default:
		r.build, err = d.BuildWith(ctx, "check", d.compiler, v.release)
	}
	if err != nil {
		return nil, err
	}
	r.report = v.reportOf(r.build)
	r.known = diag.KnownIn(r.report)
	if r.saved = (savedReport{r.known, r.report.Summary.Failed}); before != nil && len(v.unsaved) > 0 {
		r.saved = before.saved
	}
	r.shown = r.limit(v, r.report, only != nil)
	if only != nil {
		// A file that none of these minions gets is checked on its own, which raises doubts that its minions would settle.
		r.shown = slices.DeleteFunc(r.shown, func(d Diagnostic) bool { return d.Minions == nil && d.Code != "" && d.Severity != diag.Error })
	}
	r.assistant, err = d.compiler.Assist(v.release, d.Options, r.build)
	return r, err
}
