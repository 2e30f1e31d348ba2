package pipeline

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/store"
)

// release is what a saltenv is compiled from. It is never changed, and its id is the hash of its JSON.
type release struct {
	id string
	// unlisted says that it is of a commit id or a fallback, and is not stored.
	unlisted bool
	Saltenv  string `json:"saltenv"`
	Commit   string `json:"commit"`
	// Pinned says that the highstate is pinned to the saltenv.
	Pinned   bool     `json:"pinned"`
	Settings settings `json:"settings"`
	// States gives every saltenv's snapshot at the time, since a later minion may read any. Names gives their order.
	States map[string]string `json:"states"`
	Names  []string          `json:"names"`
	// Pillar holds pillar_roots and then each git pillar. PillarAsBase is what a preview of the branch gets.
	Pillar       []layer `json:"pillar"`
	PillarAsBase []layer `json:"pillar_as_base,omitempty"`
	// Catalog, if set, names the record that holds States and Names, which are then not stored here.
	Catalog string `json:"catalog,omitempty"`
}

// sharedCatalog is the saltenvs at one moment, for all the releases that were made then.
type sharedCatalog struct {
	States map[string]string `json:"states"`
	Names  []string          `json:"names"`
}

// With more saltenvs than this, releases share their list. A copy in each would grow with their square.
const maxListedInRelease = 32

type settings struct {
	Salt              string `json:"salt"`
	SaltVersion       int    `json:"salt_version"`
	VersionFromGrains bool   `json:"version_from_grains"`
	ReplacePillar     bool   `json:"replace_pillar"`
}

type layer []pillarenv

type pillarenv struct {
	Name     string `json:"name"`
	Snapshot string `json:"snapshot"`
}

// newRelease puts a saltenv together from a catalog. The caller holds sources.mu.
func (p *Pipeline) newRelease(c *catalog, name string) (r *release, err error) {
	r = &release{
		Saltenv: name, Commit: c.commits[name], Pinned: name != p.usual, States: c.snapshots, Names: c.Saltenvs, Catalog: c.sharedID,
		Settings: settings{p.config.Salt, p.config.SaltVersion, p.config.VersionFromGrains, p.config.ReplacePillar},
	}
	if r.Pillar, err = p.ingestPillar(c.Pillar(r.pin())); err == nil && r.Pinned {
		r.PillarAsBase, err = p.ingestPillar(c.PillarAsBase(name))
	}
	return r, err
}

func (p *Pipeline) ingestPillar(layers [][]site.Env) ([]layer, error) {
	stored := make([]layer, len(layers))
	for i, envs := range layers {
		for _, e := range envs {
			id, err := p.ingest(e.Tree, true)
			if err != nil {
				return nil, err
			}
			stored[i] = append(stored[i], pillarenv{e.Name, id})
		}
	}
	return stored, nil
}

// seal gives the release its id, and returns its record.
func (r *release) seal() store.Change {
	stored := *r
	if r.Catalog != "" {
		stored.States, stored.Names = nil, nil
	}
	change := records.Put("", stored)
	r.id = shortHash(change.Value)
	change.Key = records.ReleasePrefix + r.id
	return change
}

// handedDown lists the master's settings that decide how a minion runs states and renders templates.
var handedDown = strings.Fields(`renderer failhard state_aggregate jinja_env jinja_sls_env jinja_lstrip_blocks jinja_trim_blocks allow_undefined`)

func (r *release) nodeOptions() (options map[string]json.RawMessage) {
	// The settings were checked before they became a release.
	text, _ := compiler.YAMLToJSON(r.Settings.Salt)
	_ = json.Unmarshal([]byte(text), &options)
	maps.DeleteFunc(options, func(name string, _ json.RawMessage) bool { return !slices.Contains(handedDown, name) })
	return options
}

func (r *release) pin() string {
	if r.Pinned {
		return r.Saltenv
	}
	return ""
}

