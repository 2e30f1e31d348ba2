// Package inventory reads minions' grains, pillar and facts in the shapes that Salt prints them.
package inventory

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/textfile"
)

// MaxFile is the size of the largest file that is read.
const MaxFile = 2 << 30

// Files names the inputs. Each may be "", a file, or a folder with a file for each minion.
type Files struct{ Grains, Pillar, Facts string }

// Inventory is what the files hold.
type Inventory struct {
	// Minions is sorted by name. Silent holds those that did not answer, and Warnings says so.
	Minions  []compiler.Minion
	Silent   map[string]bool
	Warnings []string
}

// Load reads the files.
func Load(files Files) (*Inventory, error) { return LoadWith(files, nil) }

// LoadWith is Load for minions whose grains are known already, as JSON by their names.
func LoadWith(files Files, known map[string]string) (*Inventory, error) {
	var minions []compiler.Minion
	var warnings []string
	var grains, pillar, facts Table
	for _, input := range []struct {
		table *Table
		kind  Kind
		path  string
	}{{&grains, Grains, files.Grains}, {&pillar, Pillar, files.Pillar}, {&facts, Facts, files.Facts}} {
		input.table.Kind = input.kind
		if err := input.table.Load(input.path); err != nil {
			return nil, err
		}
		warnings = append(warnings, input.table.Warnings...)
	}
	if known != nil {
		grains.Entries = known
	}
	for _, id := range slices.Sorted(maps.Keys(grains.Entries)) {
		m := compiler.Minion{ID: id, Grains: grains.Entries[id], Pillar: pillar.Entries[id], Facts: facts.Entries[id]}
		if own, err := EnvironmentsIn(m.Grains); err != nil {
			return nil, fmt.Errorf("in the inventory, for %q, %w", id, err)
		} else if own != nil {
			m.Saltenv, m.Pillarenv = own.Saltenv, own.Pillarenv
		}
		minions = append(minions, m)
	}
	if local := pillar.Entries[localName]; local != "" && grains.Entries[localName] == "" {
		if len(minions) != 1 {
			return nil, fmt.Errorf("the pillar file %s is salt-call's and names no minion; use a folder with a file named after each", files.Pillar)
		}
		minions[0].Pillar = local
	}
	return &Inventory{minions, grains.silent, warnings}, nil
}

// Kind is what a table holds for each minion.
type Kind string

// The kinds, named as messages name them.
const (
	Grains Kind = "inventory"
	Pillar Kind = "pillar file"
	Facts  Kind = "facts file"
	// Lowstate entries are kept as they are, since errors and silence are answers too.
	Lowstate Kind = "lowstate file"
)

// localName is what salt-call calls its minion.
const localName = "local"

// Table holds a JSON text for each minion.
type Table struct {
	Kind     Kind
	Entries  map[string]string
	Warnings []string
	silent   map[string]bool
}

// Load adds the minions of a file or folder.
func (t *Table) Load(path string) error {
	if path == "" {
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return t.loadFile(path, "")
	}
	for _, entry := range entries {
		name, extension := entry.Name(), filepath.Ext(entry.Name())
		if name[0] == '.' || !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(extension)) {
			continue
		}
		if err := t.loadFile(filepath.Join(path, name), strings.TrimSuffix(name, extension)); err != nil {
			return err
		}
	}
	if len(t.Entries)+len(t.Warnings) == 0 {
		return fmt.Errorf("the %s %s is a folder without a .json or .yaml file", t.Kind, path)
	}
	return nil
}

func (t *Table) loadFile(path, owner string) error {
	text, err := textfile.Read(path, MaxFile)
	if err == nil {
		err = t.Parse(text, owner)
	}
	if err != nil {
		return fmt.Errorf("cannot read the %s %s: %w", t.Kind, path, err)
	}
	return nil
}

