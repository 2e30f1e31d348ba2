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
