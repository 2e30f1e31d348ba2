package compiler

import (
	"crypto/sha256"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
)

// Options says how to build. The zero value compiles as Salt 3006, and keeps no plans.
type Options struct {
	// SaltVersion is 3006, 3007 or 3008. With VersionFromGrains, a minion's saltversion grain overrides it.
	SaltVersion       int
	VersionFromGrains bool
	// ReplacePillar makes a minion's outside pillar replace the tree's, instead of filling in what the tree cannot compute.
	ReplacePillar bool
	// SLS, if set, is applied in place of the top file's matches.
	SLS []string
	// PillarOverride is a JSON object that is merged over each minion's pillar.
	PillarOverride string
	// OneRun makes plans for an agent's run. Each call is a fact of its own, told from equal ones by its site,
	// and the types that JSON lacks are written with tags. A file stops at its first call without an answer.
	OneRun bool
	// Test sets opts.test, as test=True does.
	Test bool
	// Decrypt, if set, opens the gpg blocks of pillar. One Compiler must always be given the same key.
	Decrypt func(block string) (string, error)
	// Deployable says that a plan which is ok may be applied. One with stand-ins for gpg blocks is then incomplete.
	Deployable bool
	// StandIns takes secrets out of the compile itself.
	StandIns StandIns
	// HideSecrets keeps pillar's lines, decrypted values and all that is under secret-looking keys out of diagnostics.
	// A mistake within such a value is reported with its code and place, and a message that quotes nothing.
	HideSecrets bool

	// Site says what lies outside the trees.
	Site Site
	// Python, if set, runs the site's modules, other renderers and ext_pillar. One Compiler must always be given the same.
	Python Python
	// Trusted, if set, tells by its SHA-256 whether a file may be given to Python. The others are only parsed.
	Trusted func(sha [sha256.Size]byte) bool
	// AskNode makes plans for nodes to run: nothing is assumed, and Python serves pillar alone. OneRun implies it.
	AskNode bool

	// KeepPlans encodes each plan, which a check does not need.
	KeepPlans bool
	// KeepTexts keeps each managed file's contents, which only a Diff needs.
	KeepTexts bool
	// WholeTree also checks the targets that no minion matches and the files that no minion reaches.
	WholeTree bool
	// Saltenvs limits the files that WholeTree checks. If it is nil, all saltenvs are checked.
	Saltenvs []string
	// Severities overrides the usual ones. What keeps a plan from compiling stays an error.
	Severities map[diag.Code]diag.Severity

	// Program identifies what else a result rests on: the executable, Python with all that it can import, and the key
	// behind Decrypt. A build is saved and restored only if it is set.
	Program string
	// Incremental keeps a few kilobytes for each minion, which save a later build from repeating its own renders.
	Incremental bool
	// saltRelease lets a test stand in for every minion's saltversion grain.
	saltRelease string
	// NoCache turns off all reuse, between minions and between builds.
	NoCache bool
	// Profile gathers what each file costs.
	Profile bool
	// Progress, if set, is told how many minions are done. It is called from several goroutines.
	Progress func(done, total int)
}

// canReuse reports whether outcomes made under other options will do for these.
func (o *Options) canReuse(other *Options) bool {
	return o.SaltVersion == other.SaltVersion && o.VersionFromGrains == other.VersionFromGrains && o.ReplacePillar == other.ReplacePillar &&
		slices.Equal(o.SLS, other.SLS) && o.PillarOverride == other.PillarOverride && o.HideSecrets == other.HideSecrets &&
		o.StandIns == other.StandIns && o.OneRun == other.OneRun && o.Deployable == other.Deployable && (other.KeepTexts || !o.KeepTexts) &&
		(other.KeepPlans || !o.KeepPlans) && (other.WholeTree || !o.WholeTree)
}

// canBorrow reports whether outcomes made under other options differ from these in no more than what is hidden, and what is kept.
func (o *Options) canBorrow(other *Options) bool {
	alike := *other
	alike.StandIns, alike.Deployable, alike.KeepPlans, alike.KeepTexts = o.StandIns, o.Deployable, true, true
	return o.canReuse(&alike)
}
