// Package highstate turns the SLS files that a minion is given into its lowstate:
// include, extend, exclude, the _in requisites, use, names and order.
//
// A rendered file is parsed once into declarations that all minions share. A
// minion's highstate copies only the declarations that it extends.
package highstate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/typing"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// Value is a Python value.
type Value = value.Value

// sls is a rendered file. It is shared and never changed.
type sls struct {
	includes         []include
	states, extends  []*declaration
	excludes         []exclusion
	findings         []*finding.Finding
	aliased, exclude bool
	// A document like this one can take over what has no findings: the types of the data, and the declaration of each top-level key.
	wellTyped Value
	faultless []*declaration
	// open says that the file may declare more, in parts that are not known.
	open bool
	// If the text holds unknowns, versions describes it, and byVersion takes the place of findings.
	versions  *finding.Versions
	byVersion []versionFindings
}

type include struct {
	env, name string
	at        source.Loc
	// branch is set if only some versions have the include, though at is in all.
	branch source.Branch
}

type exclusion struct {
	byID    bool
	pattern string
	at      source.Loc
}

// declaration is an ID with its modules.
type declaration struct {
	id, sls, env string
	// key is id as a value, boxed once.
	key     Value
	at      source.Loc
	modules []module
	// written is the ID's value. in is the versions of the file that have it so.
	written Value
	in      finding.VersionSet
	// varies says that other versions have another form of the ID, and fleeting that some have none.
	varies, fleeting bool
}

type module struct {
	name string
	at   source.Loc
	*body
}

type slsParser struct {
	*sls
	name, env string
	// YAML aliases make one list or mapping appear in several places, and Salt then changes it for all.
	bodies       map[*value.List]*body
	declarations map[*value.Dict][]module
	requisites   map[*value.List]*Requisites
}

func parsed(doc *render.Document, name, env string) *sls {
	return render.Derived(doc, func() *sls {
		if doc.Versions() != nil {
			return parseVersions(doc, name, env)
		}
		return parseSLS(doc, name, env)
	})
}

func parseSLS(doc *render.Document, name, env string) *sls {
	p := slsParser{sls: &sls{aliased: doc.Aliased}, name: name, env: env}
	root, ok := doc.Value.(*value.Dict)
	if p.open = value.IsUnknown(doc.Value); p.open {
		return p.sls
	} else if !ok {
		p.fail(doc.Start(), "an SLS must map IDs to states, but this one is a %s", value.TypeName(doc.Value)).
			WithHint("an ID starts its line without a hyphen, and ends with a colon")
		return p.sls
	}
	if doc.Aliased {
		p.bodies, p.declarations, p.requisites = map[*value.List]*body{}, map[*value.Dict][]module{}, map[*value.List]*Requisites{}
	}
	var like sls
	if doc.Like != nil {
		like = *parsed(doc.Like, name, env)
	}
	if p.findings = typing.CheckChanged(root, like.wellTyped, doc.At); p.findings == nil {
		p.wellTyped = root
	}
	p.faultless = make([]*declaration, root.Len())
	for i, e := range root.Entries() {
		at := doc.At.At(root.Mark(i).Key)
		switch key := asText(e.Key); key {
		case "include":
			p.readIncludes(e.Val, at)
		case "extend":
			p.readExtend(e.Val, at)
		case "exclude":
			p.readExcludes(e.Val, at)
		default:
			if i > 0 && root.Entries()[i-1].Val == nil && isFunctionName(key) {
				continue // reported with the ID above it
			}
			var d *declaration
			before := len(p.findings)
			if like.faultless != nil && like.faultless[i] != nil && like.faultless[i].written == e.Val && !value.IsScalar(e.Val) {
				d = like.faultless[i]
			} else if d = p.declaration(e.Key, e.Val, at, false); d == nil {
				continue
			}
			if p.states = append(p.states, d); len(p.findings) == before {
				p.faultless[i] = d
			}
		}
	}
	return p.sls
}

