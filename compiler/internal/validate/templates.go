package validate

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/argrule"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/partial"
	"github.com/saltern/saltern/compiler/internal/pyre"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/spell"
)

var engines = strings.Fields("jinja mako py wempy genshi cheetah")

// engineOf names the template engine of a state's source, or is "".
func engineOf(c *highstate.Chunk, known *checked) string {
	switch arg := c.Arg("template"); {
	case !known.signature.takes("template"):
	case isUnknown(c, "template") || (arg == nil && c.Open):
		return value.Placeholder
	case isTrue(c, "template"):
		return value.Str(arg.Val)
	case arg == nil && c.State == "file" && (c.Function == "append" || c.Function == "prepend" || c.Function == "blockreplace"):
		return "jinja"
	}
	return ""
}

func (v *Validator) deploy(c *highstate.Chunk, known *checked, u *use, env tree.Env, file *tree.File, destination, url string) {
	engine := engineOf(c, known)
	v.noteDeployed(Deployed{ID: c.ID, SLS: c.SLS, Destination: destination, File: file, Unrendered: engine != "", InFolder: u.isDir})
	switch {
	case engine == "jinja":
		// Imports are looked for in the state's saltenv, wherever the template came from.
		env.Name = saltenvOf(c)
		via := &finding.Link{At: u.at, Label: "source of '" + c.ID + "'", From: c.Via()}
		if arg := c.Arg("template"); arg != nil && v.job.Unsure {
			via.Branch = arg.At.Pos().Branch
		}
		v.job.Findings.Add(via, v.render(render.Request{Kind: render.Managed, Env: env, File: file, Context: known.context(c, destination, url), Format: v.formatOf(c, destination)})...)
	case engine == "" && writesWhole(c):
		if v.checkSource(c, u, file, destination); !u.isDir {
			v.checkUnrendered(c, u, file, destination)
		}
	case engine == value.Placeholder:
		v.report(c, finding.NewGap(source.Pos{File: &source.File{Name: file.Name}}, "not checked, since it is not known whether '%s' renders it", c.ID))
	case engine == "" || argrule.IsSlot(engine):
	case slices.Contains(engines, engine):
		v.report(c, finding.New(diag.NotChecked, u.at.Pos(), "the %s template %s is not checked", engine, file.Path))
	default:
		hint := spell.Hint(engine, engines)
		if hint == "" {
			hint = "write `- template: jinja`"
		}
		v.report(c, finding.New(diag.InvalidArgument, c.Arg("template").At.Pos(), "there is no template engine '%s'", engine).WithHint(hint))
	}
}

func (v *Validator) noteDeployed(d Deployed) {
	if v.job.KeepTexts {
		v.Deployed = append(v.Deployed, d)
	}
}

// render renders the file that was noted last.
func (v *Validator) render(req render.Request) []*finding.Finding {
	req.Unsure = v.job.Unsure
	result := v.job.Render(req)
	if result.Text != nil {
		last := &v.Deployed[len(v.Deployed)-1]
		last.File, last.Text, last.Unrendered, last.Unsure = nil, result.Text, false, result.Unsure
	}
	findings := slices.Clip(result.Findings)
	if result.Unsure && req.File.Name != inlineName {
		findings = append(findings, v.job.Gap(req.File, result))
	}
	for i, call := range result.Calls {
		if f := v.CheckCall(v.job, req.Env.Name, call); f != nil && !v.job.EachCall {
			// The node renders managed files, so the plan itself stands.
			f.Fatal, findings = false, append(findings, f)
		} else if i == 0 {
			f := finding.New(diag.NotChecked, call.At, "the template is checked except for what rests on %s, %s", call, call.Reason("node"))
			f.Stack, findings = call.Stack, append(findings, f)
		}
	}
	return findings
}

// inlineName stands for a text that is no file of the tree.
const inlineName = "(contents)"

// renderInline checks contents that are given as text, which may be a template.
func (v *Validator) renderInline(c *highstate.Chunk, known *checked, arg *highstate.Arg, contents value.Value) {
	engine := engineOf(c, known)
	if engine == "" {
		v.checkContents(c, arg, contents)
	}
	if engine != "jinja" || argrule.IsSlot(contents) || value.HoldsUnknown(contents) {
		return
	}
	text, format := writtenContents(c, contents), v.formatOf(c, value.Str(c.Name))
	if !strings.Contains(text, "{") && (!v.job.KeepTexts || arg.Key == "contents") {
		v.checkContents(c, arg, contents)
		return
	}
	file := tree.Inline(inlineName, text)
	v.noteDeployed(Deployed{ID: c.ID, SLS: c.SLS, Destination: value.Str(c.Name), File: file, Unrendered: true})
	for _, f := range v.render(render.Request{Kind: render.Managed, Env: tree.Env{Name: c.Env}, File: file, Context: known.context(c, "", ""), Format: format}) {
		moved := *f
		if moved.Stack, moved.Related = nil, nil; f.At.File.Name == inlineName && f.Code == diag.FileSyntax {
			moved.At = placeWithin(arg, text, int(f.At.Offset))
		} else if f.At.File.Name == inlineName {
			moved.At, moved.Message = arg.At.Pos(), "as a template, "+arg.Key+" fails: "+f.Message
		}
		v.report(c, &moved)
	}
}

