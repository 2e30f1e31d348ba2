package compiler

import (
	"context"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/secret"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Outline is what it takes to read a minion's results: where its states are written, and which texts are secret.
type Outline struct {
	// KnowsSecrets is false if some of pillar could not be computed or decrypted, so that Mask may miss a secret.
	KnowsSecrets bool

	masker *strings.Replacer
	places map[[2]string]*highstate.Chunk
}

// Outline compiles one minion, and reuses what builds have rendered.
func (c *Compiler) Outline(ctx context.Context, release *Release, minion Minion, options Options) (o *Outline, err error) {
	defer catchFault(&err)
	b, err := newBuild(release, options)
	if err != nil {
		return nil, err
	}
	r, err := readRecord(minion, &b.options)
	if err != nil {
		return nil, err
	}
	w := b.newWorker(ctx, c.currentCache())
	w.startMinion(minion.ID, r, r.facts)
	w.guard(func() { w.run(r) })
	o = &Outline{masker: w.resultMasker(r), places: map[[2]string]*highstate.Chunk{}}
	o.KnowsSecrets = !w.waits && !w.job.Findings.Failed() && (options.Decrypt != nil || !w.session.Door().MetEncrypted)
	for _, chunk := range slices.Backward(w.content.States) {
		o.places[[2]string{chunk.ID, chunk.State + "." + chunk.Function}] = chunk
	}
	return o, context.Cause(ctx)
}

// Place is where a state is written. It has no file if the plan has no such state.
func (o *Outline) Place(id, function string) diag.Place {
	if chunk := o.places[[2]string{id, function}]; chunk != nil {
		return lineOf(chunk.At)
	}
	return diag.Place{}
}

// Mask takes the minion's secrets out of a text.
func (o *Outline) Mask(text string) string { return o.masker.Replace(text) }

// A shorter text of a fact or of outside pillar is more likely a word than a secret, unless its key says otherwise.
const minSecretLength = 8

// resultMasker masks what diagnostics do, and also the texts from outside the tree, of which nothing is known.
func (w *worker) resultMasker(r *record) *strings.Replacer {
	texts, foreign := w.newMasker().texts, []value.Value{r.pillar, r.fills}
	for _, fact := range r.facts {
		foreign = append(foreign, fact)
	}
	secret.Walk(value.NewTuple(foreign...), false, func(value.Value) bool { return false }, func(s secret.Scalar) {
		text, _ := s.Value.(string)
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); !s.IsKey && len(line) >= minSecretLength {
				texts = append(texts, line)
			}
		}
	})
	return secret.NewReplacer(texts, func(string) string { return secret.Mask })
}

func lineOf(at source.Loc) diag.Place {
	place, _ := ledger.Place(at.Pos(), "")
	return place
}
