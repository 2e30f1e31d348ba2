package pipeline

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

func (p *Pipeline) shown(m *fleet.Minion) api.Minion {
	a := p.inventory.ActivityOf(m.ID)
	return api.Minion{
		ID: m.ID, Saltenv: cmp.Or(m.Saltenv, p.usual), HasPillar: m.Pillar != "", HasFacts: m.Facts != "", Updated: m.Updated,
		Pinned: m.Pinned || m.Saltenv != "", Pillarenv: m.Pillarenv,
		Enrolled: p.Auth.IsEnrolled(m.ID), LastRun: shownRun(a.LastRun), LastHighstate: shownResult(a.LastHighstate()), Applied: a.Applied, Cached: a.Cached,
	}
}

// Minions lists the inventory by name.
func (p *Pipeline) Minions() []api.Minion { return convert(p.inventory.Sorted(), p.shown) }

func countOfMinions(changed []records.Minion) string { return report.Count(len(changed), "minion") }

// Minion returns one record with its grains.
func (p *Pipeline) Minion(id string) (*api.Minion, error) {
	m, err := p.inventory.Get(id)
	if err != nil {
		return nil, err
	}
	shown := p.shown(m)
	shown.Grains, shown.OperatorGrains = json.RawMessage(cmp.Or(m.Compiled.Grains, "{}")), json.RawMessage(m.OperatorGrains)
	return &shown, nil
}

// SaltenvOf is a minion's own saltenv, or "" for the usual one.
func (p *Pipeline) SaltenvOf(id string) string { return p.inventory.Record(id).Saltenv }

// Patch changes a record, or makes it. A minion's own token may send only grains, facts and its mine.
func (p *Pipeline) Patch(by *api.Token, id string, patch api.MinionPatch) (*api.Minion, error) {
	isOwn := by.Role == api.RoleMinion
	if isOwn && (patch.OperatorGrains != nil || patch.Pillar != nil || patch.Saltenv != nil || patch.Pinned != nil || patch.Pillarenv != nil) {
		return nil, api.Problemf(http.StatusForbidden, "a minion may send only its grains, facts and mine")
	}
	edit := p.inventory.Edit()
	defer edit.End()
	m := p.inventory.Record(id)
	fields, err := p.apply(&m, patch, isOwn)
	if err != nil {
		return nil, err
	}
	events := []records.Event{{By: by.Name, Action: "change minion", Subject: id, Detail: strings.Join(fields, ", ")}}
	if isOwn {
		events = nil
	}
	changed := []records.Minion{m}
	if err := p.Judge.SiftPillar(changed, nil); err != nil {
		return nil, err
	}
	if _, err := edit.Save(changed, nil, events...); err != nil {
		return nil, err
	}
	return p.Minion(id)
}

// apply returns the names of the fields that a patch sets.
func (p *Pipeline) apply(m *records.Minion, patch api.MinionPatch, isOwn bool) (fields []string, err error) {
	for _, field := range []struct {
		name  string
		given json.RawMessage
		into  *string
	}{{"grains", patch.Grains, &m.Grains}, {"pillar", patch.Pillar, &m.Pillar}, {"facts", patch.Facts, &m.Facts}, {"mine", patch.Mine, &m.Mine}} {
		if field.given != nil {
			*field.into, fields = jsonText(field.given), append(fields, field.name)
		}
	}
	if patch.Pillar != nil {
		m.PillarFills = ""
	}
	// Pillar often picks files by grains.id, so a minion must not claim another's.
	if isOwn && patch.Grains != nil {
		name, _ := json.Marshal(map[string]string{"id": m.ID}) // strings cannot fail
		if m.Grains, err = inventory.Overlay(m.Grains, string(name)); err != nil {
			return nil, api.Problemf(http.StatusBadRequest, "grains: %v", err)
		}
	}
	if patch.OperatorGrains != nil {
		if m.OperatorGrains, err = inventory.Overlay(m.OperatorGrains, jsonText(patch.OperatorGrains)); err != nil {
			return nil, api.Problemf(http.StatusBadRequest, "operator_grains: %v", err)
		}
		if fields = append(fields, "operator grains"); m.OperatorGrains == "{}" || jsonText(patch.OperatorGrains) == "" {
			m.OperatorGrains = ""
		}
	}
	assigned, err := p.assignEnvironments(m, patch)
	return append(fields, assigned...), err
}

// Remove deletes a minion's record, and revokes its tokens.
func (p *Pipeline) Remove(by, id string) error {
	edit := p.inventory.Edit()
	defer edit.End()
	if _, err := p.inventory.Get(id); err != nil {
		return err
	}
	if err := p.Auth.RevokeMinion(by, id); err != nil {
		return err
	}
	if _, err := edit.Save(nil, []string{id}, records.Event{By: by, Action: "remove minion", Subject: id}); err != nil {
		return err
	}
	return p.Judge.ForgetHarm(id)
}

