package match

import (
	"testing"

	"github.com/saltern/saltern/compiler/internal/value"
)

// FuzzTarget checks that any target matches, fails to, or raises as Salt would, and that it does so the same way twice.
func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"web* and not G@os:Deb*", "( L@a,web1 or S@10.0.0.0/8 ) and N@all", "P|@os|(?i)deb.*", "E@web\\d or I@a:b:1", "N@loop", "not ( ("} {
		f.Add(seed)
	}
	data := value.ParseJSON(`{"os": "Debian", "ipv4": ["10.0.0.1"], "a": {"b": [1, {"c": null}]}}`, false).(*value.Dict)
	groups := value.DictOf("all", "*", "loop", "N@loop or N@loop")
	minion := Minion{ID: func() string { return "web1" }, Grains: data, Pillar: data, Nodegroups: groups}
	f.Fuzz(func(t *testing.T, target string) {
		for _, matcher := range Matchers {
			var first, second bool
			Lint(matcher, target, groups)
			if value.Catch(func() { first, second = minion.Match(matcher, target, ":"), minion.Match(matcher, target, ":") }) == nil && first != second {
				t.Fatalf("%s gives %t and then %t", matcher, first, second)
			}
		}
	})
}
