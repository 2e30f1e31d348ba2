package validate

import (
	"maps"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// The folders of a tree's own state modules and execution modules.
const statesFolder, modulesFolder = "_states/", "_modules/"

// customFile is what could be read from one file of them.
type customFile struct {
	names  []string
	module *module
}

// customModules returns the modules in one of a saltenv's folders, by every name that they may load under.
func (v *Validator) customModules(env, customFolder string) map[string]*module {
	door := v.job.Door()
	files := door.Below(tree.Env{Name: env}, customFolder).Under(customFolder)
	for _, f := range files {
		door.File(tree.Env{Name: env}, f.Path)
	}
	if modules, ok := v.customByEnv[[2]string{env, customFolder}]; ok {
		return modules
	}
	modules := map[string]*module{}
	for _, f := range files {
		name, isPython := strings.CutSuffix(strings.TrimSuffix(f.Path[len(customFolder):], "/__init__.py"), ".py")
		if strings.Contains(name, "/") || (!isPython && path.Base(f.Path) != "__init__.py") || f.Size() > tree.MaxText {
			continue
		}
		read := v.job.Cache.Derived.Get(f.ID().Then(value.SumText("module")), func() any {
			return readCustom(name, f.Name, f.Source().Text)
		}).(*customFile)
		m := read.module
		if customFolder == statesFolder {
			m = m.withSignatures(v.job.Signatures(tree.Env{Name: env}, f))
		}
		for _, name := range read.names {
			modules[name] = joined(modules[name], m)
		}
	}
	if v.customByEnv == nil {
		v.customByEnv = map[[2]string]map[string]*module{}
	}
	v.customByEnv[[2]string{env, customFolder}] = modules
	return modules
}

// withSignatures returns the module as Python has loaded it, if it could.
func (m *module) withSignatures(loaded *value.Dict) *module {
	if loaded == nil {
		return m
	}
	exact := &module{functions: map[string]func() *signature{}, file: m.file, open: m.open}
	for _, name := range loaded.StringKeys() {
		fields := value.Mapping(loaded.At(name))
		s := &signature{required: texts(fields.At("required")), optional: texts(fields.At("optional")), anyKeyword: value.Truth(fields.At("kwargs"))}
		exact.functions[name] = func() *signature { return s }
	}
	return exact
}

// joined is what Salt's loader makes of two files with one virtual name.
func joined(first, second *module) *module {
	if first == nil || first == second {
		return second
	}
	both := &module{functions: maps.Clone(second.functions), open: first.open || second.open, file: first.file}
	maps.Copy(both.functions, first.functions)
	return both
}

var python = sync.OnceValue(func() (p struct{ skipped, def, virtual, returned, aliases, pair, assigned, dynamic *regexp.Regexp }) {
	p.skipped = regexp.MustCompile(`(?s)""".*?"""|'''.*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#[^\n]*`)
	p.def = regexp.MustCompile(`(?m)^(@.*\n(?:[\s)].*\n)*)?([ \t]*)(?:async\s+)?def\s+(\w+)\s*\(`)
	p.virtual = regexp.MustCompile(`(?m)^__virtual(?:name|_aliases)__\s*=(.*)`)
	p.returned = regexp.MustCompile(`(?m)^def __virtual__.*\n(?:\s.*\n)*`)
	p.aliases = regexp.MustCompile(`(?m)^__func_alias__\s*=\s*\{([^}]*)\}`)
	p.pair = regexp.MustCompile(`["'](\w+)["']`)
	p.assigned = regexp.MustCompile(`(?m)^([a-z]\w*)\s*=`)
	p.dynamic = regexp.MustCompile(`(?m)globals\(\)|setattr\(\s*sys\.modules|^from\s+(?:\.|salt\.(?:states|modules))|^from\s.*import\s+\*`)
	return p
})

// readCustom reads a Python file's functions without running it.
func readCustom(fileName, shownName, text string) *customFile {
	p := python()
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n") + "\n"
	// Only strings that could be a name are kept.
	text = p.skipped.ReplaceAllStringFunc(text, func(skipped string) string {
		switch {
		case skipped[0] == '#':
			return ""
		case p.pair.FindString(skipped) == skipped:
			return skipped
		}
		return `""`
	})
	quoted := func(part string) (words []string) {
		for _, m := range p.pair.FindAllStringSubmatch(part, -1) {
			words = append(words, m[1])
		}
		return words
	}
	m := &module{functions: map[string]func() *signature{}, file: shownName}
	for _, assigned := range p.assigned.FindAllStringSubmatch(text, -1) {
		m.functions[assigned[1]] = func() *signature { return nil }
	}
	defs := p.def.FindAllStringSubmatchIndex(text, -1)
	for i, at := range defs {
		name, end := text[at[6]:at[7]], len(text)
		if i+1 < len(defs) {
			end = defs[i+1][0]
		}
		// A decorator may change the signature, and an indented function may not be the module's.
		var s *signature
		if at[2] < 0 && at[4] == at[5] {
			s = readSignature(text[at[1]:end])
		}
		if name[0] != '_' && (m.functions[name] == nil || at[4] == at[5]) {
			m.functions[name] = func() *signature { return s }
		}
	}
	if aliases := p.aliases.FindStringSubmatch(text); aliases != nil {
		for words := quoted(aliases[1]); len(words) >= 2; words = words[2:] {
			if function := m.functions[words[0]]; function != nil {
				delete(m.functions, words[0])
				m.functions[words[1]] = function
			}
		}
	}
	m.open = len(defs) == 0 || p.dynamic.MatchString(text)
	names := []string{fileName}
	for _, virtual := range p.virtual.FindAllStringSubmatch(text, -1) {
		names = append(names, quoted(virtual[1])...)
	}
	for line := range strings.Lines(p.returned.FindString(text)) {
		if returned, ok := strings.CutPrefix(strings.TrimSpace(line), "return "); ok && strings.IndexAny(returned, `"'`) == 0 {
			names = append(names, quoted(returned)...)
		}
	}
	return &customFile{names, m}
}

// readSignature reads parameters up to the closing bracket, or returns nil.
func readSignature(text string) *signature {
	s := &signature{}
	for depth, start, i := 0, 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '(' || c == '[' || c == '{':
			depth++
		case depth > 0 && (c == ')' || c == ']' || c == '}'):
			depth--
		case depth == 0 && (c == ',' || c == ')'):
			parameter, _, optional := strings.Cut(text[start:i], "=")
			parameter, _, _ = strings.Cut(parameter, ":")
			switch parameter = strings.TrimSpace(parameter); {
			case strings.HasPrefix(parameter, "**"):
				s.anyKeyword = true
			case parameter == "" || parameter == "/" || parameter[0] == '*':
			case optional:
				s.optional = append(s.optional, parameter)
			default:
				s.required = append(s.required, parameter)
			}
			if start = i + 1; c == ')' {
				return s
			}
		}
	}
	return nil
}
