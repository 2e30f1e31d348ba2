package validate

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
)

// The signatures of Salt's state functions, one to a line.
var (
	//go:embed functions-3006.json
	functions3006 string
	//go:embed functions-3008.json
	functions3008 string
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
	// open says that the module may have more functions than could be read.
	open bool
	// file names the source of a custom module.
	file string
}

func (m *module) names() (names []string) {
	for name := range m.functions {
		if !strings.HasPrefix(name, "mod_") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

var catalogs = map[settings.Version]func() map[string]*module{
	settings.Salt3006: sync.OnceValue(func() map[string]*module { return readCatalog(functions3006) }),
	settings.Salt3008: sync.OnceValue(func() map[string]*module { return readCatalog(functions3008) }),
}

// readCatalog parses a signature only when it is needed, which keeps the start of a small compile quick.
func readCatalog(text string) map[string]*module {
	modules := map[string]*module{}
	for line := range strings.Lines(text) {
		key, body, ok := strings.Cut(strings.TrimLeft(line, `{"`), `": `)
		if !ok {
			continue
		}
		name, function, _ := strings.Cut(key, ".")
		if modules[name] == nil {
			modules[name] = &module{functions: map[string]func() *signature{}}
		}
		modules[name].functions[function] = sync.OnceValue(func() *signature {
			fields := value.ParseJSON(body[:strings.IndexByte(body, '}')+1], false).(*value.Dict)
			return &signature{texts(fields.At("required")), texts(fields.At("optional")), value.Truth(fields.At("kwargs"))}
		})
	}
	return modules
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
