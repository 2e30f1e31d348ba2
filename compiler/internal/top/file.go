// Package top reads top files, merges them, and matches their targets to a minion.
package top

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// Entry is an SLS name or glob in a top file.
type Entry struct {
	// Env is set if the entry names a saltenv of its own.
	Env, SLS string
	Link     *finding.Link
}

// Target is a target with what it assigns. It is shared and never changed.
type Target struct {
	Env     tree.Env
	At      source.Loc
	Entries []Entry
	// IgnoreMissing and order are options of pillar's top files.
	IgnoreMissing bool
	order         int

	expression   value.Value
	matcher      string
	namesMatcher bool
	// unknown says that the expression or its matcher is not known.
	unknown bool
	// findings apply to every minion, and ifMatched to those that the target selects.
	findings, ifMatched []*finding.Finding
}

type section struct {
	env      string
	targets  []*Target
	findings []*finding.Finding
}

// file is a parsed top file.
type file struct {
	includes []Entry
	sections []section
	findings []*finding.Finding
	// open says that there may be more targets, which are not known.
	open bool
}

func malformed(at source.Loc, format string, args ...any) *finding.Finding {
	return finding.Fatal(diag.TopStructure, at.Pos(), format, args...)
}

func parse(doc *render.Document, layer tree.Layer, nodegroups *value.Dict) *file {
	f := &file{}
	root, ok := doc.Value.(*value.Dict)
	if f.open = value.IsUnknown(doc.Value); f.open {
		return f
	} else if !ok {
		f.findings = append(f.findings, malformed(doc.At, "a top file must map saltenvs to targets, but this one is a %s", value.TypeName(doc.Value)))
		return f
	}
	for i, e := range root.Entries() {
		at := doc.At.At(root.Mark(i).Key)
		if pattern, ok := value.Pattern(e.Key); ok {
			e.Key = pattern
		}
		if value.IsUnknown(e.Val) || value.IsPattern(value.Str(e.Key)) || (e.Key == "include" && value.HoldsUnknown(e.Val)) {
			f.open = true
			continue
		}
		if e.Key != "include" {
			f.sections = append(f.sections, parseSection(e, at, layer, nodegroups))
			continue
		}
		list, ok := e.Val.(*value.List)
		if !ok {
			f.findings = append(f.findings, malformed(at, "include must be a list of SLS names"))
			continue
		}
		for j, name := range list.Items {
			f.includes = append(f.includes, Entry{SLS: value.Str(name), Link: &finding.Link{At: at.At(list.Mark(j).Val), Label: "top include"}})
		}
	}
	return f
}

func parseSection(e value.Entry, at source.Loc, layer tree.Layer, nodegroups *value.Dict) section {
	s := section{env: value.Str(e.Key)}
	targets, ok := e.Val.(*value.Dict)
	if _, named := e.Key.(string); (!named || s.env == "") && layer == tree.States {
		s.findings = append(s.findings, malformed(at, "the saltenv %s is not a name", value.Repr(e.Key)).WithHint("put it in quotes"))
	}
	if !ok {
		if length, sized := value.Length(e.Val); !sized || length > 0 {
			s.findings = append(s.findings, malformed(at, "the saltenv '%s' must map targets to lists of SLS names", s.env).
				WithHint("indent the targets under a saltenv, as in base: / '*': / - common"))
		}
		return s
	}
	for i, target := range targets.Entries() {
		t := &Target{Env: tree.Env{Name: s.env, Layer: layer}, At: at.At(targets.Mark(i).Key), expression: target.Key, matcher: "compound"}
		if pattern, ok := value.Pattern(target.Key); ok {
			t.expression, t.unknown = pattern, value.IsPattern(pattern)
		}
		if t.readBody(target.Val); !t.unknown {
			t.checkMatcher(nodegroups)
		}
		s.targets = append(s.targets, t)
	}
	return s
}

func (t *Target) readBody(body value.Value) {
	if value.IsUnknown(body) {
		body = value.NewList([]value.Value{value.Rest})
	}
	list, ok := body.(*value.List)
	if ok {
		for i, item := range list.Items {
			t.readItem(item, t.At.At(list.Mark(i).Val))
		}
		return
	}
	f := malformed(t.At, "the target %s needs a list of SLS names", value.Repr(t.expression)).
		WithHint("start each line under it with a hyphen, or remove the target")
	name, isText := body.(string)
	if isText {
		f.Hint = "write it as a list: `- " + name + "`"
	}
	names, isMapping := body.(*value.Dict)
	switch {
	case t.Env.Layer == tree.States || (!isText && !isMapping):
		t.findings = append(t.findings, f)
	case isText:
		// Salt reads the text letter by letter, which fails only for a minion that matches.
		t.ifMatched = append(t.ifMatched, f)
	default:
		f.Fatal = false
		t.findings = append(t.findings, f)
		for _, name := range names.StringKeys() {
			t.readItem(name, t.At)
		}
	}
}

