package judge

import (
	"errors"
	"io"
	"maps"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/server/plancache"
)

// A build is saved in two blobs: all of it as it once was, and what has been compiled since. A push rewrites only the second.
const wholeBlob, laterBlob = " whole", " later"

func servedName(saltenv string) string  { return "served " + saltenv }
func previewName(saltenv string) string { return "preview " + saltenv }

// savedBuild is what the cache holds under one name.
type savedBuild struct {
	// whole and later are the marks of the builds that the two blobs were written from.
	whole, later compiler.Mark
	epoch        int
}

// earlier returns the previous build, or if there is none, what was saved before a restart.
func (j *Judge) earlier(previous *compiler.Build, name string) compiler.Earlier {
	if previous != nil {
		return compiler.Earlier{Build: previous}
	}
	var e compiler.Earlier
	for _, blob := range []string{laterBlob, wholeBlob} {
		if data := plancache.ReadBlob(j.Cache, name+blob); len(data) > 0 {
			e.Saved = append(e.Saved, data)
		}
	}
	return e
}

// SaveBuilds writes the served builds and the bases of previews to the cache, for the next start.
func (j *Judge) SaveBuilds() {
	j.saving.Lock()
	defer j.saving.Unlock()
	if j.Config.CacheBytes == 0 || (j.python.pool != nil && j.python.pool.HasStoppedAJob()) {
		return
	}
	all := map[string]*compiler.Build{}
	for saltenv, b := range j.Saltenvs.Now().Served {
		all[servedName(saltenv)] = b.BuildOrNil()
		all[previewName(saltenv)] = j.previews.base(saltenv)
	}
	maps.DeleteFunc(j.saved, func(name string, _ savedBuild) bool { return all[name] == nil })
	for name, b := range all {
		if b == nil {
			continue
		}
		if err := j.save(name, b); err != nil {
			j.Log.Debug("a build is not saved", "build", name, "cause", err)
		}
	}
}

func (j *Judge) save(name string, b *compiler.Build) (err error) {
	s, epoch := j.saved[name], j.Cache.Epoch()
	// At a start, the cache holds what has been restored from it.
	if s.epoch == epoch && b.CountSince(max(s.later, compiler.Restored)) == 0 {
		return nil
	}
	write := func(blob string, since compiler.Mark) error {
		return plancache.WriteBlob(j.Cache, name+blob, func(to io.Writer) error { return b.Save(to, since) })
	}
	if s.epoch == epoch && 2*b.CountSince(s.whole) < b.CountSince(0) {
		err = write(laterBlob, s.whole)
	} else {
		s.whole, err = b.Mark(), errors.Join(write(wholeBlob, 0), write(laterBlob, b.Mark()))
	}
	if s.later, s.epoch = b.Mark(), epoch; err == nil {
		j.saved[name] = s
		j.Log.Debug("saved a build", "build", name)
	}
	return err
}
