// Package catalog tells which functions each Salt release has, and what they take.
//
// The tables are made from the releases by tools/saltref/tables.py. A module's line holds its name, the
// files that may load under that name, and marks. Its functions follow, each with the signatures that
// those files give it, or (?) if one cannot be read:
//
//	pkg aptpkg yumpkg +open +leaves=3009
//		version(* **)(name saltenv=)
//
// Only the functions that are asked for are parsed, which keeps the start of a small compile quick.
package catalog

import (
	"embed"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/settings"
)

//go:embed tables/*.txt
var files embed.FS

// Kind is a kind of module that Salt loads.
type Kind string

// The kinds. Pillar holds the sources of ext_pillar. Jinja has the modules filters, tests and globals, which list what Salt adds to Jinja, without signatures.
const (
	States    Kind = "states"
	Execution Kind = "modules"
	Runners   Kind = "runners"
	Wheel     Kind = "wheel"
	Pillar    Kind = "pillar"
	Jinja     Kind = "jinja"
)

// Table holds one release's modules of one kind, for every platform. It is immutable.
type Table struct {
	// Release is the one that the table was made from, such as 3008.4.
	Release string
	modules map[string]*Module
}

// Module is all that may load under one name. A minion loads only those of its files that suit it.
type Module struct {
	Name  string
	Files []string
	// Open says that the module makes more functions when it is loaded.
	Open bool
	// Leaves is the release from which Salt says that the module will be an extension, or 0.
	Leaves int
	// lines holds the functions, each after a newline and a tab.
	lines string
}

// Signature is what a function takes. Required and Optional, in that order, are its positional parameters.
type Signature struct {
	Required, Optional        []string
	AnyPositional, AnyKeyword bool
}

type tableKey struct {
	version settings.Version
	kind    Kind
}

var tables = func() map[tableKey]func() *Table {
	all := map[tableKey]func() *Table{}
	for _, version := range settings.Versions {
		for _, kind := range []Kind{States, Execution, Runners, Wheel, Pillar, Jinja} {
			all[tableKey{version, kind}] = sync.OnceValue(func() *Table {
				return readTable(textOf(fmt.Sprintf("tables/%d-%s.txt", version, kind)))
			})
		}
	}
	return all
}()

// textOf copies an embedded file once, where ReadFile would take twice. A test reads each, so nothing can fail.
func textOf(name string) string {
	file, _ := files.Open(name)
	info, _ := file.Stat()
	var text strings.Builder
	text.Grow(int(info.Size()))
	_, _ = io.Copy(&text, file)
	return text.String()
}

// Of returns a table.
func Of(version settings.Version, kind Kind) *Table { return tables[tableKey{version, kind}]() }

func readTable(text string) *Table {
	header, text, _ := strings.Cut(text, "\n")
	_, release, _ := strings.Cut(header, " from Salt ")
	t := &Table{Release: strings.TrimSuffix(release, ". DO NOT EDIT."), modules: map[string]*Module{}}
	var m *Module
	start, at := 0, 0
	for line := range strings.Lines(text) {
		if at += len(line); line[0] == '\t' {
			m.lines = text[start:at]
			continue
		}
		m, start = readModule(strings.Fields(line)), at-1
		t.modules[m.Name] = m
	}
	return t
}

func readModule(words []string) *Module {
	m := &Module{Name: words[0]}
	for _, word := range words[1:] {
		if release, ok := strings.CutPrefix(word, "+leaves="); ok {
			m.Leaves, _ = strconv.Atoi(release)
		} else if word == "+open" {
			m.Open = true
		} else {
			m.Files = append(m.Files, word)
		}
	}
	return m
}

// Module returns a module, or nil.
func (t *Table) Module(name string) *Module { return t.modules[name] }

// Names lists the modules, sorted.
func (t *Table) Names() []string { return slices.Sorted(maps.Keys(t.modules)) }

// Has reports whether there is a function of a name such as file.managed.
func (t *Table) Has(dotted string) bool {
	module, function, _ := strings.Cut(dotted, ".")
	return t.modules[module].Has(function)
}

// forms returns a function's signatures as they are written, or "".
func (m *Module) forms(function string) string {
	if m == nil || strings.ContainsAny(function, "(\n") {
		return ""
	}
	_, rest, _ := strings.Cut(m.lines, "\n\t"+function+"(")
	forms, _, _ := strings.Cut(rest, "\n")
	return forms
}

// Has reports whether any file of the module has a function. A nil Module has none.
func (m *Module) Has(function string) bool { return m.forms(function) != "" }

// Names lists the functions, sorted. Hooks such as mod_watch are among them.
func (m *Module) Names() (names []string) {
	if m == nil {
		return nil
	}
	for line := range strings.Lines(m.lines[1:]) {
		names = append(names, line[1:strings.IndexByte(line, '(')])
	}
	return names
}

// Signatures returns each signature that a function has on some platform.
// It returns nil if there is no such function, or if one of them is not known.
func (m *Module) Signatures(function string) (all []Signature) {
	forms := m.forms(function)
	if forms == "" || strings.Contains(forms, "?") {
		return nil
	}
	for form := range strings.SplitSeq(strings.TrimSuffix(forms, ")"), ")(") {
		var s Signature
		for word := range strings.FieldsSeq(form) {
			switch name, optional := strings.CutSuffix(word, "="); {
			case word == "*":
				s.AnyPositional = true
			case word == "**":
				s.AnyKeyword = true
			case optional:
				s.Optional = append(s.Optional, name)
			default:
				s.Required = append(s.Required, name)
			}
		}
		all = append(all, s)
	}
	return all
}

// Loosest returns a signature that requires what all of a function's signatures require, and takes
// what any of them takes, or nil as Signatures does. Its order is that of the parameters only if there is one.
func (m *Module) Loosest(function string) *Signature {
	all := m.Signatures(function)
	if all == nil {
		return nil
	}
	loosest := &Signature{}
	for _, s := range all {
		loosest.AnyPositional, loosest.AnyKeyword = loosest.AnyPositional || s.AnyPositional, loosest.AnyKeyword || s.AnyKeyword
		for _, name := range slices.Concat(s.Required, s.Optional) {
			switch {
			case loosest.Takes(name):
			case slices.ContainsFunc(all, func(other Signature) bool { return !slices.Contains(other.Required, name) }):
				loosest.Optional = append(loosest.Optional, name)
			default:
				loosest.Required = append(loosest.Required, name)
			}
		}
	}
	return loosest
}

// Takes reports whether a signature names a parameter.
func (s *Signature) Takes(name string) bool {
	return slices.Contains(s.Required, name) || slices.Contains(s.Optional, name)
}