func isFunctionName(v Value) bool {
	text, _ := v.(string)
	return strings.Count(text, ".") == 1 && !strings.ContainsAny(text, "/ -")
}

func (p *slsParser) report(f *finding.Finding) *finding.Finding {
	p.findings = append(p.findings, f)
	return f
}

func (p *slsParser) fail(at source.Loc, format string, args ...any) *finding.Finding {
	return p.report(finding.Fatal(diag.SLSStructure, at.Pos(), format, args...))
}

func (p *slsParser) ignored(at source.Loc, format string, args ...any) *finding.Finding {
	return p.report(finding.New(diag.Ignored, at.Pos(), format, args...))
}

func (p *slsParser) list(keyword string, v Value, at source.Loc) *value.List {
	list, ok := v.(*value.List)
	if value.IsUnknown(v) {
		return value.NewList([]Value{value.Rest})
	} else if !ok {
		p.fail(at, "%s must be a list, but is %s", keyword, describe(v)).WithHint("start each entry with a hyphen, or leave " + keyword + " out where it would be empty")
		return value.NewList(nil)
	}
	return list
}

func describe(v Value) string {
	switch value.Known(v).(type) {
	case nil:
		return "empty"
	case *value.Dict:
		return "a mapping"
	case *value.List:
		return "a list"
	case string:
		return "text"
	case bool:
		return "a boolean"
	}
	return "a number"
}

func (p *slsParser) readIncludes(v Value, at source.Loc) {
	list := p.list("include", v, at)
	for i, item := range list.Items {
		inc := include{at: at.At(list.Mark(i).Val)}
		if d, ok := item.(*value.Dict); ok && d.Len() > 0 {
			last := d.Entries()[d.Len()-1]
			inc.env, item = value.Str(asText(last.Key)), last.Val
		}
		var ok bool
		if inc.name, ok = value.Pattern(item); !ok {
			p.fail(inc.at, "an include must be an SLS name, but this one is %s", describe(item)).WithHint("write `- name` or `- saltenv: name`")
			continue
		}
		p.includes = append(p.includes, inc)
	}
}

func (p *slsParser) readExcludes(v Value, at source.Loc) {
	list := p.list("exclude", v, at)
	p.exclude = len(list.Items) > 0
	for i, item := range list.Items {
		x := exclusion{at: at.At(list.Mark(i).Val)}
		if d, ok := item.(*value.Dict); ok && d.Len() == 1 && (d.Has("id") || d.Has("sls")) {
			x.byID, item = d.Has("id"), d.Entries()[0].Val
		}
		var ok bool
		if x.pattern, ok = value.Pattern(item); !ok {
			p.ignored(x.at, "Salt ignores this entry of exclude").WithHint("write `- id: NAME` or `- sls: NAME`")
			continue
		}
		p.excludes = append(p.excludes, x)
	}
}

func (p *slsParser) readExtend(v Value, at source.Loc) {
	extend, ok := v.(*value.Dict)
	if value.IsUnknown(v) {
		p.open = true
		return
	} else if !ok {
		p.fail(at, "extend must map IDs to states, but is %s", describe(v)).WithHint("indent each ID under extend, without a hyphen")
		return
	}
	for i, e := range extend.Entries() {
		if d := p.declaration(e.Key, e.Val, at.At(extend.Mark(i).Key), true); d != nil {
			p.extends = append(p.extends, d)
		}
	}
}