// compilesAlike reports whether two releases differ only in saltenvs that e does not read.
func (r *release) compilesAlike(other *release, e *records.Env) bool {
	sameLayers := func(a, b []layer) bool { return slices.EqualFunc(a, b, slices.Equal) }
	return r.Settings == other.Settings && r.Pinned == other.Pinned && sameLayers(r.Pillar, other.Pillar) && sameLayers(r.PillarAsBase, other.PillarAsBase) &&
		(!e.ReadsAll || slices.Equal(r.Names, other.Names)) &&
		!slices.ContainsFunc(e.Reads, func(name string) bool { return r.States[name] != other.States[name] })
}

func (r *release) pillarSnapshots() (ids []string) {
	for _, l := range slices.Concat(r.Pillar, r.PillarAsBase) {
		for _, e := range l {
			ids = append(ids, e.Snapshot)
		}
	}
	return ids
}

func (p *Pipeline) release(id string) (*release, error) {
	if known, ok := p.releases.Load(id); ok {
		return known.(*release), nil
	}
	text, err := p.durable.Get(records.ReleasePrefix + id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, api.Problemf(http.StatusNotFound, "there is no release %.40q; a replaced one is kept only for a while", id)
	}
	r := &release{id: id}
	if err == nil {
		err = json.Unmarshal(text, r)
	}
	if err == nil && r.Catalog != "" {
		err = p.readCatalog(r)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the release %s: %w", id, err)
	}
	p.releases.Store(id, r)
	return r, nil
}

func (p *Pipeline) readCatalog(r *release) error {
	known, ok := p.catalogs.Load(r.Catalog)
	if !ok {
		text, err := p.durable.Get(records.CatalogPrefix + r.Catalog)
		shared := &sharedCatalog{}
		if err = cmp.Or(err, json.Unmarshal(text, shared)); err != nil {
			return err
		}
		known, _ = p.catalogs.LoadOrStore(r.Catalog, shared)
	}
	r.States, r.Names = known.(*sharedCatalog).States, known.(*sharedCatalog).Names
	return nil
}

// asBase returns the release that base would have with this branch's files.
func (r *release) asBase(usual string) *release {
	preview := *r
	preview.States, preview.Pinned, preview.Pillar = maps.Clone(r.States), false, r.PillarAsBase
	preview.States[usual] = r.States[r.Saltenv]
	return &preview
}

// inPlaceOf returns the release that another saltenv would have with this one's files. Its pillar comes along where it is compiled as base.
func (r *release) inPlaceOf(other *release) *release {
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

func (p *Pipeline) compilerRelease(r *release) *compiler.Release {
	out := &compiler.Release{Settings: r.Settings.Salt, Saltenv: r.pin(), States: compiler.Roots{
		Names: r.Names, Open: func(name string) (*compiler.Snapshot, error) { return p.forCompiler(r.States[name]) },
	}}
	for i, l := range r.Pillar {
		roots := compiler.Roots{Open: func(name string) (*compiler.Snapshot, error) {
			return p.forCompiler(l[slices.IndexFunc(l, func(e pillarenv) bool { return e.Name == name })].Snapshot)
		}}
		for _, e := range l {
			roots.Names = append(roots.Names, e.Name)
		}
		if i == 0 {
			out.Pillar = roots
		} else {
			out.GitPillar = append(out.GitPillar, roots)
		}
	}
	return out
}

// options are those of the checks.
func (p *Pipeline) options(r *release) compiler.Options {
	o := compiler.Options{
		SaltVersion: r.Settings.SaltVersion, VersionFromGrains: r.Settings.VersionFromGrains, ReplacePillar: r.Settings.ReplacePillar,
		Severities: p.config.Severities, Site: p.config.CompilerOptions().Site, HideSecrets: true, KeepPlans: true, Deployable: true,
	}
	if p.keys != nil {
		o.Decrypt = p.keys.Decrypt
	}
	return p.withPython(o)
}

// forNode returns the options of a plan that a node is given.
func (p *Pipeline) forNode(r *release) compiler.Options {
	o := p.options(r)
	o.AskNode = true
	return o
}

// checksAreServed reports whether the plans that the gate has checked are the ones that nodes get.
func (p *Pipeline) checksAreServed() bool {
	return p.python.pool == nil && len(p.config.Site.Assumptions) == 0
}
