package compiler

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/pillar"
	"github.com/saltern/saltern/compiler/internal/secret"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// secrets is the pillar of the minion being compiled.
type secrets struct {
	compiled, outside, fills *value.Dict
	masker                   *masker
}

// masker knows a minion's secrets, both whole and word by word.
type masker struct {
	whole *strings.Replacer
	texts []string
	// words leaves out those that the rest of pillar has too.
	words secret.Words
}

var secretKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(SecretKeys) })

// isSecretKey goes by the usual expression, and by that of the stand-ins if there is one.
func (b *Build) isSecretKey(name string) bool {
	return secretKey().MatchString(name) || (b.secretKeys != nil && b.secretKeys.MatchString(name))
}

func (w *worker) newMasker() *masker {
	m := &masker{words: secret.Words{}}
	var texts, plain []string
	add := func(text string) {
		if secret.IsExempt(text) {
			return
		}
		// YAML reads a value that starts with ! as a tag, and decodes its % escapes.
		decoded, _ := url.PathUnescape(text)
		for _, form := range append(strings.Split(text, "\n"), text, decoded, strings.Trim(value.Repr(text), `'"`)) {
			if m.words.Add(form); len(form) >= secret.MinLength {
				texts = append(texts, form)
			}
		}
	}
	isSecret := func(key value.Value) bool { return w.build.isSecretKey(keyText(key)) }
	secret.Walk(value.NewTuple(w.compiled, w.outside, w.fills), false, isSecret, func(s secret.Scalar) {
		if s.Secret && !s.IsFieldName() {
			add(value.Str(s.Value))
		} else {
			plain = append(plain, value.Str(s.Value))
		}
	})
	for text := range w.session.Cache.Plaintexts() {
		add(strings.TrimSpace(text))
	}
	m.texts, m.whole = texts, secret.NewReplacer(slices.Clone(texts), func(string) string { return secret.Mask })
	public := secret.Words{}
	for _, text := range plain {
		public.Add(m.whole.Replace(text))
	}
	for word := range public {
		delete(m.words, word)
	}
	return m
}

// quotesNoValue lists the codes whose messages name only functions and files.
var quotesNoValue = []diag.Code{diag.NeedsPillar, diag.AssumedAnswer, diag.NotChecked, diag.Encrypted}

// redact takes pillar's secrets out of a diagnostic, and reports whether it is about one.
func (w *worker) redact(d *diag.Diagnostic, met finding.Met) (aboutSecret bool) {
	if w.masker == nil {
		w.masker = w.newMasker()
	}
	var sources []*secret.Source
	for _, at := range placesOf(met) {
		if w.build.mayBePillar(at.File) && !slices.Contains(quotesNoValue, d.Code) {
			s := w.build.secretsIn(at.File.Sum(), at.File.Text)
			sources, aboutSecret = append(sources, s), aboutSecret || s.Covers(int(at.Offset))
		}
	}
	inPillar, typed := w.build.mayBePillar(met.At.File), ""
	if inPillar && !aboutSecret && met.Output.Text != nil {
		// Jinja may have computed the key, and an include with a key may put a whole file such as secrets.sls under one.
		output := met.Output.Text.Text
		aboutSecret = w.build.secretsIn(value.SumText(output)[0], output).Covers(int(met.Output.Offset)) ||
			w.build.isSecretKey(strings.TrimSuffix(path.Base(d.File), path.Ext(d.File)))
	}
	if file := met.At.File; file != nil && file.Stored && !inPillar {
		typed = file.Text
	}
	mask := func(text string) string {
		return secret.MaskWords(w.masker.whole.Replace(text), func(word string) bool {
			isSecret := w.masker.words[word] || slices.ContainsFunc(sources, func(s *secret.Source) bool { return s.Words[word] })
			// To mask what anyone can read in a state file would only tell them that it is a secret.
			return isSecret && !strings.Contains(typed, word)
		})
	}
	d.Message, d.Hint, d.State = mask(d.Message), mask(d.Hint), mask(d.State)
	for _, places := range [][]diag.Place{d.Related, d.Chain} {
		for i := range places {
			places[i].Label = mask(places[i].Label)
		}
	}
	switch {
	case inPillar:
		d.Source = ""
	case typed == "":
		// The line is of a computed text that was rendered again.
		d.Source = mask(d.Source)
	}
	// A parser may quote a value in part, decoded or as a number, and no mask can follow all of that.
	if aboutSecret {
		d.Message, d.Hint = withoutQuotes(d.Code)
	}
	return aboutSecret
}

// placesOf lists the places whose text a finding may quote.
func placesOf(met finding.Met) []source.Pos {
	places := append([]source.Pos{met.At}, met.Stack...)
	for _, related := range met.Related {
		places = append(places, related.At)
	}
	return places
}

// withoutQuotes words a mistake in a secret value from its code alone.
func withoutQuotes(code diag.Code) (message, hint string) {
	const (
		where = " in a value under a secret key"
		more  = "saltern check, run on a checkout, shows the full message"
		quote = "put the value in single quotes, or write it with | yaml_encode if Jinja prints it; " + more
	)
	switch code {
	case diag.YAMLSyntax:
		return "invalid YAML or JSON" + where, quote
	case diag.YAMLType:
		return "YAML reads a value under a secret key as a number or a boolean", quote
	case diag.YAMLComment:
		return "YAML reads the rest of this line as a comment, and drops it from a value under a secret key", quote
	case diag.DuplicateKey:
		return "a key is given twice" + where, more
	case diag.JinjaSyntax, diag.JinjaUndefined, diag.JinjaError:
		return "Jinja fails" + where, "if the braces are part of the value, put it between {% raw %} and {% endraw %}; " + more
	}
	return "there is a mistake" + where, more
}

// secretsIn scans a text of pillar once for each build.
func (b *Build) secretsIn(sum uint64, text string) *secret.Source {
	known, ok := b.secretSources.Load(sum)
	if !ok {
		known, _ = b.secretSources.LoadOrStore(sum, secret.Scan(text, b.isSecretKey))
	}
	return known.(*secret.Source)
}

// mayBePillar goes by a file's name, unless the file is known to be of a repository in which pillar has no such file. file may be nil.
func (b *Build) mayBePillar(file *source.File) bool {
	if file == nil || !b.pillarFiles()[file.Name] {
		return false
	}
	return file.Origin == source.Origin{} || slices.ContainsFunc(b.layers[pillar.Roots:], func(roots *tree.Roots) bool {
		return slices.ContainsFunc(roots.Names, func(env string) bool { return roots.Tree(env).Named(file.Name, file.Origin.Repository) != nil })
	})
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
