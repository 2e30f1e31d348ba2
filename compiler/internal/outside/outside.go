// Package outside combines the pillar that git gives with the pillar that a master has supplied.
//
// A master's pillar holds a copy of git's, as it was at some time. Git owns what git gives, so
// the supplied pillar fills in only what the tree cannot compute.
package outside

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/standin"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// Tree is the pillar that git gives one minion.
type Tree struct {
	// Pillar is frozen. It is open wherever the tree's own files may set more.
	Pillar *value.Dict
	// Foreign says that an ext_pillar may add any key, and Overridable that something unseen may replace a value.
	Foreign, Overridable bool
}

// Supplied is pillar from a master. Its dicts are frozen.
type Supplied struct {
	// Own is all of it, or once it has been sifted, what git did not give.
	Own *value.Dict
	// Fills is nil until it has been sifted. It holds the values that git left to the master.
	Fills *value.Dict
	// Trusted takes a value of Own that differs from git's for an override, though it has not been sifted.
	Trusted bool
}

var empty = value.NewDict(0)

// under returns the dict below a key, or an empty one.
func under(v value.Value) *value.Dict {
	if d, ok := v.(*value.Dict); ok {
		return d
	}
	return empty
}

// asJSON writes a key as JSON has it, where every key is a text.
func asJSON(key value.Value) string {
	if text, ok := key.(string); ok {
		return text
	}
	return strings.Trim(string(value.Compact.Append(nil, key)), `"`)
}

// counterparts maps each key of a dict, as JSON has it, to its value.
func counterparts(d *value.Dict) map[string]value.Value {
	all := make(map[string]value.Value, d.Len())
	for _, e := range d.Entries() {
		if !value.IsUnknown(e.Key) {
			all[asJSON(e.Key)] = e.Val
		}
	}
	return all
}

// same compares two values as they are after a trip through JSON.
func same(a, b value.Value) bool {
	if text, ok := a.(string); ok {
		return b == value.Value(text)
	}
	plain := func(v value.Value) value.Value { return value.ParseJSON(string(value.Compact.Append(nil, v)), false) }
	return value.Equal(plain(a), plain(b))
}

// IsGap reports whether git leaves some of a value to the master: it is unknown, or encrypted for a key that we lack.
func IsGap(v value.Value) bool {
	switch v := v.(type) {
	case string:
		return strings.Contains(v, standin.Text+"-") || strings.Contains(v, "-----BEGIN PGP MESSAGE-----")
	case value.Bytes:
		return IsGap(string(v))
	case *value.List:
		return slices.ContainsFunc(v.Items, IsGap)
	case *value.Dict:
		return value.IsOpen(v) || slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return IsGap(e.Val) })
	}
	return value.IsUnknown(v)
}

// Sift splits supplied pillar into what git does not give, and the values of git's gaps. The rest is git's, and is dropped.
func (t Tree) Sift(s Supplied) (own, fills *value.Dict) {
	return t.sift(t.Pillar, s.Own, cmp.Or(s.Fills, empty))
}

func (t Tree) sift(git, supplied, earlier *value.Dict) (own, fills *value.Dict) {
	own, fills = value.NewDict(0), earlier.Copy(0)
	given := counterparts(git)
	for _, e := range supplied.Entries() {
		val, isGiven := given[asJSON(e.Key)]
		inGit, gitHasDict := val.(*value.Dict)
		switch inner, isDict := e.Val.(*value.Dict); {
		case isDict && gitHasDict:
			before, _ := fills.Get(e.Key)
			innerOwn, innerFills := t.sift(inGit, inner, under(before))
			if innerOwn.Len() > 0 {
				own.Set(e.Key, innerOwn)
			}
			if innerFills.Len() > 0 {
				fills.Set(e.Key, innerFills)
			}
		case (isGiven && IsGap(val)) || (!isGiven && value.IsOpen(git) && !t.Foreign):
			fills.Set(e.Key, e.Val)
		case !isGiven || !same(val, e.Val):
			own.Set(e.Key, e.Val)
		}
	}
	return own, fills
}

// WithoutStale drops from sifted pillar each value that replaces one of git's, and that git gave in an earlier release.
func (t Tree) WithoutStale(own *value.Dict, earlier Tree) *value.Dict {
	return withoutStale(own, t.Pillar, earlier.Pillar)
}

func withoutStale(own, now, earlier *value.Dict) *value.Dict {
	kept, given, gave := value.NewDict(own.Len()), counterparts(now), counterparts(earlier)
	for _, e := range own.Entries() {
		current, isGiven := given[asJSON(e.Key)]
		old, wasGiven := gave[asJSON(e.Key)]
		_, isDict := current.(*value.Dict)
		if inner, ok := e.Val.(*value.Dict); ok && isDict {
			if inner = withoutStale(inner, under(current), under(old)); inner.Len() > 0 {
				kept.Set(e.Key, inner)
			}
		} else if !isGiven || !wasGiven || IsGap(old) || !same(old, e.Val) {
			kept.Set(e.Key, e.Val)
		}
	}
	return kept
}

// IsOverriddenBy reports whether sifted pillar replaces any of git's values.
func (t Tree) IsOverriddenBy(own *value.Dict) bool {
	f := filler{Tree: t}
	f.fill("", t.Pillar, own, empty)
	return f.differing != nil
}

