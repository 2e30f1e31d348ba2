// Package memo is the one door through which a render reads files, grains,
// pillar, options and facts, and the cache that the record of those reads allows.
//
// Between renders a minion's data is frozen. A render gets live copies of the
// top-level keys that it touches, and each read is noted with a fingerprint of
// its answer. A result is reused wherever all those answers are the same, and
// its changes to the data are replayed. When a render changes the data in a way
// that cannot be replayed, the minion keeps its live copies and shares no more.
package memo

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Value is a Python value.
type Value = value.Value

// View is one of the dicts that a render can read. Salt gives templates'
// variables and its functions separate copies, and a change shows in one only.
type View uint8

// The views. Context holds the extra variables of one render, and FreshPillar
// is the pillar as compiled, which is only ever copied.
const (
	Grains View = iota
	Pillar
	Opts
	FunctionGrains
	FunctionPillar
	FunctionOpts
	Context
	FreshPillar
	viewCount
)

func (v View) String() string {
	return [...]string{"grains", "pillar", "opts", "grains", "pillar", "opts", "context", "pillar"}[v]
}

func (v View) isOpts() bool { return v == Opts || v == FunctionOpts }

type readKind uint8

const (
	readKey readKind = iota
	readHas
	readPath
	readKeys
	readAll
	readAliases
	readID
	readFile
	readListing
	readFact
	readDecrypts
	readTrust
	readVariable
)

// Read is a question that a render asked.
type Read struct {
	// name is a key, path or fact; within is a delimiter or an environment.
	name, within string
	kind         readKind
	view         View
	layer        tree.Layer
	// unnamed says that the answer leaves out the minion's name.
	unnamed bool
}

// isOfBuild reports whether the answer comes from neither the minion's data nor the files.
func (r Read) isOfBuild() bool {
	return r.kind == readFact || r.kind == readDecrypts || r.kind == readTrust
}

// String says what was read, for people.
func (r Read) String() string {
	switch r.kind {
	case readKey, readHas, readPath:
		return r.view.String() + ":" + r.name
	case readKeys, readAll, readAliases:
		return "all of " + r.view.String()
	case readID:
		return "opts:id"
	case readFile, readTrust:
		return "the file " + r.name
	case readListing:
		return "the list of files"
	case readDecrypts:
		return "the gpg key"
	case readFact:
		function, _, _ := strings.Cut(r.name, "[")
		return "the fact " + function
	}
	return "the variable " + r.name
}

type observation struct {
	Read
	answer value.Sum
}

// Dep stands for a file that was looked for, or for a listing.
type Dep uint64

// Missed marks the Dep of a file that did not exist.
const Missed Dep = 1

// FileDep is the dependency on one path, whether or not it exists. It is the same in every process.
func FileDep(env tree.Env, path string) Dep {
	return Dep(xxhash.Sum64String(path)^xxhash.Sum64String(env.Name)*31+uint64(env.Layer)*0x9e3779b97f4a7c15) &^ Missed
}

// ListingDep is the dependency on which paths there are below a folder, written
// with its final slash, or as "" for the root.
func ListingDep(env tree.Env, dir string) Dep { return FileDep(env, dir) }

// Door holds one minion's inputs. It belongs to one goroutine.
type Door struct {
	Layers []*tree.Roots
	// Blind says that there is no minion, so its name is unknown.
	Blind bool
	// OnPillarRead, if set, hears of each top-level key or path looked for in pillar.
	OnPillarRead func(path string)
	// OnRead, if set, hears of each key or path that is looked up, and of * for a whole view.
	OnRead func(view View, path string)
	// OnColonKey, if set, hears of each absent key that looks like a path.
	OnColonKey func(view View, key string)
	// Deps and FactsUsed gather over all of the minion's renders.
	Deps      []Dep
	FactsUsed []string
	// CanDecrypt says that there is a gpg key, and MetEncrypted that the minion's renders asked.
	CanDecrypt, MetEncrypted bool
	// Trusted, if set, tells by its hash whether a file may be given to Python. MetUntrusted says that one was not.
	Trusted      func(sha [sha256.Size]byte) bool
	MetUntrusted bool
	// WorthKeeping says that the last Share made a costly result of the data and the files alone, which other minions cannot use.
	WorthKeeping bool
	// Wrote says that the last Share changed the data.
	Wrote bool

	// name is the first label of id.
	id, name string
	pattern  value.Sum
	answers  answers
	facts    map[string]Value
	views    [viewCount]view
	// live says that the views' copies outlast each render, and nothing is shared.
	live, neverShare bool
	reads            []observation
	recording        bool
	nested           *nestedRecording
	namesake         *Namesake
	// own holds results that are of no use to other minions.
	own map[value.Sum][]*Entry
}

// RefreshViews lets the next render's look-ups be heard, even if an earlier one has copied a whole view.
func (d *Door) RefreshViews() {
	for id := range d.views {
		if v := &d.views[id]; v.whole() && !v.rootWatch.Dirty {
			v.root = nil
		}
	}
}