// variables is what a template is given for one destination and source.
type variables struct {
	destination, url string
	dict             *value.Dict
}

// context returns a template's variables. Text given inline, which has no url, gets only defaults and context.
func (k *checked) context(c *highstate.Chunk, destination, url string) *value.Dict {
	if last := k.variables.Load(); last != nil && last.destination == destination && last.url == url {
		return last.dict
	}
	d := value.NewDict(12)
	if url != "" {
		k.setFileVariables(d, c, destination, url)
	}
	for _, key := range []string{"defaults", "context"} {
		if arg := c.Arg(key); arg != nil {
			if more, ok := arg.Val.(*value.Dict); ok && value.IsOpen(more) {
				d.Update(partial.WithoutRepeats(more).(*value.Dict))
			} else if ok {
				d.Update(more)
			} else if value.IsUnknown(arg.Val) {
				d.Blur()
			}
		}
	}
	if c.Open {
		d.Blur()
	}
	k.variables.Store(&variables{destination, url, d})
	return d
}

var saltJinja = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{[{%][^}\n]*\b(?:salt|grains|pillar)(?:\[['"]|\.[a-z])`)
})

// A larger file is not searched for Jinja.
const maxSearched = 256 << 10

var templateExtensions = []string{".jinja", ".j2", ".jinja2", ".sls", ".tmpl", ".tpl", ".template"}

// jinjaSigns says how much a file looks like one of Salt's templates.
type jinjaSigns struct{ tags, saltNames bool }

func (v *Validator) checkUnrendered(c *highstate.Chunk, u *use, file *tree.File, destination string) {
	if file.Size() > maxSearched || c.Arg("template") != nil || slices.Contains(templateExtensions, path.Ext(destination)) || v.Blind || strings.HasSuffix(destination, value.Placeholder) {
		return
	}
	signs := v.job.Cache.Derived.Get(file.ID(), func() any {
		text := file.Source().Text
		tags := (strings.Contains(text, "{{") || strings.Contains(text, "{%")) && !strings.Contains(text, "\x00")
		return jinjaSigns{tags, tags && saltJinja().MatchString(text)}
	}).(jinjaSigns)
	if signs.saltNames || (signs.tags && (isTrue(c, "context") || isTrue(c, "defaults") || slices.Contains(templateExtensions[:3], path.Ext(file.Path)))) {
		v.report(c, finding.New(diag.TemplateFlag, u.at.Pos(), "%s holds Jinja, but is deployed as it is, braces included", file.Path).
			WithHint("add `- template: jinja`, or `- template: null` if that is meant"))
	}
}

// isSelected applies a file.recurse's maxdepth, include_pat and exclude_pat.
func isSelected(c *highstate.Chunk, relative string) bool {
	for _, key := range []string{"maxdepth", "include_pat", "exclude_pat"} {
		if arg := c.Arg(key); arg != nil && value.HoldsUnknown(arg.Val) {
			panic(value.ErrUnknown())
		}
	}
	if arg := given(c, "maxdepth"); arg != nil {
		if depth, ok := value.AsInt(arg.Val); ok && strings.Count(relative, "/") > depth {
			return false
		}
	}
	return (!isTrue(c, "include_pat") || matchesPattern(c.Arg("include_pat"), relative)) && (!isTrue(c, "exclude_pat") || !matchesPattern(c.Arg("exclude_pat"), relative))
}

// matchesPattern reports whether a path fits one of an argument's globs, or of its regular expressions after E@.
func matchesPattern(arg *highstate.Arg, relative string) bool {
	return slices.ContainsFunc(texts(arg.Val), func(pattern string) (found bool) {
		if expression, ok := strings.CutPrefix(pattern, "E@"); ok {
			return value.Catch(func() { found = pyre.Compile(expression, pyre.Flags{}, false).Groups(relative) != nil }) == nil && found
		}
		return glob.Match(pattern, relative)
	})
}
