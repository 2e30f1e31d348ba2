package validate

import (
	"slices"

	"github.com/saltern/saltern/internal/assist"
)

// Vocabulary lists what states can name. Start must have been called.
func (v *Validator) Vocabulary() *assist.Vocabulary {
	all := &assist.Vocabulary{Functions: map[string]func() assist.Function{}, Common: globalArguments, Requisites: append(slices.Clip(requisiteNames), "use")}
	for _, modules := range append([]map[string]*module{v.builtin}, v.custom...) {
		for name, m := range modules {
			for _, function := range m.names() {
				all.Functions[name+"."+function] = func() assist.Function {
					s := m.all()[function]()
					if s == nil {
						return assist.Function{Unread: true, File: m.file}
					}
					return assist.Function{Required: s.required, Optional: s.optional, Open: s.anyKeyword, File: m.file}
				}
			}
		}
	}
	return all
}
