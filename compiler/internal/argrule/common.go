package argrule

import (
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// commonRules holds the rules of the arguments that every state takes, by their keys.
var commonRules = sync.OnceValue(func() map[string][]rule {
	const retryHint = "write `- retry: {attempts: 5, interval: 10}`"
	return map[string][]rule{
		"onlyif": guardRules("onlyif"),
		"unless": guardRules("unless"),
		"creates": {
			dropped("creates", "creates is {detail}, not a path, so the state always runs", "give a path, or a list of paths", ofKind("creates", is(boolean|number|mapping))),
			dropped("creates", "creates is an empty list, so the state never runs", "leave it out where there is no path", where("creates", is(list)), falsy("creates")),
			refused("creates", "an item of creates is not a path", "give each item as text", where("creates", startsWith(is(none|fraction|list|mapping)))),
			dropped("creates", "creates does not expand a glob, a tilde or a variable, so the state always runs", "name one file by its full path",
				itOrAnItem("creates", textThat(func(path string) bool {
					return strings.Contains(path, "*") || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, "$")
				}))),
		},
		"retry": {
			dropped("retry", "retry is {detail}, so Salt makes its default two attempts, 30 seconds apart", retryHint, ofKind("retry", is(number|text|list))),
			dropped("retry", "Salt ignores part of retry: {detail}", "it takes attempts, interval and splay as whole numbers, and until as true or false", faulty("retry", retryFault)),
		},
	}
})

func guardRules(key string) []rule {
	const hint = "give a shell command, or a mapping with fun; for a condition that Jinja knows, put the state in an if"
	return []rule{
		refused(key, "{key} is an empty list or an empty command, on which Salt fails", "leave it out where there is no condition", where(key, is(list|text)), falsy(key)).recent(),
		dropped(key, "{key} is {detail}, which Salt does not take as a condition, so the state runs all the same", hint, ofKind(key, is(boolean|number))),
		dropped(key, "an item of {key} is neither a command nor a mapping, so Salt does not take it as a condition", hint, anItem(key, isNot(text|mapping))),
		dropped(key, "{key} holds the text True or False, which the shell looks for as a command and does not find", hint,
			itOrAnItem(key, func(v value.Value) bool { return v == "True" || v == "False" })),
		dropped(key, "a mapping in {key} has no fun, so the state runs all the same", "write `- fun: module.function`, or quote a command that holds a colon",
			itOrAnItem(key, func(v value.Value) bool {
				d, ok := v.(*value.Dict)
				return ok && !d.Has("fun") && !value.IsOpen(d)
			})),
	}
}

// startsWith passes a list by its first item, which is the only one that Salt surely comes to.
func startsWith(t test) test {
	return func(v value.Value) bool {
		l, ok := v.(*value.List)
		return ok && len(l.Items) > 0 && t(l.Items[0])
	}
}

var retryKinds = map[string]kind{"attempts": integer | boolean, "interval": integer | boolean, "splay": integer | boolean, "until": boolean}

func retryFault(v value.Value) string {
	d, ok := v.(*value.Dict)
	if !ok {
		return ""
	}
	for _, key := range d.StringKeys() {
		kinds, known := retryKinds[key]
		switch meant := spell.Nearest(key, []string{"attempts", "interval", "splay", "until"}); {
		case known && isNot(kinds)(d.At(key)):
			return key + " is " + kindNames[kindOf(d.At(key))]
		case known || highstate.IsRequisite(key):
		case meant != "":
			return "it has a key that is nearly '" + meant + "'"
		default:
			return "it has a key that retry does not take"
		}
	}
	return ""
}

// holdsData lists the arguments whose keys are the user's own, and may well be called require or listen.
var holdsData = []string{"dataset", "value", "pillar", "data", "kwarg", "kwargs", "sections", "config"}

// checkRequisitesWithin finds a requisite that is indented too far, and has become part of the argument above it.
func (s *state) checkRequisitesWithin() {
	// An entry of names that has a list under it has arguments of its own, and so a verdict of its own.
	if name, _ := s.Name.(string); s.NameArg == nil && s.NameAt != s.At && highstate.IsRequisite(name) && slices.ContainsFunc(s.Args, func(a highstate.Arg) bool { return usualModules(a.Key) && a.At.Offset > s.NameAt.Offset }) {
		s.reportWithin(name, "names", s.NameAt)
	}
	for i := range s.Args {
		arg := &s.Args[i]
		if value.IsScalar(arg.Val) || slices.Contains(holdsData, arg.Key) {
			continue
		}
		for _, entry := range Entries(arg.Val) {
			d, _ := entry.(*value.Dict)
			for j := 0; d != nil && j < d.Len(); j++ {
				e := d.Entries()[j]
				// A package's version is no list, so in pkgs any list will do.
				if key, _ := e.Key.(string); (namesStates(e.Val) || (arg.Key == "pkgs" && is(list)(e.Val))) && highstate.IsRequisite(key) && arg.At.At(d.Mark(j).Key).Literal() {
					s.reportWithin(key, arg.Key, arg.At.At(d.Mark(j).Key))
				}
			}
		}
	}
}

// Entries returns the items of a list, or else the value alone.
func Entries(v value.Value) []value.Value {
	if l, ok := v.(*value.List); ok {
		return l.Items
	}
	return []value.Value{v}
}

var usualModules = among("archive cmd cron file git group id module mount pip pkg pkgrepo service sls test user")

// namesStates reports whether a value starts as a requisite's does, with `- module: name`.
var namesStates = startsWith(func(v value.Value) bool {
	d, ok := v.(*value.Dict)
	return ok && d.Len() == 1 && usualModules(d.Entries()[0].Key)
})

func (s *state) reportWithin(requisite, key string, at source.Loc) {
	s.Findings = append(s.Findings, finding.New(diag.MisplacedRequisite, at.Pos(), "%s is indented into %s, so it is part of that value and no requisite", requisite, key).
		WithHint("write `- "+requisite+":` with its hyphen under that of "+key).In(s.ID))
}
