package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/part"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/version"
	"github.com/saltern/saltern/store"
)

// In the cache, all that a plan depends on leads to its ETag; an ETag leads to the plan's
// status, diagnostics and list of parts; and each part, and each base of parts, is stored once.
const (
	inputsPrefix = "i"
	planPrefix   = "m"
	partPrefix   = "p"
	basePrefix   = "b"
	// A part is named by this much of its hash.
	partKeyBytes = 12
)

func (p *Pipeline) cacheKey(r *releases.Release, m compiler.Minion) string {
	hasher, keyID := sha256.New(), ""
	if p.keys != nil {
		keyID = p.keys.ID
	}
	for _, text := range []string{version.Compiler(), keyID, fmt.Sprint(p.config.Severities, p.config.Site, p.config.Python), r.ID, m.ID, m.Grains, m.Pillar, m.PillarFills} {
		hasher.Write(binary.AppendUvarint(nil, uint64(len(text))))
		hasher.Write([]byte(text))
	}
	return inputsPrefix + string(hasher.Sum(nil)[:16])
}

// cachedPlan returns nil unless the whole plan is there and has the ETag that it is stored under.
func (p *Pipeline) cachedPlan(key string) *plan.Encoded {
	etag := string(p.cache.Get(key))
	text := p.cache.Get(planPrefix + etag)
	count, width := binary.Uvarint(text)
	if width <= 0 || count > uint64(len(text)-width)/partKeyBytes {
		return nil
	}
	names, rest := text[width:][:count*partKeyBytes], text[width:][count*partKeyBytes:]
	e := &plan.Encoded{}
	if json.Unmarshal(rest, &[]any{&e.Status, &e.Diagnostics}) != nil {
		return nil
	}
	for name := range slices.Chunk(names, partKeyBytes) {
		piece := p.cachedPart(name)
		if piece == nil {
			return nil
		}
		e.Parts = append(e.Parts, piece)
	}
	if etagOf(e) != etag {
		return nil
	}
	return e
}

// cachedPart reads a part, which is stored after the name of its base, or after zeros.
func (p *Pipeline) cachedPart(name []byte) *part.Part {
	stored := p.cache.Get(partPrefix + string(name))
	if len(stored) < partKeyBytes {
		return nil
	}
	if [partKeyBytes]byte(stored) == [partKeyBytes]byte{} {
		return part.New(stored[partKeyBytes:])
	}
	base := p.cache.Get(basePrefix + string(stored[:partKeyBytes]))
	return part.NewBase(base).Restore(stored[partKeyBytes:])
}

// planBatch gathers entries, and leaves out those that it has written before.
type planBatch struct {
	changes        []store.Change
	written, bases map[[partKeyBytes]byte]bool
	etags          map[string]bool
}

func (b *planBatch) add(key, etag string, e *plan.Encoded) *planBatch {
	if b.written == nil {
		b.written, b.bases, b.etags = map[[partKeyBytes]byte]bool{}, map[[partKeyBytes]byte]bool{}, map[string]bool{}
	}
	if b.changes = append(b.changes, store.Change{Key: key, Value: []byte(etag)}); b.etags[etag] {
		return b
	}
	text := binary.AppendUvarint(nil, uint64(len(e.Parts)))
	for _, p := range e.Parts {
		text = append(text, p.SHA256[:partKeyBytes]...)
		b.addPart(p)
	}
	rest, _ := json.Marshal([]any{e.Status, e.Diagnostics}) // plain data cannot fail
	b.etags[etag], b.changes = true, append(b.changes, store.Change{Key: planPrefix + etag, Value: append(text, rest...)})
	return b
}

func (b *planBatch) addPart(p *part.Part) {
	name, base := [partKeyBytes]byte(p.SHA256[:]), [partKeyBytes]byte{}
	if b.written[name] {
		return
	}
	if p.Base != nil {
		if base = [partKeyBytes]byte(p.Base.SHA256[:]); !b.bases[base] {
			b.bases[base], b.changes = true, append(b.changes, store.Change{Key: basePrefix + string(base[:]), Value: p.Base.Data})
		}
	}
	b.written[name], b.changes = true, append(b.changes, store.Change{Key: partPrefix + string(name[:]), Value: slices.Concat(base[:], p.Data)})
}

// Plans are written once pushes have paused for this long. They serve only a restart.
const settle = 2 * time.Second

// newPlanWriter returns the step that copies served plans to the cache.
func (p *Pipeline) newPlanWriter() func(context.Context) {
	var batch planBatch
	saved, epoch := map[string]*builds.Built{}, p.cache.Epoch()
	return func(ctx context.Context) {
		select {
		case <-time.After(settle):
		case <-ctx.Done():
			return
		}
		served := p.saltenvs.Now().Served
		if now := p.cache.Epoch(); now != epoch || len(batch.written) > 1<<20 {
			batch, epoch = planBatch{}, now
		}
		maps.DeleteFunc(saved, func(name string, _ *builds.Built) bool { return served[name] == nil })
		for name, b := range served {
			if p.config.CacheBytes == 0 || !p.checksAreServed() || saved[name] == b {
				continue
			}
			if err := p.savePlans(ctx, &batch, b, saved[name]); err != nil {
				p.log.Debug("plans are not cached", "cause", err)
				batch = planBatch{}
				delete(saved, name)
				continue
			}
			saved[name] = b
			p.log.Debug("cached the plans", "saltenv", name, "release", b.Release.ID)
		}
	}
}

func (p *Pipeline) savePlans(ctx context.Context, batch *planBatch, b, earlier *builds.Built) error {
	flush := func() error {
		changes := batch.changes
		batch.changes = nil
		return cmp.Or(ctx.Err(), p.cache.Put(changes))
	}
	for minion := range b.Build.Minions() {
		if minion.Facts != "" || b.Build.IsTransient(minion.ID) || (earlier != nil && earlier.Release == b.Release && earlier.Build.Holds(minion)) {
			continue
		}
		encoded := b.Build.Plan(minion.ID)
		if batch.add(p.cacheKey(b.Release, minion), etagOf(encoded), encoded); len(batch.changes) < 1000 {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return flush()
}
