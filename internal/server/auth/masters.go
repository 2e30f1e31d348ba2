package auth

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/saltern/saltern/internal/server/records"
)

const (
	// A master asks every few seconds. That is stored once an hour, and one that has not been seen for three is forgotten.
	noteMasterEvery, forgetMasterAfter = time.Hour, 3 * time.Hour
	maxMastersPerToken                 = 100
)

func grantsOf(t *records.Token) (text string) {
	if t.ReadsPillar {
		text += ", reads pillar"
	}
	if t.Enrols {
		text += ", enrols"
	}
	return text
}

func (k *Keeper) named(name string) (digest, *records.Token) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.names[name], k.bySum[k.names[name]]
}

// NoteMaster keeps with a token that a master follows the releases with it. The id is "" for modules too old to send one.
func (k *Keeper) NoteMaster(token, id string, takesPillar bool) error {
	if _, t := k.named(token); t == nil || (t.Masters[id].TakesPillar == takesPillar && time.Since(t.Masters[id].Seen) < noteMasterEvery) {
		return nil
	}
	k.writing.Lock()
	defer k.writing.Unlock()
	sum, t := k.named(token)
	if t == nil {
		return nil
	}
	changed := *t
	changed.Masters = map[string]records.Master{}
	_, isKnown := t.Masters[id]
	for other, m := range t.Masters {
		// A new id is most likely that of the master that sent none before its upgrade.
		if time.Since(m.Seen) < forgetMasterAfter && (other != "" || isKnown) {
			changed.Masters[other] = m
		}
	}
	if changed.Masters[id] = (records.Master{TakesPillar: takesPillar, Seen: time.Now().UTC()}); len(changed.Masters) > maxMastersPerToken {
		return nil
	}
	return k.change(map[digest]*records.Token{sum: &changed})
}

// Masters names those that take only files, and reports whether any takes pillar too.
func (k *Keeper) Masters() (withoutPillar []string, anyTakesPillar bool) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	for t := range maps.Values(k.bySum) {
		for id, m := range t.Masters {
			switch {
			case time.Since(m.Seen) >= forgetMasterAfter || t.IsExpired():
			case m.TakesPillar:
				anyTakesPillar = true
			case id == "":
				withoutPillar = append(withoutPillar, "with the token "+t.Name)
			default:
				withoutPillar = append(withoutPillar, fmt.Sprintf("%s (token %s)", id, t.Name))
			}
		}
	}
	slices.Sort(withoutPillar)
	return withoutPillar, anyTakesPillar
}
