package compiler

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/secret"
	"github.com/saltern/saltern/compiler/internal/value"
)

// hiddenPillar is what a worker remembers while minion after minion has the same secrets.
type hiddenPillar struct {
	secrets []string
	reused  reused
	// done holds the replacements of the lists and dicts, most of which the next minion has too.
	done map[visit]value.Value
}

// maxRemembered bounds done, which also gathers what is each minion's own.
const maxRemembered = 1 << 12

func (w *worker) hidePillar(pillar *value.Dict) *value.Dict {
	chosen, r := w.build.options.StandIns, w.replacer
	if !chosen.Encrypted && chosen.Keys == "" && !w.lacksKey() {
		return pillar
	}
	// A secret under one key is also hidden under the others, so every replacement depends on all of them.
	if secrets := w.secretTexts(pillar); r.last.done == nil || len(r.last.done) > maxRemembered || !slices.Equal(secrets, r.last.secrets) {
		r.last = hiddenPillar{secrets, newReused(secrets), map[visit]value.Value{}}
	}
	r.reused, r.done = r.last.reused, r.last.done
	defer func() { r.reused = reused{} }()
	return r.visit(pillar, secretsOnly).(*value.Dict)
}

// secretTexts lists the values under a pillar's secret keys. Each top-level value is searched once for all the minions that have it.
func (w *worker) secretTexts(pillar *value.Dict) (all []string) {
	known, choice := &w.session.Cache.Derived, value.SumText("secret texts"+w.build.options.StandIns.Keys)
	isSecret := func(key value.Value) bool { return w.replacer.within(key, secretsOnly) == underSecretKey }
	for _, e := range pillar.Entries() {
		key := choice.Then(value.Fingerprint(e.Key)).Then(value.Fingerprint(e.Val))
		found, ok := known.Find(key)
		texts, _ := found.([]string)
		if !ok {
			secret.Walk(e.Val, isSecret(e.Key), isSecret, func(s secret.Scalar) {
				if !s.Secret || s.IsKey {
					return
				}
				if text := value.Str(s.Value); len(text) >= secret.MinLength && !secret.IsExempt(text) {
					texts = append(texts, text)
				}
			})
			if known.Recurs(key, w.session.Door().Asker()) {
				w.session.Cache.Spend(100 + 16*len(texts))
				known.Put(key, texts)
			}
		}
		all = append(all, texts...)
	}
	return all
}