func (p *slsParser) declaration(key, v Value, at source.Loc, extends bool) *declaration {
	if key == Value(value.Rest) || (extends && value.IsUnknown(v)) {
		p.open = true
		return nil
	}
	id, ok := value.TaggedPattern(key)
	if !ok {
		_, typed := at.Line()
		typed, _, _ = strings.Cut(typed, ":")
		p.fail(at, "YAML reads the ID %s as %s, and an ID must be text", typed, describe(key)).WithHint("put it in quotes")
		return nil
	}
	d := &declaration{id: id, key: asText(key), sls: p.name, env: p.env, at: at, written: v}
	if strings.HasPrefix(id, "__") {
		p.ignored(at, "Salt leaves out the ID '%s', because it starts with two underscores", id).WithHint("rename it").In(id)
	}
	if short, ok := value.Pattern(v); ok && strings.Contains(short, ".") && !extends {
		v = value.DictOf(short, value.NewList(nil))
	} else if value.IsUnknown(v) {
		v = value.DictOf(value.Rest, v)
	}
	modules, ok := v.(*value.Dict)
	if !ok || (extends && modules.Len() == 0) {
		f := p.fail(at, "the ID '%s' must map a state function to its arguments, but is %s", id, describe(v)).In(id)
		if f.Hint = spell.Hint(id, []string{"include", "exclude", "extend"}); f.Hint == "" {
			f.Hint = "indent the function under the ID, without a hyphen, as in `  pkg.installed:`"
		}
		return nil
	}
	if given, ok := modules.At("__sls__").(string); ok {
		d.sls = given
	}
	if given, ok := modules.At("__env__").(string); ok {
		d.env = given
	}
	for _, m := range p.declarations[modules] {
		m.reused = true
	}
	if d.modules = p.declarations[modules]; d.modules == nil {
		if d.modules = p.modules(id, modules, at, extends); p.aliased {
			p.declarations[modules] = d.modules
		}
	}
	return d
}

// modules reads an ID's body. Those written with a dot come last, as they do in Salt.
func (p *slsParser) modules(id string, body *value.Dict, idAt source.Loc, extends bool) []module {
	var plain, dotted []module
	for i, e := range body.Entries() {
		key, _ := value.Pattern(e.Key)
		if value.IsPattern(key) && !strings.Contains(key, ".") {
			key = value.Placeholder + "." + value.Placeholder
		}
		m := module{name: key, at: idAt.At(body.Mark(i).Key)}
		list, ok := e.Val.(*value.List)
		if value.IsUnknown(e.Val) {
			list, ok = value.NewList([]Value{value.Rest}), true
		}
		switch {
		case strings.HasPrefix(key, "__") || (!ok && strings.HasPrefix(id, "__")):
			continue
		case e.Val == nil && key != "":
			p.fail(m.at, "'%s' of the ID '%s' ends with a colon but has no arguments", key, id).WithHint("write `" + key + ": []`, or indent its arguments under it").In(id)
			continue
		case !ok || key == "":
			p.fail(m.at, "the arguments of %s in the ID '%s' must be a list, but are %s", value.Repr(e.Key), id, describe(e.Val)).
				WithHint("start each argument with a hyphen and a space").In(id)
			continue
		}
		m.body = p.body(id, list, m.at)
		parts := strings.Split(key, ".")
		if len(parts) == 1 || key[0] == '_' {
			if !slices.ContainsFunc(dotted, m.sameName) {
				plain = append(plain, m)
			} else {
				p.ignored(m.at, "Salt ignores this second declaration of %s in the ID '%s'", key, id).WithHint("merge the two").In(id).
					Also(dotted[slices.IndexFunc(dotted, m.sameName)].at.Pos(), "the first")
			}
			continue
		}
		if len(parts) > 2 {
			p.ignored(m.at, "Salt reads '%s' as %s.%s and ignores the rest", key, parts[0], parts[1]).WithHint("keep one function").In(id)
		}
		m.name, m.items = parts[0], append(m.items, item{function: parts[1], isFunction: true, at: m.at})
		if both := slices.Concat(plain, dotted); !extends && !value.IsPattern(m.name) && slices.ContainsFunc(both, m.sameName) {
			p.fail(m.at, "the ID '%s' uses the module %s twice", id, m.name).WithHint("give each state an ID of its own, and the same name").In(id).
				Also(both[slices.IndexFunc(both, m.sameName)].at.Pos(), "the first use")
			continue
		}
		dotted = append(slices.DeleteFunc(dotted, m.sameName), m)
	}
	if plain == nil {
		return dotted
	}
	return append(plain, dotted...)
}

func (m module) sameName(other module) bool { return m.name == other.name }
