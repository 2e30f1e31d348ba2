package saltlib

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// UnknownCall is the Kind of the error for a misspelt function.
const UnknownCall value.Kind = "UnknownCall"

var functions = sync.OnceValue(func() map[string]Value {
	table := value.Table{}
	for _, add := range []func(adder){
		addPillarFunctions, addGrainsFunctions, addConfigFunctions, addDefaultsFunctions, addSLSUtilFunctions,
		addMatchFunctions, addFileFunctions, addHashFunctions, addNetworkFunctions,
	} {
		add(table.Add)
	}
	table.Add("test.echo(text)", func(c value.Call) Value { return c.Args[0] })
	table.Add("test.true()", func(value.Call) Value { return true })
	table.Add("test.false()", func(value.Call) Value { return false })
	setFunctionFlows(table)
	setFunctionMoves(table)
	all := map[string]Value{}
	for name, builtin := range table {
		all[name] = builtin
	}
	for _, level := range []string{"debug", "info", "warning", "error", "critical", "exception"} {
		all["log."+level] = jinja.Deaf{Builtin: value.Define("log."+level+"(message)", func(value.Call) Value { return true })}
	}
	return all
})

// Function returns one of Salt's functions that needs no node, or nil.
func Function(name string) value.Callable {
	function, _ := functions()[name].(value.Callable)
	return function
}

// LooksLikeFunction reports whether a key of the salt variable reads as a function, or as a module that templates often use.
func LooksLikeFunction(key string) bool {
	_, isModule := askedOfNode[key]
	return isModule || strings.Contains(key, ".") || slices.ContainsFunc(commonNodeFunctions, func(name string) bool { return strings.HasPrefix(name, key+".") })
}

// askedOfNode completes the list of functions of the modules that we know entirely.
var askedOfNode = map[string]string{
	"pillar":   "ext file_exists",
	"grains":   "append delkey delval get_or_set_hash remove set setval setvals",
	"config":   "gather_bootstrap_script",
	"hashutil": "base64_decodefile base64_encodefile digest_file",
	"match":    "data",
	"defaults": "", "slsutil": "", "log": "",
}

// Salt is the salt variable, or one of its modules.
type Salt struct{ prefix string }

// TypeName implements value.Object.
func (s Salt) TypeName() string { return "salt" }

// Attr implements value.HasAttrs, for salt.module.function.
func (s Salt) Attr(name string) (Value, bool) {
	if s.prefix == "" && name == "get" {
		return value.Define("get(key, default=None)", func(c value.Call) Value {
			if !(Loaded{jinja.Of(c)}).Contains(c.Args[0]) {
				return c.Args[1]
			}
			return value.MustItem(s, c.Args[0])
		}), true
	}
	if s.prefix == "" && !strings.Contains(name, ".") {
		return Salt{name + "."}, !strings.HasPrefix(name, "_")
	}
	if f, ok := functions()[s.prefix+name]; ok {
		return f, true
	}
	return nodeFunction(s.prefix + name), true
}

// Item looks a function up by its name.
func (s Salt) Item(key Value) (Value, bool) {
	name, ok := value.AsString(key)
	if !ok {
		return nil, false
	}
	return s.Attr(name)
}

// Loaded is the salt variable of one render, which can also tell what the node has loaded.
type Loaded struct{ Render *jinja.Render }

// TypeName implements value.Object.
func (Loaded) TypeName() string { return "salt" }

// Attr implements value.HasAttrs.
func (Loaded) Attr(name string) (Value, bool) { return Salt{}.Attr(name) }

// Item implements value.HasItems.
func (Loaded) Item(key Value) (Value, bool) { return Salt{}.Item(key) }

// Contains implements value.HasItems.
func (l Loaded) Contains(key Value) bool {
	name, _ := value.AsString(key)
	module, function, dotted := strings.Cut(name, ".")
	if others, complete := askedOfNode[module]; functions()[name] != nil || complete || !dotted {
		return functions()[name] != nil || slices.Contains(strings.Fields(others), function)
	}
	return value.Truth(l.Render.Host.(Host).Ask(FactLoaded, []Value{name}, nil))
}

// nodeFunction is a function that only the node can run.
type nodeFunction string

func (f nodeFunction) TypeName() string { return "function" }

func (f nodeFunction) Call(caller any, args []Value, keywords []value.Keyword) Value {
	host := caller.(*jinja.Render).Host.(Host)
	if hint, misspelt := f.misspelt(); misspelt && !hasCustomModule(host, string(f)) {
		panic(value.Errorf(UnknownCall, "Salt has no function '%s'", string(f)).WithHint(hint))
	}
	return host.Ask(string(f), args, keywords)
}

// commonNodeFunctions are used so widely that a near miss of one is a mistake.
var commonNodeFunctions = strings.Fields(`cmd.run cmd.shell cmd.retcode mine.get file.file_exists file.directory_exists
	user.info pkg.version network.ip_addrs network.interface_ip environ.get`)

func (f nodeFunction) misspelt() (hint string, misspelt bool) {
	module, function, _ := strings.Cut(string(f), ".")
	others, complete := askedOfNode[module]
	if slices.Contains(strings.Fields(others), function) {
		return "", false
	}
	known := slices.Clone(commonNodeFunctions)
	for name := range functions() {
		known = append(known, name)
	}
	if complete {
		return spell.Hint(string(f), known), true
	}
	known = slices.DeleteFunc(known, func(name string) bool { return !strings.HasSuffix(name, "."+function) || len(module) < 4 })
	if meant := spell.Within(string(f), known, 1); meant != "" {
		return "did you mean '" + meant + "'?", true
	}
	return "", false
}

func hasCustomModule(host Host, function string) bool {
	module, _, _ := strings.Cut(function, ".")
	files := host.Door().Listing(tree.Env{Name: defaultSaltenv(host, nil)}).Under("_modules/")
	return slices.ContainsFunc(files, func(f *tree.File) bool { return strings.Contains(path.Base(f.Path), module) })
}

// ask puts a call that has turned out to need the node to it, with the arguments that were not left at None.
func ask(c value.Call, function string, params ...string) Value {
	keywords := slices.Clone(c.Keywords)
	for i, name := range params {
		if arg := c.Args[len(c.Args)-len(params)+i]; arg != nil && arg != value.Omitted {
			keywords = append(keywords, value.Keyword{Name: name, Val: arg})
		}
	}
	return hostOf(c).Ask(function, slices.Concat(c.Args[:len(c.Args)-len(params)], c.Rest), keywords)
}
