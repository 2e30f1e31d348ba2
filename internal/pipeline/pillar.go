package pipeline

import (
	"fmt"
	"io"
	"net/http"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/store"
)

// Pillar lists the sources of pillar of a saltenv's served release, or of the release that is named.
func (p *Pipeline) Pillar(saltenv, releaseID string) (*api.Pillar, error) {
	r, err := p.findGated(saltenv, releaseID)
	if err != nil {
		return nil, err
	}
	shown := func(layer releases.Layer) []api.Pillarenv {
		return convert(layer, func(e releases.Pillarenv) api.Pillarenv { return api.Pillarenv(e) })
	}
	pillar := &api.Pillar{Release: r.ID, Layers: convert(r.Pillar, shown), Pillarenvs: map[string][][]api.Pillarenv{}}
	for name, layers := range r.Pillarenvs {
		pillar.Pillarenvs[name] = convert(layers, shown)
	}
	return pillar, nil
}

// findGated is find, less the releases of commit ids and fallbacks, whose pillar has not passed the gate.
func (p *Pipeline) findGated(saltenv, releaseID string) (*releases.Release, error) {
	r, err := p.find(p.saltenvs.Now(), saltenv, releaseID)
	if err == nil && r.Unlisted {
		return nil, api.Problemf(http.StatusNotFound, "pillar is served only for the saltenvs that are listed")
	}
	return r, err
}

// PillarTree is the files of one pillarenv in one release.
type PillarTree struct{ tree Tree }

// PillarTree finds one of the snapshots that Pillar lists.
func (p *Pipeline) PillarTree(saltenv, releaseID, snapshot string) (t *PillarTree, err error) {
	r, err := p.findGated(saltenv, releaseID)
	if err != nil {
		return nil, err
	}
	if !r.ServesPillar(snapshot) {
		return nil, api.Problemf(http.StatusNotFound, "the release %s has no pillar with the snapshot %.40q", r.ID, snapshot)
	}
	t = &PillarTree{Tree{p: p, release: r, pinned: true}}
	t.tree.files, err = p.releases.Snapshot(snapshot)
	return t, err
}

// isStored reports whether a file of pillar has contents. A symlink may lead nowhere, and a file may be too large to keep.
func isStored(e *releases.Entry) bool {
	return e != nil && e.SHA256 != "" && e.Size <= store.MaxSecretBlob
}

// Files lists those that can be read.
func (t *PillarTree) Files() []api.File {
	files := []api.File{}
	for i := range t.tree.files.Files {
		if e := &t.tree.files.Files[i]; isStored(e) {
			files = append(files, shownFile(e))
		}
	}
	return files
}

// Open reads the file that has a hash.
func (t *PillarTree) Open(sum string) (io.ReadCloser, error) {
	e := t.tree.files.WithSum(sum)
	if !isStored(e) {
		return nil, api.Problemf(http.StatusNotFound, "that pillar has no file with that hash")
	}
	return t.tree.Open(shownFile(e))
}

// NoteMaster keeps how a master that asks for the served releases is set up. It is never a reason to fail the request.
func (p *Pipeline) NoteMaster(token *api.Token, id string, takesPillar bool) {
	if id != "" && inventory.CheckID(id) != nil {
		return
	}
	if err := p.Auth.NoteMaster(token.Name, id, takesPillar && token.ReadsPillar); err != nil {
		p.log.Debug("a master was not noted", "cause", err)
	}
}

func (p *Pipeline) masterWarnings() (warnings []string) {
	if len(p.config.PillarRoots)+len(p.config.GitPillar) == 0 {
		return nil
	}
	withoutPillar, _ := p.Auth.Masters()
	for _, master := range withoutPillar {
		warnings = append(warnings, fmt.Sprintf("The master %s takes its files from saltern, but not its pillar. "+
			"A held pillar push reaches its minions all the same, and a rollback gives them old states with new pillar. "+
			"Give it a token made with --pillar, and the ext_pillar that `saltern install-modules` prints.", master))
	}
	return warnings
}

func (p *Pipeline) servesPillarToMaster() bool {
	_, anyTakesPillar := p.Auth.Masters()
	return anyTakesPillar
}