// Start turns the door to a minion. facts holds frozen answers by key.
func (d *Door) Start(id string, facts map[string]Value, share bool) {
	d.id, d.facts, d.neverShare = id, facts, !share
	d.Deps, d.FactsUsed, d.MetEncrypted, d.MetUntrusted = d.Deps[:0], nil, false, false
	d.name, _, _ = strings.Cut(id, ".")
	d.pattern = patternOf(d.name)
	clear(d.own)
	for about := range aboutVariable {
		if about != aboutFiles {
			d.answers.forget(about)
		}
	}
}

// SetData gives the following renders fresh copies of frozen data.
func (d *Door) SetData(grains, pillar, opts *value.Dict) {
	for id, frozen := range [...]*value.Dict{grains, pillar, opts, grains, pillar, opts, nil, pillar} {
		d.views[id].replace(d, View(id), frozen)
	}
	d.live = d.neverShare
}

// SetPillar replaces the pillar alone.
func (d *Door) SetPillar(pillar *value.Dict) {
	for _, id := range [...]View{Pillar, FunctionPillar, FreshPillar} {
		d.views[id].replace(d, id, pillar)
	}
}

// SetContext gives the next render its extra variables, which may be nil.
func (d *Door) SetContext(frozen *value.Dict) { d.views[Context].replace(d, Context, frozen) }

const recentReads = 48

func (d *Door) note(r Read, answer value.Sum) {
	if d.namesake != nil {
		d.namesake.hear(observation{r, answer})
	}
	from := max(len(d.reads)-recentReads, 0)
	if d.nested != nil {
		from = max(from, d.nested.firstRead)
	}
	for i := from; i < len(d.reads); i++ {
		if d.reads[i].answer == answer && d.reads[i].Read == r {
			return
		}
	}
	if len(d.reads) <= maxReads {
		d.reads = append(d.reads, observation{r, answer})
	}
}

// observe notes a read of the data with its present answer.
func (d *Door) observe(r Read) {
	if d.recording {
		d.note(r, d.answer(r))
	}
}

var absent, present, mayBePresent = value.Sum{}, value.Sum{1}, value.Sum{3}

func sumOf(v Value, found bool) value.Sum {
	if !found {
		return absent
	}
	return value.Fingerprint(v)
}

// isData reports whether the answer is a value of the minion's.
func (r Read) isData() bool {
	return r.kind == readKey || r.kind == readPath || r.kind == readAll || r.kind == readID
}

// data returns the frozen value behind such an answer.
func (d *Door) data(r Read) (Value, bool) {
	switch frozen := d.views[r.view].frozen; r.kind {
	case readKey:
		return frozen.GetString(r.name)
	case readPath:
		return data.Traverse(frozen, r.name, r.within)
	case readID:
		return d.id, true
	default:
		return frozen, true
	}
}

// answer fingerprints what a read gives on the data as it was when the render began.
func (d *Door) answer(r Read) value.Sum {
	if r.unnamed {
		sum, _ := d.answerUnnamed(r)
		return sum
	}
	v := &d.views[r.view]
	switch r.kind {
	case readKey:
		return v.sumOf(d.data(r))
	case readPath, readAll, readID:
		return sumOf(d.data(r))
	case readHas:
		if v.frozen.Has(r.name) {
			return present
		}
		return v.sumOf(nil, false)
	case readKeys:
		return value.SumText(strings.Join(v.frozen.StringKeys(), "\x00"))
	case readAliases:
		return v.aliasSum()
	case readFile:
		return d.Layers[r.layer].Tree(r.within).File(r.name).ID()
	case readListing:
		return d.Layers[r.layer].Tree(r.within).Listing
	case readFact:
		answer, ok := d.facts[r.name]
		return sumOf(answer, ok)
	case readDecrypts:
		if d.CanDecrypt {
			return present
		}
	case readTrust:
		if d.Trusted == nil {
			return present
		}
		if file := d.Layers[r.layer].Tree(r.within).File(r.name); file != nil && d.Trusted(file.SHA256()) {
			return present
		}
	case readVariable:
	}
	return absent
}

// depend adds what a read means for the whole minion.
func (d *Door) depend(r Read) {
	switch r.kind {
	case readFile:
		d.lookUp(tree.Env{Name: r.within, Layer: r.layer}, r.name)
	case readListing:
		d.Layers[r.layer].Has(r.within)
		d.Deps = append(d.Deps, ListingDep(tree.Env{Name: r.within, Layer: r.layer}, ""))
	case readDecrypts:
		d.MetEncrypted = true
	case readTrust:
		d.MetUntrusted = d.MetUntrusted || d.answer(r) == absent
	case readFact:
		if _, known := d.facts[r.name]; known && !slices.Contains(d.FactsUsed, r.name) {
			d.FactsUsed = append(d.FactsUsed, r.name)
		}
	}
}

func (d *Door) read(r Read) {
	d.depend(r)
	d.observe(r)
}

func (d *Door) tell(view View, path string) {
	if d.OnRead != nil {
		d.OnRead(view, path)
	}
}

