package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

var codes = map[value.Kind]diag.Code{
	jinja.SyntaxError: diag.JinjaSyntax, value.UndefinedError: diag.JinjaUndefined, missingImport: diag.ImportMissing,
	saltlib.UnknownCall: diag.UnknownCall, rendererError: diag.Renderer, value.LimitError: diag.Limit, jinja.Interrupted: diag.Limit,
	pythonError: diag.PythonError,
}

// explain makes a finding of what a render raised. failure is set if Jinja was running.
func explain(raised *value.Error, failure *jinja.Error, req Request) *finding.Finding {
	f := finding.Fatal(diag.JinjaError, req.File.Start(), "%s", raised.Message).WithHint(raised.Hint)
	if code, ok := codes[raised.Kind]; ok {
		f.Code = code
	}
	if failure != nil {
		f.At, f.Stack = failure.At, failure.Stack
	}
	switch cause := raised.Cause.(type) {
	case source.Pos:
		if cause.File.Name != "" {
			f.At = cause
		}
		if raised.Kind == jinja.SyntaxError {
			explainForeignBraces(f)
		}
	case *value.Undefined:
		explainUndefined(f, cause, req)
	case missingFile:
		f.Lacking(cause.env, cause.path).Advice = AdviseFile(cause.env, cause.path)
	case pythonLine:
		if failure == nil {
			f.At = source.Pos(cause)
		}
		f.Also(source.Pos(cause), "raised here")
	case saltlib.DataProblem:
		explainData(f, cause)
	}
	// The node renders managed files, so the plan itself stands.
	f.Fatal = req.Kind != Managed
	return f
}

// AdviseFile suggests an existing file for a missing one.
func AdviseFile(env tree.Env, missing string) finding.Advice {
	return finding.Advice{Kind: finding.ForFile, Env: env, Name: missing}
}

var goTemplate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{-?\s*(?:[.$#/^]|(?:range|end|else|if|with|define|template|key|printf|json|include)\s)[^}]*\}\}|\{\{[^}]*\s[.$]\w[^}]*\}\}`)
})

func explainForeignBraces(f *finding.Finding) {
	_, _, line := f.At.Place()
	if tag := goTemplate().FindString(line); tag != "" {
		f.Message += "; " + tag + " looks like another language's template, which Jinja tries to read"
		f.Hint = "write {% raw %}" + tag + "{% endraw %}: the deployed file then keeps its braces and reads " + tag
	}
}

func explainUndefined(f *finding.Finding, u *value.Undefined, req Request) {
	if u.Origin.File != nil && u.Origin.File.Name != "" {
		used := f.At
		f.At = u.Origin
		line, _, _ := f.At.Place()
		if usedLine, _, _ := used.Place(); used.File != f.At.File || usedLine != line {
			f.Also(used, "used here")
		}
	}
	if owner, isDict := u.Owner.(*value.Dict); isDict && owner.Lazy() != nil {
		f.Missing.From = owner.Lazy().Name()
	}
	name, isVariable := u.Name.(string)
	if !isVariable || u.Owned {
		f.Missing.Key = value.Show(fmt.Sprint(u.Name))
		return
	}
	words := strings.FieldsFunc(f.At.File.Text, func(r rune) bool { return r != '_' && (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9') })
	switch meant := spell.Nearest(name, slices.Concat(globalNames[:5], words)); {
	case meant != "":
		f.Hint = "did you mean '" + meant + "'?"
	case req.Kind == Managed:
		f.Hint = "pass it in the state's context or defaults, or put text that is not Jinja between {% raw %} and {% endraw %}"
	default:
		f.Hint = "set or import it first; a variable set within a loop does not outlive the loop"
	}
}