// filler lays supplied pillar into git's, and notes where the two disagree. Paths have colons between their keys.
type filler struct {
	Tree
	overrides bool
	// extra holds the paths that git lacks, and differing those to which it gives another value.
	extra, differing []string
	// overlaps says that the two have some value in common, as a whole copy does. lacking says that
	// beside a key which git lacks there is one that only git has, and renamed that the two look alike.
	overlaps, lacking, renamed bool
}

// Fill returns the minion's pillar, and what it cannot tell about the supplied one.
func (t Tree) Fill(s Supplied) (*value.Dict, []*finding.Finding) {
	f := filler{Tree: t, overrides: s.Fills != nil || s.Trusted}
	pillar := f.fill("", t.Pillar, s.Own, cmp.Or(s.Fills, empty))
	var findings []*finding.Finding
	add := func(severity diag.Severity, hint, format string, paths []string) {
		if paths != nil {
			findings = append(findings, finding.New(diag.OutsidePillar, source.Pos{}, format, some(paths)).WithHint(hint).As(severity))
		}
	}
	const compare = "saltern diff and a server take out what git gave at the time; or supply only the keys that come from outside git"
	switch {
	case f.overrides:
		add(diag.Note, "if the copy was out of date, export it again", "the supplied pillar replaces the value in git of %s, so a change to it in git has no effect", f.differing)
	case t.Overridable:
		add(diag.Warning, compare, "the supplied pillar has another value than git for %s; git's is used, since it cannot be told whether that is newer or the master replaces it", f.differing)
	default:
		add(diag.Warning, "export the master's pillar again", "the supplied pillar has another value than git for %s, and git's is used", f.differing)
	}
	if !f.overrides {
		severity := diag.Note
		if (!t.Foreign && !t.Overridable) || f.renamed || (f.overlaps && f.lacking) {
			severity = diag.Warning
		}
		add(severity, compare, "only the supplied pillar has %s, and it cannot be told whether that comes from outside git or is an old copy of what git gave", f.extra)
	}
	return pillar, findings
}

func (f *filler) fill(path string, git, own, fills *value.Dict) *value.Dict {
	if own.Len()+fills.Len() == 0 && !value.HoldsUnknown(git) {
		return git
	}
	made := value.NewDict(git.Len())
	made.Ordered = git.Ordered
	supplied, filled, given := counterparts(own), counterparts(fills), counterparts(git)
	var onlyInGit []string
	for _, e := range git.Entries() {
		if value.IsUnknown(e.Key) {
			continue
		}
		key := asJSON(e.Key)
		if _, isSupplied := supplied[key]; !isSupplied {
			onlyInGit = append(onlyInGit, key)
		}
		made.Set(e.Key, f.choose(path, key, e.Val, supplied, filled))
	}
	for _, e := range fills.Entries() {
		if _, isGiven := given[asJSON(e.Key)]; !isGiven && value.IsOpen(git) {
			made.Set(e.Key, e.Val)
		}
	}
	for _, e := range own.Entries() {
		key := asJSON(e.Key)
		if _, isGiven := given[key]; isGiven {
			continue
		}
		if made.Set(e.Key, merged(filled[key], e.Val)); !value.IsOpen(git) || f.Foreign {
			f.extra = append(f.extra, path+key)
			f.lacking, f.renamed = f.lacking || onlyInGit != nil, f.renamed || (len(f.extra) < 100 && spell.Nearest(key, onlyInGit) != "")
		}
	}
	return made
}

// choose returns the value of a key that git has.
func (f *filler) choose(path, key string, inGit value.Value, own, fills map[string]value.Value) value.Value {
	path += key
	supplied, isSupplied := own[key]
	fill, isFilled := fills[key]
	_, suppliedIsDict := supplied.(*value.Dict)
	switch inner, isDict := inGit.(*value.Dict); {
	case isDict && (suppliedIsDict || !isSupplied):
		return f.fill(path+":", inner, under(supplied), under(fill))
	case IsGap(inGit) && isSupplied:
		return merged(fill, supplied)
	case IsGap(inGit) && isFilled:
		return fill
	case !isSupplied:
	case same(inGit, supplied):
		f.overlaps = true
	default:
		if f.differing = append(f.differing, path); f.overrides {
			return supplied
		}
	}
	return inGit
}

// merged lays one supplied value over another, which may be nil.
func merged(below, above value.Value) value.Value {
	a, isDict := below.(*value.Dict)
	if b, bothDicts := above.(*value.Dict); isDict && bothDicts {
		return data.MergeFrozen(a, b, "recurse", false, false)
	}
	return above
}

// Replaced says where pillar that is used in place of the tree's differs from it.
func (t Tree) Replaced(supplied *value.Dict) []*finding.Finding {
	f := filler{Tree: t}
	f.fill("", t.Pillar, supplied, empty)
	var paths []string
	for key := range counterparts(t.Pillar) {
		if !supplied.Has(key) {
			paths = append(paths, key)
		}
	}
	if slices.Sort(paths); !t.Foreign {
		paths = append(paths, f.extra...)
	}
	if paths = append(paths, f.differing...); paths == nil {
		return nil
	}
	return []*finding.Finding{
		finding.New(diag.OutsidePillar, source.Pos{}, "the supplied pillar is used in place of git's, and the two differ in %s, so states are not checked against what git gives", some(paths)).
			WithHint("export the master's pillar again, or remove outside_pillar: replace"),
	}
}

func some(paths []string) string {
	const shown = 3
	text := "'" + strings.Join(paths[:min(len(paths), shown)], "', '") + "'"
	if len(paths) > shown {
		text += " and more"
	}
	return text
}
