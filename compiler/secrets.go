package compiler

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/pillar"
	"github.com/saltern/saltern/compiler/internal/standin"
	"github.com/saltern/saltern/compiler/internal/value"
)

// plaintexts holds every value that has been decrypted.
type plaintexts struct{ known sync.Map }

func (p *plaintexts) watch(decrypt func(string) (string, error)) func(string) (string, error) {
	return func(block string) (string, error) {
		plain, err := decrypt(block)
		p.known.Store(plain, nil)
		return plain, err
	}
}

// secrets is the pillar of the minion being compiled.
type secrets struct {
	compiled, outside, fills *value.Dict
	masker                   *strings.Replacer
}

var secretKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(SecretKeys) })

// A shorter text turns up in messages by chance.
const minSecret = 4

func (w *worker) newMasker() *strings.Replacer {
	var texts []string
	add := func(text string) {
		texts = append(texts, text, strings.Trim(value.Repr(text), `'"`))
		texts = slices.AppendSeq(texts, strings.SplitSeq(text, "\n"))
	}
	seen := map[[2]value.Value]bool{}
	var walk func(v value.Value, secret bool)
	walk = func(v value.Value, secret bool) {
		switch v := v.(type) {
		case string, int:
			if secret {
				add(value.Str(v))
			}
		case *value.Unknown:
			for part := range strings.SplitSeq(v.Text, value.Placeholder) {
				walk(part, secret)
			}
		case *value.List:
			for i := 0; i < len(v.Items) && !seen[[2]value.Value{v, secret}]; i++ {
				walk(v.Items[i], secret)
			}
			seen[[2]value.Value{v, secret}] = true
		case *value.Dict:
			if v != nil && !seen[[2]value.Value{v, secret}] {
				seen[[2]value.Value{v, secret}] = true
				for _, e := range v.Entries() {
					walk(e.Val, secret || secretKey().MatchString(keyText(e.Key)))
				}
			}
		}
	}
	walk(w.compiled, false)
	walk(w.outside, false)
	walk(w.fills, false)
	for plain := range w.build.plaintexts.known.Range {
		add(strings.TrimSpace(plain.(string)))
	}
	// The longest goes first, so that no part of it is left behind a shorter one.
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, text := range slices.Compact(texts) {
		if len(text) >= minSecret && !strings.HasPrefix(text, "salt://") && !strings.HasPrefix(text, standin.Text) {
			pairs = append(pairs, text, "***")
		}
	}
	return strings.NewReplacer(pairs...)
}

func (w *worker) redact(d *diag.Diagnostic) {
	if w.masker == nil {
		w.masker = w.newMasker()
	}
	for _, text := range []*string{&d.Message, &d.Hint, &d.State} {
		*text = w.masker.Replace(*text)
	}
	for _, places := range [][]diag.Place{d.Related, d.Chain} {
		for i := range places {
			places[i].Label = w.masker.Replace(places[i].Label)
		}
	}
	if w.build.pillarFiles()[d.File] {
		d.Source = ""
	}
}

func (b *Build) listPillarFiles() map[string]bool {
	names := map[string]bool{}
	for _, roots := range b.layers[pillar.Roots:] {
		for _, env := range roots.Names {
			for _, file := range roots.Tree(env).Files {
				names[file.Name] = true
			}
		}
	}
	return names
}
