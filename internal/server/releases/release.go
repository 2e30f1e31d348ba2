// Package releases keeps releases, their snapshots and their files in the durable store, and frees those that nothing reaches.
package releases

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// Release is what a saltenv is compiled from. It is never changed, and its id is the hash of its JSON.
type Release struct {
	ID string `json:"-"`
	// Unlisted says that it is of a commit id or a fallback, and is not stored.
	Unlisted bool   `json:"-"`
	Saltenv  string `json:"saltenv"`
	Commit   string `json:"commit"`
	// Pinned says that the highstate is pinned to the saltenv.
	Pinned   bool     `json:"pinned"`
	Settings Settings `json:"settings"`
	// States gives every saltenv's snapshot at the time, since a later minion may read any. Names gives their order.
	States map[string]string `json:"states"`
	Names  []string          `json:"names"`
	// Pillar holds pillar_roots and then each git pillar. PillarAsBase is what a preview of the branch gets.
	Pillar       []Layer `json:"pillar"`
	PillarAsBase []Layer `json:"pillar_as_base,omitempty"`
	// Catalog, if set, names the record that holds States and Names, which are then not stored here.
	Catalog string `json:"catalog,omitempty"`
	// Pillarenvs holds the pillar of the minions that set a pillarenv of their own, where Pillar does not have it.
	Pillarenvs map[string][]Layer `json:"pillarenvs,omitempty"`
}

// sharedCatalog is the saltenvs at one moment, for all the releases that were made then.
type sharedCatalog struct {
	States map[string]string `json:"states"`
	Names  []string          `json:"names"`
}

// With more saltenvs than this, releases share their list. A copy in each would grow with their square.
const maxListedInRelease = 32

// Settings are those that a release is compiled with.
type Settings struct {
	Salt              string `json:"salt"`
	SaltVersion       int    `json:"salt_version"`
	VersionFromGrains bool   `json:"version_from_grains"`
	ReplacePillar     bool   `json:"replace_pillar"`
}

// Layer is one source of pillar.
type Layer []Pillarenv

// Pillarenv is one environment of a layer.
type Pillarenv struct {
	Name     string `json:"name"`
	Snapshot string `json:"snapshot"`
}

// Seal gives the release its id, and returns its record.
func (r *Release) Seal() store.Change {
	stored := *r
	if r.Catalog != "" {
		stored.States, stored.Names = nil, nil
	}
	change := records.Put("", stored)
	r.ID = records.ShortHash(change.Value)
	change.Key = records.ReleasePrefix + r.ID
	return change
}

// handedDown lists the master's settings that decide how a minion runs states and renders templates.
var handedDown = strings.Fields(`renderer failhard state_aggregate jinja_env jinja_sls_env jinja_lstrip_blocks jinja_trim_blocks allow_undefined`)

// NodeOptions returns the settings that a node must run with.
func (r *Release) NodeOptions() (options map[string]json.RawMessage) {
	// The settings were checked before they became a release.
	text, _ := compiler.YAMLToJSON(r.Settings.Salt)
	_ = json.Unmarshal([]byte(text), &options)
	maps.DeleteFunc(options, func(name string, _ json.RawMessage) bool { return !slices.Contains(handedDown, name) })
	return options
}

// Pin is the saltenv that the highstate is pinned to, or "".
func (r *Release) Pin() string {
	if r.Pinned {
		return r.Saltenv
	}
	return ""
}

// CompilesAlike reports whether two releases differ only in saltenvs that e does not read.
func (r *Release) CompilesAlike(other *Release, e *records.Env) bool {
	sameLayers := func(a, b []Layer) bool { return slices.EqualFunc(a, b, slices.Equal) }
	return r.Settings == other.Settings && r.Pinned == other.Pinned && sameLayers(r.Pillar, other.Pillar) && sameLayers(r.PillarAsBase, other.PillarAsBase) &&
		maps.EqualFunc(r.Pillarenvs, other.Pillarenvs, sameLayers) &&
		(!e.ReadsAll || slices.Equal(r.Names, other.Names)) &&
		!slices.ContainsFunc(e.Reads, func(name string) bool { return r.States[name] != other.States[name] })
}

func (r *Release) pillarSnapshots() (ids []string) {
	for _, l := range slices.Concat(r.Pillar, r.PillarAsBase, r.ownPillar()) {
		for _, e := range l {
			ids = append(ids, e.Snapshot)
		}
	}
	return ids
}

// AsBase returns the release that base would have with this branch's files.
func (r *Release) AsBase(usual string) *Release {
	preview := *r
	preview.States, preview.Pinned, preview.Pillar = maps.Clone(r.States), false, r.PillarAsBase
	preview.States[usual] = r.States[r.Saltenv]
	// The minions whose pillarenv is base get the branch's pillar too.
	preview.Pillarenvs = maps.Clone(r.Pillarenvs)
	maps.DeleteFunc(preview.Pillarenvs, func(name string, _ []Layer) bool { return hasPillarenv(preview.Pillar, name) })
	return &preview
}

// InPlaceOf returns the release that another saltenv would have with this one's files. Its pillar comes along where it is compiled as base.
func (r *Release) InPlaceOf(other *Release) *Release {
	moved := *other
	moved.States = maps.Clone(other.States)
	if moved.States[other.Saltenv], moved.PillarAsBase = r.States[r.Saltenv], r.PillarAsBase; !r.Pinned {
		moved.PillarAsBase = r.Pillar
	}
	if !other.Pinned {
		moved.Pillar = moved.PillarAsBase
	}
	return &moved
}

// CompiledFrom lists the snapshots of the saltenvs that e reads, and of the pillarenvs that go with them.
func (r *Release) CompiledFrom(e *records.Env) (ids []string) {
	names := append([]string{e.Name}, e.Reads...)
	for _, name := range names {
		if id := r.States[name]; id != "" {
			ids = append(ids, id)
		}
	}
	for _, l := range r.Pillar {
		for _, pillar := range l {
			// A pillarenv that is named after another branch is that branch's.
			if slices.Contains(names, pillar.Name) || r.States[pillar.Name] == "" {
				ids = append(ids, pillar.Snapshot)
			}
		}
	}
	for _, pillar := range slices.Concat(r.ownPillar()...) {
		ids = append(ids, pillar.Snapshot)
	}
	return ids
}

// ShareCatalog returns the record that releases may name in place of their own list of saltenvs, if that list is long.
func ShareCatalog(states map[string]string, names []string) (id string, changes []store.Change) {
	if len(names) <= maxListedInRelease {
		return "", nil
	}
	text := records.Put("", sharedCatalog{states, names}).Value
	return records.ShortHash(text), []store.Change{{Key: records.CatalogPrefix + records.ShortHash(text), Value: text}}
}