// Import takes what Salt prints for grains.items or pillar.items. Minions that it leaves out stay as they are.
func (p *Pipeline) Import(by string, kind inventory.Kind, text string) (*api.Imported, error) {
	table := inventory.Table{Kind: kind}
	if err := table.Parse(text, ""); err != nil {
		return nil, api.Problemf(http.StatusBadRequest, "cannot read the %s: %v", kind, err)
	}
	edit := p.inventory.Edit()
	defer edit.End()
	var changed []records.Minion
	for _, id := range slices.Sorted(maps.Keys(table.Entries)) {
		m := p.inventory.Record(id)
		switch _, err := p.inventory.Get(id); {
		case kind == inventory.Grains:
			p.forgetGrainOpts(&m)
			m.Grains = jsonText(table.Entries[id])
			if err := p.followGrainOpts(&m, m.Grains); err != nil {
				return nil, err
			}
		case err != nil:
			table.Warnings = append(table.Warnings, fmt.Sprintf("%q is not in the inventory, and its pillar is left out", id))
			continue
		default:
			m.Pillar, m.PillarFills = jsonText(table.Entries[id]), ""
		}
		changed = append(changed, m)
	}
	if err := p.Judge.SiftPillar(changed, nil); err != nil {
		return nil, err
	}
	counts, err := edit.Save(changed, nil, records.Event{By: by, Action: "import", Subject: string(kind), Detail: countOfMinions(changed)})
	return &api.Imported{Added: counts.Added, Changed: counts.Changed, Warnings: table.Warnings}, err
}

// importFiles follows the inventory that the configuration names, whenever it has changed.
func (p *Pipeline) importFiles() error {
	files := p.config.Inventory
	edit := p.inventory.Edit()
	defer edit.End()
	signature := signatureOf(files.Grains, files.Pillar, files.Facts)
	if files.Grains == "" || signature == p.imported {
		return nil
	}
	loaded, err := inventory.Load(files)
	if err != nil {
		return err
	}
	for _, warning := range loaded.Warnings {
		p.log.Warn("the inventory is incomplete", "cause", warning)
	}
	// Each replica has its own copy of the files, and a new holder of the lease must not undo later changes with the same contents.
	contents := hashOf(loaded.Minions)
	if stored, _ := p.durable.Get(records.ImportedKey); p.IsReplica() && strings.HasSuffix(string(stored), contents) {
		p.imported = signature
		return nil
	}
	listed := map[string]bool{}
	var changed []records.Minion
	for _, given := range loaded.Minions {
		m := p.inventory.Record(given.ID)
		p.forgetGrainOpts(&m)
		if m.FromFile, listed[m.ID] = true, true; m.Grains == "" || !p.Auth.IsEnrolled(m.ID) {
			m.Grains = jsonText(given.Grains)
		}
		if err := p.followGrainOpts(&m, given.Grains); err != nil {
			return err
		}
		// The same pillar is as old as it was, so it is not sifted anew against today's release.
		if pillar := jsonText(given.Pillar); pillar != "" && records.ShortHash([]byte(pillar)) != m.FilePillar {
			if m.FilePillar = records.ShortHash([]byte(pillar)); pillar != m.Pillar {
				m.Pillar, m.PillarFills = pillar, ""
			}
		}
		m.Facts = cmp.Or(jsonText(given.Facts), m.Facts)
		changed = append(changed, m)
	}
	// One that is only silent, or enrolled, or that an operator has set up, stays.
	var removed []string
	for _, shown := range p.Minions() {
		if m := p.inventory.Record(shown.ID); m.FromFile && !listed[m.ID] && !loaded.Silent[m.ID] && !m.IsAssigned() && m.OperatorGrains == "" && !shown.Enrolled {
			removed = append(removed, m.ID)
		}
	}
	event := records.Event{By: records.Automatic, Action: "import", Subject: filepath.Base(files.Grains), Detail: countOfMinions(changed)}
	if _, err := edit.Save(changed, removed, event); err != nil {
		return fmt.Errorf("cannot import the inventory %s: %w", files.Grains, err)
	}
	if err := p.durable.Commit(store.Change{Key: records.ImportedKey, Value: []byte(signature + " " + contents)}); err != nil {
		return err
	}
	p.imported = signature
	return nil
}

func hashOf(minions []compiler.Minion) string {
	hasher := sha256.New()
	for _, m := range minions {
		_, _ = fmt.Fprintf(hasher, "{%s %s %s %s}\n", m.ID, m.Grains, m.Pillar, m.Facts) // a hash cannot fail
	}
	return fmt.Sprintf("%.12x", hasher.Sum(nil))
}

func signatureOf(paths ...string) string {
	var text []byte
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return path == "" }) {
		within, _ := filepath.Glob(filepath.Join(path, "*"))
		for _, name := range append(within, path) {
			if info, err := os.Stat(name); err == nil {
				text = fmt.Appendln(text, name, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return records.ShortHash(text)
}

// jsonText compacts checked JSON, and gives "" for none or null.
func jsonText[T ~string | ~[]byte](text T) string {
	var out bytes.Buffer
	if json.Compact(&out, []byte(text)) != nil || out.String() == "null" {
		return ""
	}
	return out.String()
}

func (p *Pipeline) loadInventory() (err error) {
	imported, _ := p.durable.Get(records.ImportedKey) // without it, the files are read again
	p.imported, _, _ = strings.Cut(string(imported), " ")
	p.inventory, err = fleet.Open(p.journal, p.usual, p.Judge.Wake)
	return err
}
