package compiler

import (
	"fmt"

	"github.com/saltern/saltern/compiler/internal/secret"
	"github.com/saltern/saltern/compiler/internal/value"
)

// This file hides a pillar's secrets. Each top-level value is searched and replaced once for all the minions that have it.

// searched is what one top-level value holds.
type searched struct {
	// texts lists the values under its secret keys.
	texts []string
	// hasAlias says that it holds a list or dict that is in other places too.
	hasAlias bool
}

// derive returns what build gives, or has given under the same key. size estimates its memory.
func derive[T any](w *worker, key value.Sum, size int, build func() T) T {
	known := &w.session.Cache.Derived
	if found, ok := known.Find(key); ok {
		return found.(T)
	}
	made := build()
	if !known.Recurs(key) {
		return made
	}
	w.session.Cache.Spend(size)
	return known.Put(key, made).(T)
}

func (w *worker) hidePillar(pillar *value.Dict) *value.Dict {
	chosen := w.build.options.StandIns
	if !chosen.Encrypted && chosen.Keys == "" && !w.lacksKey() {
		return pillar
	}
	// A secret under one key is also hidden under the others, so every replacement depends on all the secrets.
	choice := value.SumText(fmt.Sprint("hidden ", chosen))
	secrets := choice
	var texts []string
	// Aliases between keys would not survive being replaced apart.
	aliased := value.NewDict(0)
	for _, e := range pillar.Entries() {
		key := choice.Then(value.Fingerprint(e.Key)).Then(value.Fingerprint(e.Val))
		found := derive(w, key, 300, func() searched { return w.search(e) })
		if len(found.texts) > 0 {
			texts, secrets = append(texts, found.texts...), secrets.Then(key)
		}
		if found.hasAlias {
			aliased.Set(e.Key, e.Val)
		}
	}
	w.replacer.reused = derive(w, secrets.Then(value.SumText("replacer")), 8<<10, func() reused { return newReused(texts) })
	defer func() { w.replacer.reused = reused{} }()
	secrets = secrets.Then(value.SumText("replaced"))
	hidden := pillar.Copy(0)
	for _, e := range pillar.Entries() {
		if _, isAliased := aliased.Get(e.Key); !isAliased {
			key := secrets.Then(value.Fingerprint(e.Key)).Then(value.Fingerprint(e.Val))
			hidden.Set(e.Key, derive(w, key, 4<<10, func() value.Entry {
				return value.Entry{Val: w.replacer.replace(e.Val, w.replacer.within(e.Key, secretsOnly))}
			}).Val)
		}
	}
	key := secrets.Then(value.Fingerprint(aliased)).Then(value.AliasSum(aliased))
	for _, e := range derive(w, key, 16<<10, func() *value.Dict { return w.replacer.replace(aliased, secretsOnly).(*value.Dict) }).Entries() {
		hidden.Set(e.Key, e.Val)
	}
	return hidden
}

func (w *worker) search(e value.Entry) (found searched) {
	isSecret := func(key value.Value) bool { return w.replacer.within(key, secretsOnly) == underSecretKey }
	secret.Walk(e.Val, isSecret(e.Key), isSecret, func(s secret.Scalar) {
		if !s.Secret || s.IsKey {
			return
		}
		if text := value.Str(s.Value); len(text) >= secret.MinLength && !secret.IsExempt(text) {
			found.texts = append(found.texts, text)
		}
	})
	found.hasAlias = value.AliasSum(value.DictOf("value", e.Val)) != value.Sum{}
	return found
}