func (t *Target) readItem(item value.Value, at source.Loc) {
	inStates := t.Env.Layer == tree.States
	link := &finding.Link{At: at, Label: "top entry for " + value.Repr(t.expression)}
	if d, ok := item.(*value.Dict); ok && value.HoldsUnknown(d) {
		t.unknown, item = true, value.Rest
	}
	if pattern, ok := value.Pattern(item); ok {
		item = pattern
	}
	if name, isText := item.(string); inStates && (isText && strings.Contains(name, "subfilter") || hasKey(item, "subfilter")) {
		t.ifMatched = append(t.ifMatched, malformed(at, "subfilter crashes Salt's compiler").WithHint("use a compound target"))
		return
	}
	switch item := item.(type) {
	case string:
		if t.Entries = append(t.Entries, Entry{SLS: item, Link: link}); item == "" && inStates {
			t.findings = append(t.findings, malformed(at, "the SLS name is empty"))
		}
	case *value.Dict:
		t.readOption(item, link)
	default:
		f := malformed(at, "an entry must be an SLS name, but this one is %s", value.TypeName(item)).WithHint("put a name in quotes, or remove an empty entry")
		if _, isList := item.(*value.List); inStates && !isList {
			t.ifMatched = append(t.ifMatched, f)
		} else {
			f.Code, f.Fatal = diag.Ignored, false
			t.findings = append(t.findings, f)
		}
	}
}

func hasKey(v value.Value, key string) bool {
	d, ok := v.(*value.Dict)
	return ok && d.Has(key)
}

func (t *Target) readOption(option *value.Dict, link *finding.Link) {
	inStates := t.Env.Layer == tree.States
	for i, e := range option.Entries() {
		switch {
		case inStates && !value.Truth(e.Val):
			t.findings = append(t.findings, malformed(link.At, "the entry %s has a colon but no value", value.Repr(e.Key)).WithHint("remove the colon after an SLS name"))
		case e.Key == "match":
			t.matcher, t.namesMatcher = value.Str(e.Val), true
			if !slices.Contains(match.Matchers, t.matcher) {
				t.findings = append(t.findings, unknownMatcher(t.matcher, link.At))
			}
		case e.Key == "order":
			value.Try(func() { t.order, _ = value.ToInt(e.Val).(int) }, value.ValueError, value.TypeError)
		case e.Key == "ignore_missing":
			t.IgnoreMissing = t.IgnoreMissing || value.Truth(e.Val)
		case inStates && i == option.Len()-1:
			t.Entries = append(t.Entries, Entry{value.Str(e.Key), value.Str(e.Val), link})
		default:
			t.findings = append(t.findings, finding.New(diag.Ignored, link.At.Pos(), "Salt ignores the entry %s", value.Repr(e.Key)).
				WithHint(spell.Hint(value.Str(e.Key), []string{"match", "order", "ignore_missing"})))
		}
	}
}

func unknownMatcher(matcher string, at source.Loc) *finding.Finding {
	if matcher == "data" || matcher == "range" {
		return finding.Fatal(diag.TopMatcher, at.Pos(), "the %s matcher needs data that only Salt has", matcher).WithHint("target by a grain or a pillar key")
	}
	hint := spell.Hint(matcher, match.Matchers)
	if hint == "" {
		hint = "the matchers are " + strings.Join(match.Matchers, ", ")
	}
	return finding.Fatal(diag.TopMatcher, at.Pos(), "there is no matcher '%s'", matcher).WithHint(hint)
}

func (t *Target) checkMatcher(nodegroups *value.Dict) {
	if slices.ContainsFunc(t.findings, func(f *finding.Finding) bool { return f.Code == diag.TopMatcher || f.Code == diag.TopStructure }) {
		return
	}
	problem, hint := match.Lint(t.matcher, t.expression, nodegroups)
	if text, _ := t.expression.(string); problem == "" && t.Env.Layer != tree.States && (strings.HasPrefix(t.matcher, "pillar") || strings.HasPrefix(text, "I@")) {
		problem, hint = "pillar is still empty while its own top file is matched", "target by a grain or by name; only ext_pillar_first gives it anything to match"
	}
	if problem != "" {
		t.findings = append(t.findings, finding.New(diag.TopTarget, t.At.Pos(), "the target %s cannot match as written: %s", value.Repr(t.expression), problem).WithHint(hint))
	} else if problem, hint = match.Misread(t.matcher, t.expression, nodegroups); problem != "" {
		t.findings = append(t.findings, finding.New(diag.MisleadingTarget, t.At.Pos(), "in the target %s, %s", value.Repr(t.expression), problem).WithHint(hint))
	}
}
