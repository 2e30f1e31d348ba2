// Package validate checks what Salt leaves to the run: state functions, their
// arguments, and the files and templates that they name.
//
// What follows from a state's arguments alone is worked out once and kept with
// them, so that only look-ups are left for each minion.
package validate

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/argrule"
	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/syntax"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/part"
	"github.com/saltern/saltern/internal/spell"
)

// Source is a salt:// file that a state names.
type Source struct {
	Env  string
	File *tree.File
}

// Deployed is the contents of a managed file: Text if they were rendered or come from data, and else File.
type Deployed struct {
	ID, SLS, Destination string
	File                 *tree.File
	Text                 *part.Part
	// Unrendered says that File is a template, and InFolder that a file.recurse brings it.
	Unrendered, InFolder bool
	// Unsure says that Text rests on an unknown.
	Unsure bool
}

// Validator checks the lowstates of one release, one at a time.
type Validator struct {
	// Sources lists the files that the last lowstate names. It may hold repeats.
	Sources []Source
	// Deployed lists what its states put on the minion, if the session keeps texts.
	Deployed []Deployed
	// Blind says that there is no minion, and the lowstate is that of one file.
	Blind bool

	job         *render.Job
	builtin     map[string]*module
	seenModules []string
	custom      []map[string]*module
	customByEnv map[[2]string]map[string]*module
	// calls holds the verdict on each function that a template has called.
	calls map[[2]string]*finding.Finding

	platform argrule.Platform
	// executable holds the execution modules of the first few of envs, or of all once they are asked for.
	envs       []string
	executable []map[string]*module
	// merged holds the format of each path that a file.serialize merges into.
	merged map[string]syntax.Format
	run    runMemory
}

// Start turns the validator to a minion, which loads custom modules from the given saltenvs.
func (v *Validator) Start(job *render.Job, envs []string) {
	v.job, v.builtin, v.seenModules = job, catalogs[job.Version()](), v.seenModules[:0]
	v.Sources, v.Deployed, v.custom = v.Sources[:0], v.Deployed[:0], v.custom[:0]
	v.envs, v.executable = envs, v.executable[:0]
	v.platform = argrule.Platform{Version: job.Version(), Windows: job.Door().Current(memo.FunctionGrains).At("kernel") == "Windows"}
	for _, env := range envs {
		if modules := v.customModules(env, statesFolder); len(modules) > 0 {
			v.custom = append(v.custom, modules)
		}
	}
}

// lookup finds a function. The module is nil if there is none of that name.
func (v *Validator) lookup(name, function string) (m *module, s *signature, found bool) {
	for _, modules := range v.custom {
		if custom := modules[name]; custom != nil {
			if m = custom; m.all()[function] != nil {
				return m, m.all()[function](), true
			}
		}
	}
	builtin := v.builtin[name]
	switch {
	case builtin == nil:
	case builtin.all()[function] == nil && m == nil:
		m = builtin
	case builtin.all()[function] != nil && m != nil && m.open:
		return m, nil, true
	case builtin.all()[function] != nil:
		return builtin, builtin.all()[function](), true
	}
	return m, nil, false
}

// CanWatch reports whether a chunk's module has a mod_watch.
func (v *Validator) CanWatch(c *highstate.Chunk) bool {
	_, _, found := v.lookup(c.State, "mod_watch")
	return found
}

// checked is what follows from a state's arguments alone.
type checked struct {
	state, id string
	signature *signature
	// builtin is the module, if it is one of Salt's.
	builtin  *module
	platform argrule.Platform
	// name is the one that the state was examined with. If readsName is set, another entry of names must be examined anew.
	name      string
	nameAt    source.Loc
	readsName bool
	calls     []namedCall
	findings  []*finding.Finding
	// lacking holds only if no file that was lost could have supplied the arguments.
	lacking []*finding.Finding
	uses    []use
	// needsPath says that the name must be an absolute path, and readsData that an argument names pillar or grains.
	needsPath, readsData bool
	variables            atomic.Pointer[variables]
	effects              atomic.Pointer[effects]
}

// Check validates a lowstate.
func (v *Validator) Check(chunks []*highstate.Chunk) {
	v.findMerged(chunks)
	for _, c := range chunks {
		if !v.job.Unsure {
			v.check(c)
		} else if !value.Try(func() { v.check(c) }, value.UnknownError) {
			v.report(c, finding.NewGap(c.At.Pos(), "the state '%s' is checked only in part, since it needs a value that is not known", c.ID))
		}
	}
}

func (v *Validator) check(c *highstate.Chunk) {
	known, _ := c.Checked.Load().(*checked)
	var m *module
	var s *signature
	// Without modules of the tree's own, a state's function is the same for all minions of a release.
	found := known != nil && known.builtin != nil && len(v.custom) == 0 && known.state == c.State && known.platform == v.platform
	if found {
		m, s = known.builtin, known.signature
	} else {
		m, s, found = v.lookup(c.State, c.Function)
	}
	if !found && !value.IsPattern(c.State) && (m == nil || !value.IsPattern(c.Function)) {
		v.report(c, v.unknown(c, m))
	} else if found && m.file == "" {
		v.checkRelease(c)
	}
	name, _ := c.Name.(string)
	if known == nil || known.signature != s || known.state != c.State || known.id != c.ID || known.platform != v.platform || (known.readsName && (known.name != name || c.NameAt != known.nameAt)) {
		known = &checked{state: c.State, id: c.ID, signature: s, platform: v.platform, name: name, nameAt: c.NameAt}
		if known.examine(c, m); found && m.file == "" {
			known.builtin = m
		}
		c.Checked.Store(known)
	}
	v.job.Findings.Add(c.Via(), known.findings...)
	if !v.mayGetMore(c) {
		v.job.Findings.Add(c.Via(), known.lacking...)
	}
	v.checkName(c, known)
	v.checkNamedCalls(c, known)
	v.checkUses(c, known)
}

