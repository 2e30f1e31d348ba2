package fetch

import "github.com/saltern/saltern/internal/server/releases"

// ownPillar stores the pillar of the minions that set a pillarenv which the release's usual pillar lacks.
func (f *Fetcher) ownPillar(in releases.Intake, c *Catalog, r *releases.Release) (stored map[string][]releases.Layer, err error) {
	for _, name := range f.Fleet.Pillarenvs(r.Saltenv) {
		layers := c.OwnPillar(r.Pin(), name, c.Pillar(r.Pin()))
		if layers == nil {
			continue
		}
		if stored == nil {
			stored = map[string][]releases.Layer{}
		}
		if stored[name], err = in.IngestPillar(layers); err != nil {
			return nil, err
		}
	}
	return stored, nil
}
