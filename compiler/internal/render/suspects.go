package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// templates lists the render's own template, and then those that it has loaded.
func (h *host) templates() (all []*jinja.Template) {
	if h.template != nil {
		all = append(all, h.template)
	}
	for _, name := range slices.Sorted(maps.Keys(h.loaded)) {
		all = append(all, h.loaded[name].template)
	}
	return all
}

func templateAt(all []*jinja.Template, at source.Pos) *jinja.Template {
	if i := slices.IndexFunc(all, func(t *jinja.Template) bool { return t.File == at.File }); i >= 0 {
		return all[i]
	}
	return nil
}

// suspects lists the look-ups that may have given the operation at a place a value of a type that complaint names.
func (h *host) suspects(at source.Pos, complaint string) *finding.Suspects {
	all := h.templates()
	t := templateAt(all, at)
	if t == nil {
		return nil
	}
	// A loop may fail at one place in every turn.
	lookups, known := h.lookups[at]
	if !known {
		lookups = slices.DeleteFunc(lookupsOf((&jinja.Tracer{Imported: all}).Operands(t, at.Offset)), func(l finding.Lookup) bool {
			return l.From == "pillar" && h.InPillar()
		})
		if h.lookups == nil {
			h.lookups = map[source.Pos][]finding.Lookup{}
		}
		h.lookups[at] = lookups
	}
	if len(lookups) == 0 {
		return nil
	}
	return &finding.Suspects{Lookups: lookups, Complaint: complaint}
}

// nameCause adds to a failure of Jinja what the templates' text says of its cause.
func (h *host) nameCause(f *finding.Finding, raised *value.Error) {
	switch u, _ := raised.Cause.(*value.Undefined); {
	case u != nil && u.Owned && h.explainHiding(f, u):
	case u != nil && u.Owned && !value.IsUnknown(u.Owner):
		if _, isDict := u.Owner.(*value.Dict); !isDict {
			f.Suspects = h.suspects(f.At, value.TypeName(u.Owner))
		}
	case raised.Kind == value.TypeError || raised.Kind == value.ValueError:
		f.Suspects = h.suspects(f.At, strings.Replace(raised.Message, "over None", "over NoneType", 1))
	}
}

// explainHiding deals with a look-up in salt, grains, pillar or opts where a template has given that name to something else.
func (h *host) explainHiding(f *finding.Finding, u *value.Undefined) bool {
	all := h.templates()
	t := templateAt(all, f.At)
	d, _ := u.Owner.(*value.Dict)
	if _, isSalt := u.Owner.(saltlib.Loaded); t == nil || isSalt || (d != nil && d.Lazy() != nil) {
		return false
	}
	name := t.Owner(f.At.Offset)
	// The tree's own mapping named salt may just lack a key.
	if key, _ := u.Name.(string); !slices.Contains(globalNames[:4], name) || (name == "salt" && !saltlib.LooksLikeFunction(key)) {
		return false
	}
	for _, other := range append([]*jinja.Template{t}, all...) {
		if b, ok := other.Binding(name); ok {
			statement := "a set"
			if b.IsImport {
				statement = "an import"
			}
			f.Message += ", because " + statement + " hides Salt's own variable " + name
			f.WithHint("give yours another name, such as "+name+"_settings; an import takes one after `as`").Also(b.At, "this hides "+name)
			return true
		}
	}
	return false
}

var printedKey = value.SumText("printed")

// PrintedOn lists the look-ups whose values a template prints on the line of a position.
func (s *Session) PrintedOn(at source.Pos) *finding.Suspects {
	_, _, line := at.Place()
	if !strings.Contains(line, s.settings.JinjaSLS.PrintStart) {
		return nil
	}
	key := printedKey.Then(s.settings.Sum).Then(value.SumText(at.File.Name)).Then(value.Sum{at.File.Sum()})
	t := s.Cache.Derived.Get(key, func() any {
		s.Cache.Spend(parsedGrowth * len(at.File.Text))
		t, _ := jinja.Parse(at.File, s.settings.JinjaSLS, saltlib.Library()) // without a template there is nothing to add
		return t
	}).(*jinja.Template)
	if t == nil {
		return nil
	}
	start := strings.LastIndexByte(at.File.Text[:min(int(at.Offset), len(at.File.Text))], '\n') + 1
	return s.Cache.Derived.Get(key.Then(value.Sum{uint64(start)}), func() any {
		return &finding.Suspects{Lookups: lookupsOf(new(jinja.Tracer).Printed(t, int32(start), int32(start+len(line))))}
	}).(*finding.Suspects)
}