// Parse adds the minions of a text. owner, if set, is the one minion that the text is about.
func (t *Table) Parse(text, owner string) error {
	if t.Entries == nil {
		t.Entries, t.silent = map[string]string{}, map[string]bool{}
	}
	text, remarks := withoutRemarks(text)
	if strings.TrimSpace(text) == "" && remarks != nil {
		return fmt.Errorf("it holds no minion, only Salt's message %.200q", remarks[0])
	} else if strings.TrimSpace(text) == "" {
		return errors.New("it is empty")
	}
	if owner != "" && (t.Kind == Facts || t.Kind == Lowstate) && strings.HasPrefix(strings.TrimSpace(text), "[") {
		return t.add(owner, strings.TrimSpace(text))
	}
	members, whole, err := parse(text)
	if err != nil {
		return err
	}
	wrapped := len(members) == 1 && (isSSHFailure(members[0].value) || members[0].key == owner || members[0].key == localName || (t.Kind == Grains && textOf(members[0].value, "id") == members[0].key))
	// One minion's bare grains have an id of their own.
	if id := idOf(members); t.Kind == Grains && id != "" {
		return t.add(id, whole)
	}
	if owner == "" && isSSHFailure(whole) {
		return errors.New("it is salt-ssh's report of a failure, and names no minion")
	}
	if owner != "" && !wrapped {
		return t.add(owner, whole)
	}
	for _, m := range members {
		if m.key == localName && t.Kind == Grains && textOf(m.value, "id") != "" {
			m.key = textOf(m.value, "id")
		} else if m.key == localName && owner != "" {
			m.key = owner
		}
		if err := t.add(m.key, m.value); err != nil {
			return err
		}
	}
	return nil
}

// CheckID refuses a name that Salt would not take for a minion.
func CheckID(id string) error {
	if id == "" || id == "." || id == ".." || len(id) > 255 || strings.ContainsAny(id, `/\`) || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("%.80q is not a minion's name", id)
	}
	return nil
}

func (t *Table) add(id, value string) error {
	if err := CheckID(id); err != nil {
		return err
	}
	opening, shape := byte('{'), "a mapping"
	if t.Kind == Facts {
		opening, shape = '[', "a list"
	}
	switch _, repeated := t.Entries[id]; {
	case t.Kind == Lowstate && !repeated:
		t.Entries[id] = value
	case t.Kind == Lowstate:
		return fmt.Errorf("the minion %q is given twice", id)
	case t.Kind != Facts && (value == "false" || (value[0] == '"' && isNoAnswer(value)) || isSSHFailure(value)):
		t.silent[id] = true
		t.Warnings = append(t.Warnings, fmt.Sprintf("%q did not answer, and is left out of the %s", id, t.Kind))
	case value == "null" && t.Kind == Grains && !repeated:
		t.Entries[id] = "{}"
	case value[0] != opening:
		return fmt.Errorf("it must map each minion's name to %s, but %q has %.40s", shape, id, strings.Join(strings.Fields(value[:min(len(value), 200)]), " "))
	case repeated:
		return fmt.Errorf("the minion %q is given twice", id)
	case t.Kind == Pillar && strings.Contains(value, `"_errors"`) && memberOf(value, "_errors") != "":
		t.Warnings = append(t.Warnings, fmt.Sprintf("the master failed to compile the pillar of %q, which is left out", id))
	default:
		t.Entries[id] = value
	}
	return nil
}

// sshKeys are all that salt-ssh prints for a host on which it could not run the function.
var sshKeys = []string{"retcode", "stdout", "stderr", "_error", "parsed", "return"}

// isSSHFailure reports whether a value is salt-ssh's report of a failure, in place of a minion's data.
func isSSHFailure(value string) bool {
	if !strings.HasPrefix(value, "{") || (!strings.Contains(value, `"stderr"`) && !strings.Contains(value, `"stdout"`)) {
		return false
	}
	members, _ := split(value)
	return len(members) > 1 && !slices.ContainsFunc(members, func(m member) bool { return !slices.Contains(sshKeys, m.key) })
}

func isNoAnswer(text string) bool {
	return slices.ContainsFunc([]string{"did not return", "No response", "Not connected", "not available", "exception", "ERROR",
		"ssh: ", "Permission denied", "host key needs to be accepted", "Host key verification failed"},
		func(sign string) bool { return strings.Contains(text, sign) })
}
