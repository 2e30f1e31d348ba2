package compiler

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/secret"
	"github.com/saltern/saltern/compiler/internal/value"
)

// SecretKeys is the usual expression for keys whose values are secret.
const SecretKeys = `(?i)pass(word|wd|phrase)?$|password|pass(wd|phrase)?[_-]?hash|secret|token|credential|(priv(ate)?|api|access)[_-]?key|pwd?$|(^|[_-])(key|pwd?[_-]?hash|psk|pin)$`

// StandIns says which values states and templates never see. Masking output cannot beat an encoding, so a preview is
// compiled without the secrets instead. Each is an unknown of which only the type is known, and shows as "(hidden 3fa2b1)".
// A plan that is ok has only PartialStates if such a value decides which states it has.
type StandIns struct {
	// Encrypted replaces pillar's gpg blocks, OutsidePillar all its texts, and Facts all theirs.
	Encrypted, OutsidePillar, Facts bool
	// Keys is an expression for keys of pillar and of the settings. All below a key that it matches is replaced.
	Keys string
}

// replacer hides values. It belongs to one goroutine.
type replacer struct {
	encrypted bool
	keys      *regexp.Regexp
	isSecret  map[string]bool
	done      map[visit]value.Value
	// keepKeys is set for data that has yet to be merged by its keys.
	keepKeys bool
	// hidesOpts says that the settings hold a hidden value.
	hidesOpts bool
	// path leads to the value that is being visited.
	path   []string
	reused reused
	last   hiddenPillar
}

type visit struct {
	container value.Value
	reach
}

// reach is how much of a value is replaced.
type reach uint8

const (
	secretsOnly reach = iota
	// Texts from outside cannot change in a push, so they are told apart by their paths, which minions have in common.
	allTexts
	allTextsAndNumbers
	underSecretKey
)

func (r *replacer) within(key value.Value, outer reach) reach {
	name := keyText(key)
	secret, known := r.isSecret[name]
	if !known && r.keys != nil {
		if secret = r.keys.MatchString(name); len(r.isSecret) < 1<<14 {
			r.isSecret[name] = secret
		}
	}
	switch {
	case secret && outer == secretsOnly:
		return underSecretKey
	case secret && outer == allTexts:
		return allTextsAndNumbers
	}
	return outer
}

// withinPath is the reach below a path such as db:password.
func (r *replacer) withinPath(path string) (how reach) {
	for key := range strings.SplitSeq(path, ":") {
		how = r.within(key, how)
	}
	return how
}

// replace returns frozen data with its secrets hidden. What holds no secret is shared with the original.
func (r *replacer) replace(v value.Value, how reach) value.Value {
	r.done = map[visit]value.Value{}
	return r.visit(v, how)
}

func (r *replacer) visit(v value.Value, how reach) value.Value {
	switch own := v.(type) {
	case nil, bool:
		return v
	case *value.Unknown:
		if own.Text == "" || (value.IsHidden(v) && how != secretsOnly && len(value.Blank(own.Text)) == value.MarkSize) || (how == secretsOnly && !r.reused.isIn(own.Text)) {
			return v
		}
		return value.Computed(v)
	case *value.Dict, *value.List:
		if r.done[visit{v, how}] == nil {
			r.done[visit{v, how}] = r.container(v, how)
		}
		return r.done[visit{v, how}]
	case value.Bytes:
		if marked := value.HideStandIns(string(own)); marked != string(own) {
			return value.Computed(value.FromText(marked))
		}
	case string:
		// A path in the tree is no secret, and a stand-in for one would be a missing file.
		if marked := value.HideStandIns(own); marked != own {
			return r.visit(value.FromText(marked), how)
		}
		if own == "" || (how == underSecretKey && secret.IsExempt(own)) {
			return v
		}
		if how == secretsOnly && r.encrypted && strings.Contains(own, "-----BEGIN PGP MESSAGE-----") {
			how = underSecretKey
		}
	}
	switch {
	case how == secretsOnly:
		return r.reused.replace(v)
	case how == allTexts && value.IsNumber(v):
		return v
	case how != underSecretKey:
		return hide(v, strings.Join(r.path, "\x00"))
	}
	return hide(v, value.Str(v))
}

// hide keeps of a scalar only its type, and whether it is zero.
func hide(v value.Value, seed string) value.Value {
	switch _, isFloat := v.(float64); {
	case !value.IsNumber(v):
		return value.Hide(value.HiddenText, seed)
	case !value.Truth(v):
		return v
	case isFloat:
		return value.Hide(value.HiddenFloat, seed)
	}
	return value.Hide(value.HiddenInt, seed)
}

// below visits a container's item.
func (r *replacer) below(step string, v value.Value, how reach) value.Value {
	r.path = append(r.path, step)
	defer func() { r.path = r.path[:len(r.path)-1] }()
	return r.visit(v, how)
}

