package compiler

import (
	"cmp"
	"context"

	"github.com/saltern/saltern/compiler/internal/tree"
)

// Targeted says which of a release's top files have a target for its highstate, whether or not that matches.
type Targeted struct {
	States bool
	// Pillars counts the sources of pillar that have one.
	Pillars int
}

// Targeted reads the top files as they are for one minion.
func (c *Compiler) Targeted(ctx context.Context, release *Release, minion Minion, options Options) (t Targeted, err error) {
	defer catchFault(&err)
	b, err := newBuild(release, options)
	if err != nil {
		return t, err
	}
	w := b.newWorker(ctx, c.currentCache())
	_, err = w.compile(minion)
	layers := map[tree.Layer]bool{}
	for _, target := range w.targets {
		layers[target.Env.Layer] = true
	}
	t.States = layers[tree.States]
	delete(layers, tree.States)
	t.Pillars = len(layers)
	return t, cmp.Or(err, context.Cause(ctx))
}

// HasTargets reports whether the top files give a release's highstate any target, as they read for one minion.
func (c *Compiler) HasTargets(ctx context.Context, release *Release, minion Minion, options Options) (has bool, err error) {
	t, err := c.Targeted(ctx, release, minion, options)
	return t.States, err
}
