package compiler

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/orchestrate"
	"github.com/saltern/saltern/compiler/internal/policy"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/top"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/validate"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/part"
)

// Compiler keeps what builds can share. The zero Compiler is ready, and safe for concurrent use.
type Compiler struct {
	mu    sync.Mutex
	cache *render.Cache
}

// A cache that has grown past this is dropped before the next build, and with it the values that were decrypted.
const maxCacheBytes = 384 << 20

func (c *Compiler) currentCache() *render.Cache {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cache == nil || c.cache.Bytes() > maxCacheBytes {
		c.cache = &render.Cache{}
	}
	return c.cache
}

// Build is a release compiled for an inventory. It is never changed.
type Build struct {
	// Compiled counts the minions that could not be taken from the previous build, and
	// Rendered the renders that could not be reused.
	Compiled, Rendered int

	mark     Mark
	settings *settings.Settings
	// settingsText is the release's, and plainSettings the sum of the settings before any secret was hidden.
	settingsText  string
	plainSettings value.Sum
	options       Options
	layers        []*tree.Roots
	scopes        scopes
	reader        *ledger.Reader
	secretKeys    *regexp.Regexp
	rules         []*policy.Rule
	schemas       []*policy.Schema
	// pillarFiles tells the files of pillar by the names that diagnostics show.
	pillarFiles func() map[string]bool
	// secretSources holds a *secret.Source for the sum of each text of pillar that has a diagnostic.
	secretSources sync.Map
	runaways      jinja.Runaways
	// minions is sorted by ID, and lone by file.
	minions []*outcome
	lone    []*loneFile
	// general holds the notes on the tree as a whole.
	general []*ledger.Note
	profile render.Profile
	// others is set by Beside.
	others []*Build
}

// outcome is what compiling one minion gave. Builds share it for as long as its inputs stand.
type outcome struct {
	minion Minion
	status plan.Status
	states int
	pillar pillarGiven
	parts  []*part.Part
	notes  []*ledger.Note
	// targets lists those of the minion's top files, whether or not they match it. It is nil without WholeTree.
	targets *[]*top.Target
	inputs  inputs
	// unseen says that there may be more states than were found.
	unseen   bool
	deployed []validate.Deployed
	kept     []*render.Kept
	// saltenvs lists those that the top file matched, and is kept only for one run.
	saltenvs []string
	// scheduled lists the minion's jobs that apply SLS files. applied is nil if nothing could; its notes are the last of notes.
	scheduled []*orchestrate.Step
	applied   *applied
	// scheduleIsLost says that there are such jobs, which only another compile can list.
	scheduleIsLost bool
	// isBrief says that it lacks the plan and the texts that the build keeps. That will do for a diff in which it is unchanged.
	isBrief bool
}

// isWhole reports whether the plan waits for nothing.
func (o *outcome) isWhole() bool { return o.status == plan.OK || o.status == plan.Assumed }

// Build compiles a release for the minions. previous may be nil; if not, the
// minions that the differences from it cannot affect are not compiled again.
func (c *Compiler) Build(ctx context.Context, release *Release, minions []Minion, options Options, previous *Build) (*Build, error) {
	return c.BuildFrom(ctx, release, minions, options, Earlier{Build: previous})
}

// Earlier is where a build may take results from. Any of it may be missing, and none of it changes what the build gives.
type Earlier struct {
	Build *Build
	// Saved holds what Save wrote, newest first. What is damaged, foreign or out of date is passed over.
	Saved [][]byte
	// Checked is for BuildSides: a build of the same minions in which nothing is hidden.
	Checked *Build
}

