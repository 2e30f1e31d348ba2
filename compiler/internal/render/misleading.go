package render

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/typing"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// This file finds Jinja that runs without an error, and does not do what it seems to.

// lintTemplate returns what can be told from a template's text.
func lintTemplate(t *jinja.Template) (findings []*finding.Finding) {
	for _, lost := range t.LostSets() {
		findings = append(findings, finding.New(diag.LostSet, lost.At, "this value of '%s' is lost when the loop's turn ends", lost.Name).
			WithHint("before the loop write {% set ns = namespace("+lost.Name+"=...) %}, and then set and read ns."+lost.Name).
			Also(lost.ReadAt, "this reads the value from before the loop"))
	}
	for _, literal := range t.Escaped {
		if f := typing.PathEscape("Jinja", literal.Typed, literal.At); f != nil {
			findings = append(findings, f.WithHint("double each backslash, or write the path with forward slashes"))
		}
	}
	if strings.Contains(t.File.Text, "match.") {
		findings = append(findings, lintMatchCalls(t)...)
	}
	return findings
}

func lintMatchCalls(t *jinja.Template) (findings []*finding.Finding) {
	for _, origin := range t.Calls("match.") {
		function, call, rest := saltCall(origin)
		matcher, isMatch := strings.CutPrefix(function, "match.")
		if !isMatch || len(rest) > 0 || len(call.Args) != 1 || call.Args[0].Origins != nil || !slices.Contains(match.Matchers, matcher) {
			continue
		}
		// A target that is put together has wildcards which the author did not write.
		if target, ok := call.Args[0].Value.(string); ok && target != jinja.AnyKey && strings.Contains(t.File.Text, target) {
			if problem, hint := match.Misread(matcher, target, nil); problem != "" {
				findings = append(findings, finding.New(diag.MisleadingTarget, call.At, "in this target, %s", problem).WithHint(hint))
			}
		}
	}
	return findings
}

// warnOfEscapes looks through the YAML that a template loads. origin may be nil.
func (h *host) warnOfEscapes(text string, origin *source.Text) {
	if origin == nil || origin.Text != text || !strings.Contains(text, `:\`) || !strings.Contains(text, `"`) {
		return
	}
	// Only this dialect keeps the places. The caller reports a text that does not parse.
	var data Value
	_ = value.Catch(func() { data = yaml.Load(text, yaml.Renderer).Value })
	for _, f := range typing.Escapes(data, source.Loc{Text: origin}) {
		// The origin lasts only until the template's next capture.
		f.Output = source.Loc{}
		h.note(f)
	}
}

// Mismatched implements jinja.Host.
func (h *host) Mismatched(m jinja.Mismatch) {
	kind := func(v Value) string {
		return cmp.Or(map[string]string{"str": "text", "bool": "a boolean", "list": "a list", "tuple": "a list"}[value.TypeName(v)], "a number")
	}
	own, other := kind(m.Value), kind(m.Other)
	f := finding.New(diag.NeverEqual, h.jinja.Pos(), "%s is %s, which never equals %s", cmp.Or(m.Subject, "this value"), own, other)
	switch {
	case own == "a list" || other == "a list":
		f.Hint = "to look for an item, write `ITEM in LIST`"
	case own == "text":
		f.Hint = "compare with text in quotes, or convert with | int, | float or | to_bool"
	default:
		f.Hint = "compare with " + own + ", without quotes, or convert with | string"
	}
	f.Possible = h.jinja.InBranch()
	h.note(f)
}

// Globbed implements jinja.Host.
func (h *host) Globbed(subject string) {
	if strings.HasSuffix(subject, ".id") || strings.Contains(subject, "'id'") {
		h.note(finding.New(diag.MisleadingTarget, h.jinja.Pos(), "%s is compared with a glob, but == and in take * as a plain character", subject).
			WithHint("write salt['match.glob'](PATTERN)"))
	}
}

// printedNone is a None that has become text: by itself, or within a text that ~ has joined.
type printedNone struct {
	at     source.Pos
	joined string
}

// maxNones bounds what one render keeps of them.
const maxNones = 50

// MadeNone implements jinja.Host.
func (h *host) MadeNone(joined string) {
	none := printedNone{h.jinja.Pos(), joined}
	if len(h.nones) < maxNones && !slices.ContainsFunc(h.nones, func(other printedNone) bool { return other.at == none.at }) {
		h.nones = append(h.nones, none)
	}
}

// warnOfNones reports those that have reached the output, outside its comments.
func (h *host) warnOfNones(output []byte, segments []source.Segment) {
	nones := h.nones
	// None is a word of Python's own.
	if h.nones = nil; len(nones) == 0 || (h.kind == Managed && isPythonTemplate(h.path)) {
		return
	}
	for i, s := range segments {
		end := len(output)
		if i+1 < len(segments) {
			end = int(segments[i+1].Start)
		}
		if s.Literal || !bytes.Contains(output[s.Start:end], []byte("None")) || isInComment(output, int(s.Start)) ||
			(h.kind != Managed && !h.InPillar() && isHarmlessInState(output, int(s.Start))) {
			continue
		}
		for j, none := range nones {
			printed := string(output[s.Start:end])
			if none.at.File == nil || (none.joined == "" && (printed != "None" || !none.at.Same(source.Pos{File: s.File, Offset: s.Offset}))) || !strings.Contains(printed, none.joined) {
				continue
			}
			f := finding.New(diag.PrintedNone, none.at, "Jinja prints a null as the word None here")
			if f.Hint = "give it a value with | default(VALUE, true), or leave the line out with an if"; h.kind != Managed && none.joined == "" {
				f.Hint += "; | yaml_encode prints a real null"
			}
			f.Suspects, nones[j].at.File = h.suspects(none.at, "NoneType"), nil
			h.note(f)
		}
	}
}

func isPythonTemplate(file string) bool {
	return slices.Contains(strings.Split(path.Base(file), ".")[1:], "py")
}

// isHarmlessInState reports whether a byte is in an ID, or in the context of a template, which often tests for the word.
func isHarmlessInState(output []byte, offset int) bool {
	start := bytes.LastIndexByte(output[:offset], '\n') + 1
	line, _, _ := bytes.Cut(output[start:], []byte("\n"))
	if len(line) > 0 && line[0] != ' ' && !bytes.HasPrefix(line, []byte("/")) {
		return offset > start
	}
	for {
		if argument := bytes.TrimSpace(line); bytes.HasPrefix(argument, []byte("- ")) && bytes.Contains(argument, []byte(":")) {
			return bytes.HasPrefix(argument, []byte("- context:")) || bytes.HasPrefix(argument, []byte("- defaults:"))
		} else if start == 0 || (len(line) > 0 && line[0] != ' ') {
			return false
		}
		end := start - 1
		start = bytes.LastIndexByte(output[:end], '\n') + 1
		line = output[start:end]
	}
}

func isInComment(output []byte, offset int) bool {
	before := output[bytes.LastIndexByte(output[:offset], '\n')+1 : offset]
	start := bytes.TrimSpace(before)
	return bytes.HasPrefix(start, []byte("#")) || bytes.HasPrefix(start, []byte(";")) || bytes.HasPrefix(start, []byte("//")) || bytes.Contains(before, []byte(" # "))
}
