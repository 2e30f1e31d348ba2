package judge

import (
	"context"
	"errors"
	"io"
	"maps"
	"time"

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
	wholeBytes   int64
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
			j.usedCache.Store(true)
		}
	}
	return e
}

// Builds are saved once this long has passed, so that one write covers a burst of pushes.
const savePause = 2 * time.Second

// KeepSaving writes the served builds and the bases of previews to the cache, for the next start. It does so a last time when the context ends.
func (j *Judge) KeepSaving(ctx context.Context) {
	for isLast := false; !isLast; {
		select {
		case <-j.built:
		case <-ctx.Done():
		}
		select {
		case <-time.After(savePause):
		case <-ctx.Done():
		}
		isLast = ctx.Err() != nil
		j.saveBuilds()
	}
}

// What has been replaced may take this many times the room of the builds, and at least minSlack, before the cache is emptied.
const maxSlack, minSlack = 4, 64 << 20

func (j *Judge) saveBuilds() {
	if j.Config.CacheBytes == 0 || (j.python.pool != nil && j.python.pool.HasStoppedAJob()) {
		return
	}
	all := map[string]*compiler.Build{}
	for saltenv, b := range j.Saltenvs.Now().Served {
		all[servedName(saltenv)] = b.BuildOrNil()
		all[previewName(saltenv)] = j.previews.base(saltenv)
	}
	maps.DeleteFunc(j.saved, func(name string, _ savedBuild) bool { return all[name] == nil })
	var needed int64
	for _, s := range j.saved {
		needed += s.wholeBytes
	}
	var err error
	if needed > 0 && j.Cache.Bytes() > needed+max(maxSlack*needed, minSlack) {
		err = j.Cache.Empty()
	}
	for name, b := range all {
		if b != nil {
			err = errors.Join(err, j.save(name, b))
		}
	}
	if j.usedCache.Swap(false) {
		err = errors.Join(err, j.Cache.FreeMemory())
	}
	if err != nil {
		j.Log.Debug("the builds are not all saved", "cause", err)
	}
}

func (j *Judge) save(name string, b *compiler.Build) (err error) {
	s, epoch := j.saved[name], j.Cache.Epoch()
	// At a start, the cache holds what has been restored from it.
	if s.epoch == epoch && b.CountSince(max(s.later, compiler.Restored)) == 0 {
		return nil
	}
	j.usedCache.Store(true)
	write := func(blob string, since compiler.Mark) (int64, error) {
		return plancache.WriteBlob(j.Cache, name+blob, func(to io.Writer) error { return b.Save(to, since) })
	}
	if s.epoch != epoch || 2*b.CountSince(s.whole) >= b.CountSince(0) {
		s.whole = b.Mark()
		if s.wholeBytes, err = write(wholeBlob, 0); err != nil {
			return err
		}
	}
	if _, err = write(laterBlob, s.whole); err != nil {
		return err
	}
	s.later, s.epoch = b.Mark(), epoch
	j.saved[name] = s
	j.Log.Debug("saved a build", "build", name)
	return nil
}