// BuildFrom is Build with more to take results from.
func (c *Compiler) BuildFrom(ctx context.Context, release *Release, minions []Minion, options Options, earlier Earlier) (b *Build, err error) {
	defer catchFault(&err)
	if b, err = newBuild(release, options); err == nil {
		err = b.compile(ctx, c.currentCache(), minions, earlier, nil)
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// compile fills in a new build. spared, if set, gives a test for the outcomes that may stay brief.
func (b *Build) compile(ctx context.Context, cache *render.Cache, minions []Minion, earlier Earlier, spared func() func(*inputs) bool) error {
	byID := func(a, b Minion) int { return strings.Compare(a.ID, b.ID) }
	if !slices.IsSortedFunc(minions, byID) {
		minions = slices.SortedFunc(slices.Values(minions), byID)
	}
	b.reader.Words = &cache.Derived
	changes, saved := b.changesSince(earlier.Build), b.openSaved(earlier.Saved)
	stands, err := b.takeOver(minions, changes)
	if err == nil && spared != nil {
		err = b.borrow(ctx, cache, earlier.Checked, minions, stands, changes)
	}
	if err == nil {
		err = b.restore(ctx, saved, minions, stands)
	}
	if err != nil {
		return err
	}
	mayStayBrief := func(*inputs) bool { return false }
	if spared != nil {
		mayStayBrief = spared()
	}
	var stale []int
	for i, o := range b.minions {
		if !stands[i] || (o.isBrief && !mayStayBrief(&o.inputs)) {
			stale = append(stale, i)
		}
	}
	err = b.compileMinions(ctx, cache, minions, stale, changes)
	if err == nil && b.options.WholeTree {
		err = b.checkWholeTree(ctx, cache, changes, saved)
	}
	if err == nil {
		err = b.checkApplied(ctx, cache, changes, saved)
	}
	if err != nil {
		return err
	}
	for _, o := range b.minions {
		b.reader.JudgeDoubts(o.notes)
	}
	b.reader.JudgeDoubts(b.minionless())
	return nil
}

// compileMinions compiles the minions with these indexes. changes is since the build that their old outcomes are of.
func (b *Build) compileMinions(ctx context.Context, cache *render.Cache, minions []Minion, indexes []int, changes *changes) error {
	b.Compiled += len(indexes)
	groupAlike(indexes, minions)
	var done atomic.Int64
	return b.inParallel(ctx, cache, len(indexes), func(w *worker, task int) (err error) {
		i := indexes[task]
		w.carry(b.minions[i], changes)
		if b.minions[i], err = w.compile(minions[i]); b.options.Progress != nil {
			b.options.Progress(int(done.Add(1)), len(indexes))
		}
		return err
	})
}

// takeOver gives each minion its outcome of the previous build, if any, and says which of those still stand.
func (b *Build) takeOver(minions []Minion, changes *changes) (stands []bool, err error) {
	b.minions, stands = make([]*outcome, len(minions)), make([]bool, len(minions))
	earlier := changes.minions()
	for i, m := range minions {
		if i > 0 && m.ID == minions[i-1].ID {
			return nil, fmt.Errorf("the minion %q is given twice", m.ID)
		}
		for len(earlier) > 0 && earlier[0].minion.ID < m.ID {
			earlier = earlier[1:]
		}
		if len(earlier) == 0 || earlier[0].minion != m {
			continue
		}
		if b.minions[i], stands[i] = earlier[0], !changes.affect(&earlier[0].inputs); stands[i] {
			changes.reuse(&earlier[0].inputs)
		}
	}
	return stands, nil
}

func newBuild(release *Release, options Options) (*Build, error) {
	if options.SaltVersion == 0 {
		options.SaltVersion = int(settings.Salt3006)
	}
	if version := settings.Version(options.SaltVersion); !slices.Contains(settings.Versions, version) {
		return nil, fmt.Errorf("the Salt version must be 3006, 3007 or 3008, not %d", version)
	}
	parsed, err := settings.Parse(release.Settings, release.Saltenv)
	if err == nil {
		parsed, err = withSite(parsed, &options)
	}
	if err != nil {
		return nil, err
	}
	if options.Test {
		own := *parsed
		own.Opts = own.Opts.Copy(1)
		own.Opts.Set("test", true)
		own.Sum, parsed = value.SumText("test").Then(own.Sum), &own
	}
	b := &Build{mark: newMark(), settings: parsed, settingsText: release.Settings, plainSettings: parsed.Sum, options: options, scopes: scopes{pin: release.Saltenv}, profile: render.Profile{}}
	b.layers, b.scopes.pillarLayout = release.layers()
	b.reader = &ledger.Reader{Layers: b.layers, Severities: options.Severities}
	b.pillarFiles = sync.OnceValue(b.listPillarFiles)
	return b, cmp.Or(b.prepareStandIns(), b.prepareRules())
}

// CheckSettings reports what is wrong with a Release's Settings.
func CheckSettings(text string) error {
	_, err := settings.Parse(text, "")
	return err
}

// catchFault turns a failure to read the tree into an error.
func catchFault(err *error) {
	switch raised := recover().(type) {
	case nil:
	case tree.Fault:
		*err = raised.Err
	default:
		panic(raised)
	}
}

// inParallel runs count tasks on all cores, and stops at the first error.
func (b *Build) inParallel(ctx context.Context, cache *render.Cache, count int, task func(w *worker, i int) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var next atomic.Int64
	var group sync.WaitGroup
	workers := make([]*worker, min(runtime.GOMAXPROCS(0), count))
	run := func(w *worker) (err error) {
		defer catchFault(&err)
		for i := int(next.Add(1)); i <= count && err == nil && ctx.Err() == nil; i = int(next.Add(1)) {
			err = task(w, i-1)
		}
		return err
	}
	for i := range workers {
		workers[i] = b.newWorker(ctx, cache)
		group.Go(func() {
			if err := run(workers[i]); err != nil {
				cancel(err)
			}
		})
	}
	group.Wait()
	for _, w := range workers {
		b.Rendered += w.session.Rendered
		b.profile.Merge(w.session.Profile)
	}
	return context.Cause(ctx)
}

func (b *Build) find(id string) *outcome {
	i, found := slices.BinarySearchFunc(b.minions, id, func(o *outcome, id string) int { return strings.Compare(o.minion.ID, id) })
	if !found {
		return nil
	}
	return b.minions[i]
}
