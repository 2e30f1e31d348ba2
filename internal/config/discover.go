package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

func exists(parts ...string) bool {
	_, err := os.Stat(filepath.Join(parts...))
	return err == nil
}

// Find reads a folder's saltern.yaml, or else discovers its tree.
func Find(dir string) (*Config, error) {
	if exists(dir, DefaultName) {
		return LoadForChecks(filepath.Join(dir, DefaultName))
	}
	return Discover(dir)
}

// Discover makes a configuration for the tree in a folder: one with a top file in a usual place, or a bare formula.
func Discover(dir string) (*Config, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	places := []string{".", "salt", "states", "srv/salt", "salt/states", "salt/roots", "state"}
	holdsSLS := func(place string) bool {
		entries, _ := os.ReadDir(filepath.Join(absolute, place))
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
			return filepath.Ext(e.Name()) == ".sls" || exists(absolute, place, e.Name(), "init.sls")
		})
	}
	i := slices.IndexFunc(places, func(place string) bool { return exists(absolute, place, "top.sls") })
	if i < 0 {
		i = slices.IndexFunc(places, holdsSLS)
	}
	if i < 0 {
		return nil, fmt.Errorf("found neither %s nor a Salt tree in %s; run `saltern init`, or name a configuration with --config", DefaultName, absolute)
	}
	states := filepath.Join(absolute, places[i])
	c := &Config{Dir: absolute, FileRoots: []Roots{{"base", []string{states}}}, Own: (&reader{dir: absolute}).own(nil)}
	for _, place := range []string{"../pillar", "../pillars", "pillar"} {
		// Beside a bare formula there may be anything, so only a top file makes it pillar.
		if pillar := filepath.Join(states, place); exists(pillar, "top.sls") || (i > 0 && place != "pillar" && exists(pillar)) {
			c.PillarRoots = []Roots{{"base", []string{pillar}}}
			break
		}
	}
	return c, nil
}