// saltCall splits an origin that starts with salt['a.b'](...) or salt.a.b(...). function is "" for any other.
func saltCall(o jinja.Origin) (function string, call jinja.Step, rest []jinja.Step) {
	var names []string
	for i, step := range o.Steps {
		if o.Variable == "salt" && step.Kind == jinja.Call {
			return strings.Join(names, "."), step, o.Steps[i+1:]
		}
		names = append(names, step.Name)
	}
	return "", jinja.Step{}, nil
}

func lookupsOf(origins []jinja.Origin) (lookups []finding.Lookup) {
	for _, o := range origins {
		function, call, rest := saltCall(o)
		from, action, _ := strings.Cut(function, ".")
		switch key := call.Arg(0, "key"); {
		case (o.Variable == "pillar" || o.Variable == "grains") && len(o.Steps) > 0:
			lookups = follow(lookups, finding.Lookup{From: o.Variable}, o.Steps)
		case action == "get" && key != nil && (from == "pillar" || from == "grains" || from == "config"):
			l := finding.Lookup{From: strings.Replace(from, "config", "pillar", 1), Keys: strings.Split(value.Str(key.Value), ":"), At: call.At}
			// config.get looks in other places too, so a key that pillar lacks says nothing.
			if from != "config" {
				l.Default = defaultType(call, "str")
			}
			lookups = follow(lookups, l, rest)
		case function == "grains.filter_by" || function == "pillar.filter_by":
			if merge := call.Arg(2, "merge"); merge != nil {
				for _, l := range lookupsOf(merge.Origins) {
					l.Default = ""
					lookups = follow(lookups, l, rest)
				}
			}
			by := Value("os_family")
			if arg := call.Arg(1, strings.TrimSuffix(from, "s")); arg != nil {
				by = arg.Value
			}
			if len(rest) == 0 {
				lookups = append(lookups, finding.Lookup{From: from, Keys: []string{value.Str(by)}, At: call.At, FilterBy: true})
			}
		}
	}
	return lookups
}

// defaultType names the type that a get gives for an absent key, or is "" if that cannot be told.
func defaultType(call jinja.Step, usual string) string {
	switch arg := call.Arg(1, "default"); {
	case arg == nil:
		return usual
	case arg.Value == jinja.AnyKey:
		return ""
	default:
		return value.TypeName(arg.Value)
	}
}

// follow appends the look-up with further steps taken, unless one of them makes another value.
func follow(lookups []finding.Lookup, l finding.Lookup, steps []jinja.Step) []finding.Lookup {
	for i := 0; i < len(steps); i++ {
		step := steps[i]
		isMethod := step.Kind == jinja.Key && i+1 < len(steps) && steps[i+1].Kind == jinja.Call
		switch {
		case isMethod && step.Name == "get" && len(steps[i+1].Args) > 0:
			i++
			l.Keys, l.At, l.Default = append(slices.Clip(l.Keys), value.Str(steps[i].Args[0].Value)), step.At, defaultType(steps[i], "NoneType")
		case isMethod && (step.Name == "items" || step.Name == "values") && i+2 < len(steps) && steps[i+2].Kind == jinja.Each:
			i++
		case step.Kind == jinja.Key && !isMethod:
			l.Keys, l.At, l.Default = append(slices.Clip(l.Keys), step.Name), step.At, ""
		case step.Kind == jinja.Each:
			l.Keys, l.Default = append(slices.Clip(l.Keys), jinja.AnyKey), ""
		case step.Kind != jinja.Filter || !slices.Contains(keepsValue, step.Name):
			return lookups
		}
	}
	return append(lookups, l)
}

// keepsValue lists the filters whose result is, or reads as, what they are given.
var keepsValue = strings.Fields("default d dictsort sort json tojson yaml yaml_encode")
