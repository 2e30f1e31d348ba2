package render

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// noteDeparted warns of a template's call to a module that has left Salt's core, unless the tree has its own copy.
func (h *host) noteDeparted(call *Call) {
	module, _, _ := strings.Cut(call.Function, ".")
	if !catalog.HasLeft(h.version, catalog.Execution, module) || slices.ContainsFunc(h.findings, func(f *finding.Finding) bool { return f.Departed != nil && f.At == call.At }) {
		return
	}
	env := tree.Env{Name: h.env.Name}
	if h.InPillar() {
		env.Name = "base"
	}
	names := append([]string{module}, catalog.Last(catalog.Execution, module).Files...)
	if !slices.ContainsFunc(names, func(name string) bool { return h.door.File(env, "_modules/"+name+".py") != nil }) {
		f := finding.NewDeparted(call.At, finding.Departed{Module: "execution module " + module, Extension: catalog.Extension(module)})
		f.Stack, h.findings = call.Stack, append(h.findings, f)
	}
}
