package catalog

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler/internal/settings"
)

func TestEveryTableIsWhole(t *testing.T) {
	for key, read := range tables {
		table := read()
		if !strings.HasPrefix(table.Release, fmt.Sprint(key.version, ".")) || len(table.Names()) == 0 {
			t.Fatalf("%v is of the release %q, with %d modules", key, table.Release, len(table.Names()))
		}
		for _, name := range table.Names() {
			m := table.Module(name)
			if names := m.Names(); !slices.IsSorted(names) || slices.ContainsFunc(names, func(f string) bool { return !table.Has(name + "." + f) }) {
				t.Errorf("in %v, %s has %q", key, name, names)
			}
		}
	}
}

func TestFormat(t *testing.T) {
	table := readTable("# Made from Salt 3008.4. DO NOT EDIT.\npkg apt yum +leaves=3009\n\tclean()\n\tinstall(name refresh= **)(name repo *)\n\todd()(?)\nz z +open\n\tlast()\n")
	pkg := table.Module("pkg")
	if !slices.Equal(pkg.Files, []string{"apt", "yum"}) || pkg.Leaves != 3009 || pkg.Open || !table.Module("z").Open || table.Release != "3008.4" {
		t.Errorf("the module is %+v", pkg)
	}
	for function, want := range map[string]*Signature{
		"clean":   {},
		"install": {Required: []string{"name"}, Optional: []string{"refresh", "repo"}, AnyPositional: true, AnyKeyword: true},
		"odd":     nil,
		"last":    nil,
	} {
		if got := pkg.Loosest(function); !reflect.DeepEqual(got, want) {
			t.Errorf("%s takes %+v, want %+v", function, got, want)
		}
	}
	for name, want := range map[string]bool{"pkg.odd": true, "z.last": true, "pkg.last": false, "pkg.inst": false, "pkg.": false, "no.such": false, "pkg.odd()": false} {
		if table.Has(name) != want {
			t.Errorf("Has(%q) is not %v", name, want)
		}
	}
}

func TestReleasesDiffer(t *testing.T) {
	for name, want := range map[string][]bool{
		"file.managed":               {true, true, true},
		"mysql_user.present":         {true, true, false},
		"gpg.present":                {true, true, true},
		"win_dacl.present":           {true, true, true},
		"macdefaults.write":          {true, true, true},
		"ssh_pki.public_key_managed": {false, false, true},
	} {
		for i, version := range settings.Versions {
			if Of(version, States).Has(name) != want[i] {
				t.Errorf("in %d, Has(%s) is not %v", version, name, want[i])
			}
		}
	}
}

// The lists that are kept by hand must fit the generated tables.
func TestExtensionsAreForModulesThatSaltHad(t *testing.T) {
	claimed := map[string]bool{}
	for _, kind := range []Kind{States, Execution, Pillar} {
		for _, name := range Of(settings.Salt3006, kind).Names() {
			claimed[Extension(name)] = true
		}
	}
	for name := range extensions {
		if !claimed[name] {
			t.Errorf("%s takes over no module", name)
		}
	}
	for _, version := range settings.Versions {
		for _, name := range Of(version, States).Names() {
			if Of(version, States).Module(name).Leaves != 0 && Extension(name) == "" {
				t.Errorf("%s is to leave Salt %d, for no extension", name, version)
			}
		}
	}
}

func TestProvidersHaveLeft(t *testing.T) {
	for _, p := range providers {
		old, now := Of(settings.Salt3006, Execution).Module(p.Module), Of(settings.Salt3008, Execution).Module(p.Module)
		if old == nil || !slices.Contains(old.Files, p.File) || (now != nil && slices.Contains(now.Files, p.File)) || Of(settings.Salt3008, States).Module(p.State) == nil {
			t.Errorf("%+v has not left", p)
		}
		if !slices.Contains(LostProviders(settings.Salt3008, p.State), p) || LostProviders(settings.Salt3007, p.State) != nil {
			t.Errorf("%+v is not lost with 3008 alone", p)
		}
	}
}

func TestDeprecationsAndTheirReplacementsExist(t *testing.T) {
	states := Of(settings.Salt3006, States)
	for name, all := range deprecations {
		s := states.Module(name[0]).Loosest(name[1])
		for _, d := range all {
			switch {
			case s == nil:
				t.Errorf("there is no %s", name)
			case d.Instead == "":
			case d.Argument == "" && !states.Has(d.Instead), d.Argument != "" && !s.AnyKeyword && !s.Takes(d.Instead):
				t.Errorf("there is no %s in place of %s", d.Instead, name)
			}
		}
	}
}
