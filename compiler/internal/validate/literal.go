package validate

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// HoldsStates reports whether rendered data looks like a state file, however wrong a one.
func (v *Validator) HoldsStates(data value.Value) bool {
	root, ok := data.(*value.Dict)
	if !ok {
		return false
	}
	isState := func(key string) bool {
		name, function, dotted := strings.Cut(key, ".")
		m, _, _ := v.lookup(name, function)
		return dotted && !strings.ContainsAny(function, ". ") && (m != nil || v.alike(name, function) != "")
	}
	for _, e := range root.Entries() {
		body, isMapping := e.Val.(*value.Dict)
		if isState(value.Str(e.Key)) || slices.ContainsFunc(texts(e.Val), isState) || (isMapping && slices.ContainsFunc(body.StringKeys(), isState)) {
			return true
		}
	}
	return root.Len() == 1 && root.Has("include")
}

var literal = sync.OnceValue(func() (p struct{ comment, function, source, include, blockStart *regexp.Regexp }) {
	p.comment = regexp.MustCompile(`(?s)\{#.*?#\}|\{%.*?%\}`)
	p.function = regexp.MustCompile(`^ {2,4}([a-z_0-9]+)\.([a-z_0-9]+):?\s*$`)
	p.source = regexp.MustCompile(`^ +- source: +['"]?(salt://[\w./+@-]+)['"]?\s*$`)
	p.include = regexp.MustCompile(`^ *- +(\w[\w.-]*)\s*$`)
	p.blockStart = regexp.MustCompile(`[:-] +[|>][-+0-9]*\s*$`)
	return p
})

// CheckLiterals checks the lines without Jinja of a file that cannot be rendered. It only
// warns, since a line may stand in a branch that is never taken.
func (v *Validator) CheckLiterals(env tree.Env, file *tree.File) {
	p, text := literal(), source.Verbatim(file.Source())
	if pipe := render.Pipe(text.Text, v.job.Settings().Renderer); !slices.Equal(pipe, []string{"jinja", "yaml"}) {
		return
	}
	blanked := []byte(text.Text)
	for _, span := range p.comment.FindAllIndex(blanked, -1) {
		for i := span[0]; i < span[1]; i++ {
			if blanked[i] != '\n' {
				blanked[i] = '#'
			}
		}
	}
	warn := func(f *finding.Finding) {
		if f.Fatal = false; f.Code != diag.NotChecked {
			v.job.Findings.Add(nil, f.As(diag.Warning))
		}
	}
	namesSaltenv := strings.Contains(text.Text, "- saltenv:")
	offset, inInclude, blockIndent := 0, false, -1
	for line := range strings.Lines(string(blanked)) {
		trimmed := strings.TrimLeft(line, " ")
		indent := len(line) - len(trimmed)
		at := source.Loc{Text: text, Offset: int32(offset + indent)}
		if offset += len(line); strings.TrimSpace(line) == "" || trimmed[0] == '#' || (blockIndent >= 0 && indent > blockIndent) {
			continue
		}
		if blockIndent = -1; p.blockStart.MatchString(line) {
			blockIndent = indent
		}
		if indent == 0 && line[0] != '-' {
			inInclude = strings.TrimSpace(line) == "include:"
		}
		if m := p.include.FindStringSubmatch(line); inInclude && m != nil && v.job.FindSLS(env, m[1]) == nil {
			warn(render.MissingSLS(env, m[1], at.Pos()))
		}
		if m := p.function.FindStringSubmatch(line); m != nil {
			if module, _, found := v.lookup(m[1], m[2]); !found && (module != nil || v.alike(m[1], m[2]) != "") {
				warn(v.unknown(&highstate.Chunk{State: m[1], Flat: &highstate.Flat{Function: m[2], FunctionAt: at}}, module))
			}
		}
		if m := p.source.FindStringSubmatch(line); m != nil && !namesSaltenv {
			u := use{at: at}
			u.add(m[1])
			if path := u.candidates[0].path; v.job.Door().File(env, path) == nil && !v.job.Door().Below(env, folder(path)).HasDir(path) {
				warn(v.missing(&u, env.Name))
			}
		}
	}
}
