package render

import (
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// refusal is the Kind of the error that says why a question of Python's has no answer.
const refusal value.Kind = "Refusal"

func refuse(format string, args ...any) *value.Error { return value.Errorf(refusal, format, args...) }

// Untrusted ends the reason why a file is not given to Python.
const Untrusted = "which differs from what the minions have, and is not run here"

const unknownData = "reads grains or pillar that are not known"

// answerPython answers a job's question through the door, so that the render depends on what Python read.
func (j *pythonJob) answerPython(question *value.Dict) *value.Dict {
	var answer Value
	found := false
	raised := value.Catch(func() {
		if answer, found = j.lookUp(value.Str(question.At("ask")), value.Items(value.Thaw(question.At("args")))); found {
			var known bool
			if answer, known = value.KnownPart(answer); !known {
				panic(value.ErrUnknown())
			}
		}
	})
	switch {
	case raised == errRestart || (raised != nil && raised.Kind == jinja.Interrupted):
		panic(raised)
	case raised == nil && found:
		return value.DictOf("value", answer)
	case raised == nil:
		return value.NewDict(0)
	case raised.Kind == value.UnknownError:
		return value.DictOf("unknown", unknownData)
	case raised.Kind == refusal || raised.Kind == value.LimitError:
		return value.DictOf("unknown", raised.Message)
	}
	return value.DictOf("error", raised.Message)
}

var views = map[string]memo.View{"grains": memo.FunctionGrains, "pillar": memo.FunctionPillar, "opts": memo.FunctionOpts}

func (j *pythonJob) lookUp(question string, args []Value) (Value, bool) {
	args = append(args, nil, nil, nil)
	if j.noMinion && slices.Contains([]string{"key", "all", "call"}, question) {
		panic(refuse("reads the minion's data as it loads"))
	}
	switch first := value.Str(args[0]); question {
	case "key":
		return j.door.Dict(views[first]).Lookup(args[1])
	case "all":
		all := j.door.Dict(views[first])
		if value.IsOpen(all) || slices.ContainsFunc(all.Entries(), func(e value.Entry) bool { _, known := value.KnownPart(e.Val); return !known }) {
			panic(value.ErrUnknown())
		}
		return all, true
	case "call":
		return j.callForPython(first, value.Items(args[1]), value.Mapping(args[2]))
	case "has":
		return saltlib.Function(first) != nil, true
	case "modules":
		return j.modules(first, value.Str(args[1])), true
	case "settings":
		return j.settings.Opts, true
	case "states":
		return j.StateFunctions(), true
	case "on master":
		return j.InPillar(), true
	case "read", "size", "list":
		return j.onDisk(question, path.Clean(first))
	}
	panic(refuse("asks what saltern cannot answer"))
}

// editors change their arguments, so Python must run them on its own values.
var editors = []string{"slsutil.update", "defaults.merge", "defaults.update"}

// callForPython is __salt__[name] for a function that is not the site's.
func (j *pythonJob) callForPython(name string, args []Value, kwargs *value.Dict) (answer Value, found bool) {
	// Python's caller is the call that waits.
	defer func(calls int) { j.calls = j.calls[:calls] }(len(j.calls))
	function := saltlib.Function(name)
	if function == nil {
		call := &Call{Function: name, Args: args, Keywords: kwargs, At: j.jinja.Pos()}
		if answer, found = j.fact(call); !found {
			answer, found = j.assume(call, args)
		}
		if value.IsUnknown(answer) {
			j.standsIn = true
			panic(refuse("calls %s, whose answer is a stand-in", name))
		}
		return answer, found
	}
	if slices.Contains(editors, name) {
		return nil, false
	}
	var keywords []value.Keyword
	for _, key := range kwargs.StringKeys() {
		keywords = append(keywords, value.Keyword{Name: key, Val: kwargs.At(key)})
	}
	calls := len(j.calls)
	if answer = function.Call(&j.jinja, args, keywords); len(j.calls) > calls {
		panic(refuse("waits for %s", j.calls[calls]))
	}
	return answer, true
}

// moduleEnv is the saltenv that the site's modules come from.
func (h *host) moduleEnv() tree.Env { return tree.Env{Name: h.StatesEnv(h.env)} }

// moduleFiles lists the files of a folder such as _modules that may load under a name.
func (h *host) moduleFiles(folder, name string) (files []*tree.File) {
	env := h.moduleEnv()
	for _, f := range h.door.Below(env, folder+"/").Under(folder + "/") {
		own := moduleName(f.Path)
		if own == "" || f.Size() > tree.MaxText {
			continue
		}
		text := h.door.File(env, f.Path).Source().Text
		if own == name || (strings.Contains(text, "__virtual") && (strings.Contains(text, `"`+name+`"`) || strings.Contains(text, "'"+name+"'"))) {
			files = append(files, f)
		}
	}
	return files
}

// moduleName is the name of a file that Salt's loader takes for a module, or "".
func moduleName(file string) string {
	_, name, _ := strings.Cut(file, "/")
	if !strings.HasSuffix(name, ".py") {
		return ""
	}
	if name = strings.TrimSuffix(strings.TrimSuffix(name, "/__init__.py"), ".py"); strings.Contains(name, "/") || name == "__init__" {
		return ""
	}
	return name
}

func (j *pythonJob) modules(folder, name string) Value {
	all := value.NewList(nil)
	for _, f := range j.moduleFiles(folder, name) {
		all.Items = append(all.Items, value.NewList([]Value{moduleName(f.Path), f.Name, j.give(j.moduleEnv(), f)}))
	}
	return all
}

// give returns a file's contents for Python. Any file may be code to it.
func (j *pythonJob) give(env tree.Env, file *tree.File) value.Bytes {
	if !j.door.Trusts(env, file.Path) {
		panic(refuse("needs %s, %s", file.Name, Untrusted))
	}
	j.given[file.Name] = file
	return value.Bytes(file.Source().Text)
}

// onDisk answers a question about an absolute path from the release's files.
func (j *pythonJob) onDisk(question, absolute string) (Value, bool) {
	envs, rest := j.mounted(absolute, j.InPillar())
	if envs == nil {
		if question == "size" && j.leadsToMount(absolute) {
			return nil, true
		}
		panic(refuse("looks at %s, which is not in the tree", absolute))
	}
	names, isDir, dir := value.NewDict(0), rest == "", strings.TrimPrefix(rest+"/", "/")
	for _, env := range envs {
		switch file := j.door.File(env, rest); {
		case file != nil && question == "read":
			return j.give(env, file), true
		case file != nil && question == "size":
			return int(file.Size()), true
		case question == "read":
			continue
		}
		files := j.door.Below(env, dir)
		isDir = isDir || files.HasDir(rest)
		for i, below := 0, files.Under(dir); question == "list" && i < len(below); i++ {
			name, _, deeper := strings.Cut(below[i].Path[len(dir):], "/")
			names.Set(name, deeper)
		}
	}
	if question == "list" {
		return names, isDir
	}
	return nil, isDir && question == "size"
}