func (r *replacer) container(v value.Value, how reach) value.Value {
	if list, ok := v.(*value.List); ok {
		made, same := &value.List{Tuple: list.Tuple, Items: make([]value.Value, len(list.Items))}, true
		for i, item := range list.Items {
			made.Items[i] = r.below(strconv.Itoa(i), item, how)
			same = same && made.Items[i] == item
		}
		if made.Shared = list.Shared; same {
			return v
		}
		return made
	}
	original := v.(*value.Dict)
	entries := original.Entries()
	var made *value.Dict
	for i, e := range entries {
		key, item := r.key(e.Key, how), r.below(keyText(e.Key), e.Val, r.within(e.Key, how))
		if made == nil && (key != e.Key || item != e.Val) {
			made = value.NewDict(len(entries))
			made.Ordered, made.Shared = original.Ordered, original.Shared
			for _, same := range entries[:i] {
				made.Set(same.Key, same.Val)
			}
		}
		if made != nil {
			made.Set(key, item)
		}
	}
	if made == nil {
		return v
	}
	return made
}

// key replaces a key under a secret key, since a table of tokens has its secrets there.
func (r *replacer) key(key value.Value, how reach) value.Value {
	name, _ := key.(string)
	if r.keepKeys || how == secretsOnly || how == allTexts || value.IsUnknown(key) || value.IsMarked(name) {
		return key
	}
	return value.HiddenKey(value.Str(key))
}

// reused holds the values under a pillar's secret keys, to find them where an anchor or a variable has also put them.
type reused struct {
	whole map[string]bool
	parts *strings.Replacer
}

// A secret shorter than this is part of other texts by chance.
const minReusedPart = 6

func newReused(texts []string) reused {
	r := reused{whole: make(map[string]bool, len(texts))}
	var long []string
	for _, text := range texts {
		if r.whole[text] = true; len(text) >= minReusedPart {
			long = append(long, text)
		}
	}
	r.parts = secret.NewReplacer(long, value.HiddenMark)
	return r
}

func (r reused) replace(v value.Value) value.Value {
	if len(r.whole) == 0 {
		return v
	}
	text, isText := v.(string)
	switch {
	case r.whole[value.Str(v)]:
		return hide(v, value.Str(v))
	case isText && !secret.IsExempt(text):
		return value.FromText(r.parts.Replace(text))
	}
	return v
}

func (r reused) isIn(text string) bool { return len(r.whole) > 0 && r.parts.Replace(text) != text }

func (b *Build) newReplacer() *replacer {
	return &replacer{encrypted: b.options.StandIns.Encrypted, keys: b.secretKeys, isSecret: map[string]bool{}, hidesOpts: b.secretKeys != nil && value.HoldsUnknown(b.settings.Opts)}
}

// prepareStandIns takes the secrets out of what templates see as opts.
func (b *Build) prepareStandIns() (err error) {
	if b.options.StandIns.Encrypted {
		b.options.Decrypt = nil
	}
	if b.options.StandIns.Keys == "" {
		return nil
	}
	if b.secretKeys, err = regexp.Compile(b.options.StandIns.Keys); err != nil {
		return fmt.Errorf("the expression for secret keys is not valid: %w", err)
	}
	own := *b.settings
	own.Opts = b.newReplacer().replace(own.Opts, secretsOnly).(*value.Dict)
	own.Sum, b.settings = value.Fingerprint(own.Opts).Then(own.Sum), &own
	return nil
}

// hideInputs replaces what a record brings from outside the tree.
func (w *worker) hideInputs(r *record) {
	if chosen := w.build.options.StandIns; chosen.OutsidePillar && r.pillar != nil {
		w.replacer.keepKeys = true
		r.pillar = w.replacer.replace(r.pillar, allTexts).(*value.Dict)
		if r.fills != nil {
			r.fills = w.replacer.replace(r.fills, allTexts).(*value.Dict)
		}
		w.replacer.keepKeys = false
	}
	for key, answer := range r.facts {
		if w.build.options.StandIns.Facts {
			w.replacer.path = []string{key}
			r.facts[key], r.factTexts[key] = w.replacer.replace(answer, allTexts), "null"
			w.replacer.path = nil
		}
	}
}

// lacksKey reports whether some gpg block has been left closed. A run never gets a stand-in for one.
func (w *worker) lacksKey() bool {
	return !w.build.options.OneRun && slices.ContainsFunc(w.job.Findings, func(met finding.Met) bool { return met.Code == diag.Encrypted })
}

// hides reports whether a minion's templates can come to a hidden value.
func (w *worker) hides(r *record, pillar *value.Dict) bool {
	chosen := w.build.options.StandIns
	return (chosen != StandIns{} || w.lacksKey()) && (w.replacer.hidesOpts || (chosen.Facts && len(r.facts) > 0) || value.HoldsUnknown(pillar))
}

// lacksOnlyHidden reports whether a plan that is not known in full has been checked in full: hidden values
// decide some of its conditions, and both sides of each were compiled.
func (w *worker) lacksOnlyHidden() bool {
	job := &w.job
	isForPeople := w.build.options.StandIns != StandIns{} && !(w.build.options.Deployable && w.lacksKey())
	return isForPeople && w.content.Hides && !w.waits && len(job.Pending) == 0 && !job.Partial && !job.Guessed && !w.lacksStates()
}

func keyText(key value.Value) string {
	if text, ok := value.Pattern(key); ok {
		return text
	}
	return value.Str(key)
}
