package validate

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
)

// signature is what a state function takes.
type signature struct {
	required, optional []string
	anyKeyword         bool
}

func (s *signature) takes(key string) bool {
	return slices.Contains(s.required, key) || slices.Contains(s.optional, key)
}

// module is a state module, of Salt or of the tree.
type module struct {
	// A function whose signature cannot be read gives nil.
	functions map[string]func() *signature
	// read takes the place of functions in Salt's own modules, of which a tree uses few.
	read func() map[string]func() *signature
	// open says that the module may have more functions than could be read.
	open bool
	// file names the source of a custom module.
	file string
}

func (m *module) all() map[string]func() *signature {
	if m.read != nil {
		return m.read()
	}
	return m.functions
}

func (m *module) names() (names []string) {
	for name := range m.all() {
		if !strings.HasPrefix(name, "mod_") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// catalogs holds each release's state modules, in the form that the tree's own have.
var catalogs = func() map[settings.Version]func() map[string]*module {
	all := map[settings.Version]func() map[string]*module{}
	for _, version := range settings.Versions {
		all[version] = sync.OnceValue(func() map[string]*module { return readCatalog(version) })
	}
	return all
}()

// addedBySUSE lists the state functions that only SUSE's packages of Salt have.
var addedBySUSE = map[string][]string{"pkgrepo": {"migrated"}, "support": {"collected", "taken"}}

func readCatalog(version settings.Version) map[string]*module {
	table, modules := catalog.Of(version, catalog.States), map[string]*module{}
	for _, name := range slices.AppendSeq(table.Names(), maps.Keys(addedBySUSE)) {
		modules[name] = &module{read: sync.OnceValue(func() map[string]func() *signature { return readFunctions(version, name, table.Module(name)) })}
	}
	return modules
}

// readFunctions lists a module's. listed is nil if only SUSE has it.
func readFunctions(version settings.Version, name string, listed *catalog.Module) map[string]func() *signature {
	functions := map[string]func() *signature{}
	for _, function := range listed.Names() {
		functions[function] = sync.OnceValue(func() *signature {
			s := listed.Loosest(function)
			if s == nil {
				return nil
			} else if version >= settings.Salt3008 {
				// The state system takes it for itself, whatever the function.
				s.Optional = append(s.Optional, "no_log")
			}
			return &signature{s.Required, s.Optional, s.AnyKeyword}
		})
	}
	for _, function := range addedBySUSE[name] {
		functions[function] = func() *signature { return nil }
	}
	return functions
}

// texts returns the strings of a list, or a string as a list of one.
func texts(v value.Value) (all []string) {
	switch v := v.(type) {
	case string:
		return []string{v}
	case *value.List:
		for _, item := range v.Items {
			if text, ok := item.(string); ok {
				all = append(all, text)
			}
		}
	}
	return all
}

// globalArguments are those that the state system takes for itself, besides the requisites.
var globalArguments = strings.Fields(`check_cmd cmd_opts_exclude failhard onlyif unless creates retry order parallel
	reload_modules reload_grains reload_pillar runas runas_password fire_event saltenv umask name names`)

var requisiteNames = strings.Fields(`require require_in require_any watch watch_in watch_any prereq prereq_in
	onchanges onchanges_in onchanges_any onfail onfail_in onfail_any onfail_all listen listen_in use_in`)

// StateFunctions lists the functions of each of Salt's state modules.
func StateFunctions(version settings.Version) *value.Dict {
	modules, all := catalogs[version](), value.NewDict(0)
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		all.Set(name, value.Strings(modules[name].names()))
	}
	return all
}