// ID returns the minion's name. It raises if there is no minion.
func (d *Door) ID() string {
	d.tell(Grains, "id")
	if d.observe(Read{kind: readID}); d.Blind {
		panic(value.ErrUnknown())
	}
	return d.id
}

// File returns the file at a path, or nil.
func (d *Door) File(env tree.Env, path string) *tree.File {
	path = tree.Clean(path)
	d.observe(Read{kind: readFile, name: path, within: env.Name, layer: env.Layer})
	return d.lookUp(env, path)
}

func (d *Door) lookUp(env tree.Env, path string) *tree.File {
	file, dep := d.Layers[env.Layer].Tree(env.Name).File(path), FileDep(env, path)
	if file == nil {
		dep |= Missed
	}
	d.Deps = append(d.Deps, dep)
	return file
}

// Listing returns a tree for its paths. Contents must be fetched with File.
func (d *Door) Listing(env tree.Env) *tree.Tree {
	d.read(Read{kind: readListing, within: env.Name, layer: env.Layer})
	return d.Layers[env.Layer].Tree(env.Name)
}

// Below is Listing for a caller that looks only below a folder, given as for ListingDep.
func (d *Door) Below(env tree.Env, dir string) *tree.Tree {
	if d.recording {
		return d.Listing(env)
	}
	d.Deps = append(d.Deps, ListingDep(env, dir))
	return d.Layers[env.Layer].Tree(env.Name)
}

// Fact returns a copy of the node's answer to a call.
func (d *Door) Fact(key string) (Value, bool) {
	d.read(Read{kind: readFact, name: key})
	answer, ok := d.facts[key]
	return value.Thaw(answer), ok
}

// Decrypts reports whether there is a gpg key.
func (d *Door) Decrypts() bool {
	d.read(Read{kind: readDecrypts})
	return d.CanDecrypt
}

// Trusts reports whether a file may be given to Python. With the path "", it is whether any text may.
func (d *Door) Trusts(env tree.Env, path string) bool {
	r := Read{kind: readTrust, name: path, within: env.Name, layer: env.Layer}
	d.read(r)
	return d.answer(r) == present
}

// Dict returns a view as a dict that notes what is read from it.
func (d *Door) Dict(id View) *value.Dict {
	v := &d.views[id]
	if v.root == nil {
		v.root = value.NewLazyDict(v, &v.rootWatch)
	}
	return v.root
}

// Live reports whether the minion's data has changed in a way that ends all reuse.
func (d *Door) Live() bool { return d.live }

// DataSum identifies all the data that a render could read.
func (d *Door) DataSum() (sum value.Sum) {
	for id := range d.views {
		v := &d.views[id]
		if v.id.isOpts() {
			continue
		}
		// The views of pillar are usually one dict, which is walked once.
		if v.aliases == nil && v.frozen == d.views[Pillar].frozen {
			v.aliases = d.views[Pillar].aliases
		}
		if sum = sum.Then(value.Fingerprint(v.frozen)); v.id != Grains && v.id != FunctionGrains {
			sum = sum.Then(v.aliasSum())
		}
	}
	return sum
}

// Current returns a view as it stands between renders, for reading only.
func (d *Door) Current(id View) *value.Dict {
	if d.live {
		return d.Dict(id)
	}
	return d.views[id].frozen
}

// Snapshot returns a copy of the pillar as it was compiled.
func (d *Door) Snapshot() *value.Dict {

	d.tell(FreshPillar, "*")
	d.observe(Read{kind: readAll, view: FreshPillar})
	d.observe(Read{kind: readAliases, view: FreshPillar})
	return value.Thaw(d.views[FreshPillar].frozen).(*value.Dict)
}

// Path follows a path into a view. A path that ends in a scalar, or nowhere,
// makes the render depend on that alone.
func (d *Door) Path(id View, path, delimiter string) (Value, bool) {
	v := &d.views[id]
	first, _, _ := strings.Cut(path, delimiter)
	if hook := d.OnRead; hook != nil && !id.isOpts() {
		hook(id, strings.ReplaceAll(path, delimiter, ":"))
		defer func() { d.OnRead = hook }()
		d.OnRead = nil
	}
	if id == FunctionPillar && d.OnPillarRead != nil {
		d.OnPillarRead(strings.ReplaceAll(path, delimiter, ":"))
		defer func(hook func(string)) { d.OnPillarRead = hook }(d.OnPillarRead)
		d.OnPillarRead = nil
	}
	if !d.live && v.unchanged(first) && !(id.isOpts() && isMinionOption(first)) && !data.MayBeTyped(first) {
		if found, ok := data.Traverse(v.frozen, path, delimiter); value.IsScalar(found) {
			switch {
			case id.isOpts() || !d.recording:
			case !ok && !v.frozen.Has(first):
				d.note(Read{kind: readHas, view: id, name: first}, absent)
			default:
				d.note(Read{kind: readPath, view: id, name: path, within: delimiter}, sumOf(found, ok))
			}
			return found, ok
		}
	}
	return data.Traverse(d.Dict(id), path, delimiter)
}
