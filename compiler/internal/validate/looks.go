package validate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/value"
)

// HoldsStates reports whether some version of a rendered file looks like a state file, however wrong a one.
func (v *Validator) HoldsStates(doc *render.Document) bool {
	for version := range doc.Each() {
		if root, ok := version.Value.(*value.Dict); ok && v.holdsStates(root) {
			return true
		}
	}
	return false
}

func (v *Validator) holdsStates(root *value.Dict) bool {
	isState := func(key string) bool {
		name, function, dotted := strings.Cut(key, ".")
		m, _, _ := v.lookup(name, function)
		return dotted && !strings.ContainsAny(function, ". ") && (m != nil || v.alike(name, function) != "")
	}
	for _, e := range root.Entries() {
		key, _ := e.Key.(string)
		body, isMapping := e.Val.(*value.Dict)
		if isState(key) || slices.ContainsFunc(texts(e.Val), isState) || (isMapping && slices.ContainsFunc(body.StringKeys(), isState)) {
			return true
		}
	}
	return root.Len() == 1 && root.Has("include")
}