// mayGetMore reports whether a state may have arguments that are not seen, of its own or by an extend.
func (v *Validator) mayGetMore(c *highstate.Chunk) bool { return v.job.Partial || v.Blind || c.Open }

func (v *Validator) report(c *highstate.Chunk, f *finding.Finding) {
	v.job.Findings.Add(c.Via(), f.In(c.ID))
}

func (v *Validator) unknown(c *highstate.Chunk, m *module) *finding.Finding {
	at := c.FunctionAt.Pos()
	switch {
	case strings.ContainsAny(c.Function, " :"):
		// The highstate has reported the entry as plain text.
		return finding.New(diag.SLSStructure, at, "this entry of the ID '%s' is plain text, not an argument", c.ID)
	case m == nil:
		return v.unknownModule(c)
	case m.open:
		return finding.New(diag.NotChecked, at, "%s.%s is not checked, since the functions of %s cannot be read", c.State, c.Function, m.file)
	}
	f := finding.New(diag.UnknownFunction, at, "there is no state function %s.%s", c.State, c.Function)
	newer := catalogs[settings.Salt3008]()[c.State]
	switch f.Hint = spell.Hint(c.Function, m.names()); {
	case m.file == "" && newer != nil && newer.all()[c.Function] != nil:
		f.Hint = "it came with a later release; set salt_version if the minion runs one"
	case usualFunctions[c.State+"."+c.Function] != "":
		f.Hint = "did you mean '" + usualFunctions[c.State+"."+c.Function] + "'?"
	case f.Hint == "":
		f.Hint = c.State + " has " + strings.Join(m.names(), ", ")
	}
	return f
}

// usualFunctions holds mistakes that spelling cannot explain.
var usualFunctions = map[string]string{
	"service.start": "running", "service.started": "running", "service.restart": "running", "service.stop": "dead", "service.stopped": "dead",
	"pkg.present": "installed", "pkg.absent": "removed", "file.present": "managed", "file.mkdir": "directory", "file.remove": "absent",
	"user.add": "present", "user.managed": "present", "group.add": "present", "cmd.shell": "run", "git.clone": "cloned",
}

func (v *Validator) unknownModule(c *highstate.Chunk) *finding.Finding {
	f := finding.New(diag.UnknownModule, c.FunctionAt.Pos(), "there is no state module '%s' in Salt %d or in _states", c.State, v.job.Version())
	if catalog.HasLeft(v.job.Version(), catalog.States, c.State) {
		return finding.NewDeparted(f.At, finding.Departed{Module: "state module " + c.State, Extension: catalog.Extension(c.State)})
	} else if catalog.Last(catalog.States, c.State) != nil {
		return f.WithHint("it came with a later release; set salt_version if the minion runs one")
	}
	if meant := v.alike(c.State, c.Function); meant != "" {
		return f.As(diag.Error).WithHint("did you mean '" + meant + "." + c.Function + "'?")
	}
	// An unreadable file may load under any name.
	for _, modules := range v.custom {
		for _, name := range slices.Sorted(maps.Keys(modules)) {
			if m := modules[name]; m.open && len(m.all()) == 0 {
				return finding.New(diag.NotChecked, f.At, "%s.%s is not checked; it may come from a file in _states that cannot be read", c.State, c.Function)
			}
		}
	}
	return f.WithHint("if it is an extension on the minions, set this code's severity to off, or ignore it on this line")
}

// alike returns a module that has the function and nearly the name, or "".
func (v *Validator) alike(misspelt, function string) string {
	var alike []string
	for _, modules := range append(slices.Clip(v.custom), v.builtin) {
		for name, m := range modules {
			if m.open || m.all()[function] != nil {
				alike = append(alike, name)
			}
		}
	}
	return spell.Nearest(misspelt, alike)
}

func (v *Validator) checkName(c *highstate.Chunk, known *checked) {
	name, isText := c.Name.(string)
	switch {
	case !isText && value.Truth(c.Name):
		v.report(c, finding.New(diag.InvalidArgument, c.NameAt.Pos(), "a name must be text, which %.80s is not", value.Repr(c.Name)).WithHint("put it in quotes"))
	case known.needsPath && !argrule.IsAbsolute(name) && !argrule.IsSlot(name) && !strings.HasPrefix(name, value.Placeholder) && (!v.mayGetMore(c) || c.NameArg != nil):
		f := finding.New(diag.InvalidArgument, c.NameAt.Pos(), "%s.%s needs an absolute path, but its name is %s", c.State, c.Function, value.Repr(name))
		if f.Hint = "start the path with a slash"; c.NameArg == nil && !strings.Contains(name, "/") {
			f.Hint = "without a name, the ID is the path; add `- name: /path`"
		}
		v.report(c, f)
	}
}
