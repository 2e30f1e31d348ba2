package compiler

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/top"
	"github.com/saltern/saltern/internal/part"
)

// A field that is left out of a saved result, or of its key, lets a later run pass what it has not checked.
func TestASavedBuildKnowsEveryField(t *testing.T) {
	for kind, fields := range map[reflect.Type]string{
		// Each goes into a key, or decides which files there are.
		reflect.TypeFor[Minion]():      "ID Grains Pillar Facts PillarFills Saltenv Pillarenv",
		reflect.TypeFor[Release]():     "Settings Saltenv States Pillar GitPillar OtherPillar",
		reflect.TypeFor[OtherPillar](): "Saltenv Pillarenv Pillar GitPillar",
		reflect.TypeFor[FileInfo]():    "Path Name Size Copy Hash Repository MayBeLink",
		// Each is saved, or a restored result does without it.
		reflect.TypeFor[outcome]():    "minion status states pillar parts notes targets inputs unseen deployed kept saltenvs scheduled applied scheduleIsLost isBrief",
		reflect.TypeFor[inputs]():     "found missed saltenvs transient untrusted encrypted mark",
		reflect.TypeFor[applied]():    "steps selected undecided notes inputs ids",
		reflect.TypeFor[loneFile]():   "loneKey role isNamed notes inputs steps",
		reflect.TypeFor[top.Target](): "Env At Entries IgnoreMissing order expression matcher namesMatcher unknown findings ifMatched",
		reflect.TypeFor[top.Entry]():  "Env SLS Link",
		reflect.TypeFor[source.Pos](): "File Offset Branch",
		reflect.TypeFor[part.Part]():  "SHA256 Base Data dict",
	} {
		for field := range kind.Fields() {
			if !slices.Contains(strings.Fields(fields), field.Name) {
				t.Errorf("see to %s.%s in saved_entry.go or saved_key.go, and then list it here", kind, field.Name)
			}
		}
	}
}

func TestEveryOptionIsInTheKey(t *testing.T) {
	keyOf := func(o Options) [32]byte { return (&Build{options: o}).optionsKey() }
	bearsOnNoResult := []string{"Incremental", "Profile", "Progress"}
	// Program identifies what these do.
	countsIfSet := []string{"Decrypt", "Python", "Trusted"}
	for field := range reflect.TypeFor[Options]().Fields() {
		if !slices.Contains(slices.Concat(bearsOnNoResult, countsIfSet), field.Name) && !isPrintedWhole(field.Type) {
			t.Errorf("optionsKey cannot print Options.%s", field.Name)
		}
	}
	seen := map[[32]byte]bool{}
	for i, o := range []Options{
		{}, {Decrypt: func(string) (string, error) { return "", nil }}, {Python: struct{ Python }{}}, {Trusted: func([32]byte) bool { return true }},
		{Site: Site{Rules: []Rule{{Require: "a"}}}}, {Site: Site{Rules: []Rule{{Require: "b"}}}}, {Saltenvs: []string{}}, {saltRelease: "3007.1"},
	} {
		if seen[keyOf(o)] {
			t.Errorf("options %d have the key of others", i)
		}
		seen[keyOf(o)] = true
	}
}

// isPrintedWhole reports whether %#v shows all of a type's contents, and no address.
func isPrintedWhole(kind reflect.Type) bool {
	switch kind.Kind() {
	case reflect.Pointer, reflect.Func, reflect.Interface, reflect.Chan, reflect.UnsafePointer:
		return false
	case reflect.Slice, reflect.Array:
		return isPrintedWhole(kind.Elem())
	case reflect.Map:
		return isPrintedWhole(kind.Key()) && isPrintedWhole(kind.Elem())
	case reflect.Struct:
		return !slices.ContainsFunc(slices.Collect(kind.Fields()), func(f reflect.StructField) bool { return !isPrintedWhole(f.Type) })
	}
	_, printsItself := kind.MethodByName("GoString")
	return !printsItself
}
