package render

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/assist"
)

// globals are the variables that Salt gives a template, as they stood when it started.
type globals struct {
	*host
	paths *templatePath
}

// Globals implements jinja.Host.
func (h *host) Globals() jinja.Variables { return globals{h, h.current} }

var globalNames = strings.Fields("salt grains opts pillar saltenv sls proxy tplpath tplfile tpldir tpldot slspath slsdotpath slscolonpath sls_path")

// Lookup implements jinja.Variables.
func (g globals) Lookup(name string) (Value, bool) {
	if g.paths != nil {
		switch name {
		case "tpldir":
			return g.paths.dir, true
		case "tplfile":
			return g.paths.file, true
		case "tpldot":
			return g.paths.dotted, true
		}
	}
	if i := slices.IndexFunc(g.keywords, func(k value.Keyword) bool { return k.Name == name }); i >= 0 {
		return g.keywords[i].Val, true
	}
	if g.depth == 0 && (g.kind == Managed || g.InPillar()) {
		if v, ok := g.door.Dict(memo.Context).GetString(name); ok {
			return v, true
		}
	}
	// A managed file is rendered by a function, and sees the functions' copies.
	side := memo.Grains
	if g.kind == Managed || g.depth > 0 {
		side = memo.FunctionGrains
	}
	switch name {
	case "salt":
		return saltlib.Loaded{Render: &g.jinja}, true
	case "grains":
		return g.door.Dict(side), true
	case "pillar":
		return g.door.Dict(side + memo.Pillar), true
	case "opts":
		return g.door.Dict(side + memo.Opts), true
	case "saltenv":
		return g.env.Name, true
	case assist.Probe:
		return probe{g.host}, g.Prober != nil
	}
	if g.kind == Managed {
		return g.suppliedLater(name)
	}
	if g.Role == Reactor && isOfEvent(name) {
		g.note(finding.NewGap(g.request.File.Start(), "checked except for what rests on the event"))
		g.jinja.Unsure, g.unsure = true, true
		return &value.Unknown{}, true
	}
	return g.slsVariable(name)
}

func isOfEvent(variable string) bool { return variable == "data" || variable == "tag" }

func (h *host) slsVariable(name string) (Value, bool) {
	separator := "/"
	switch name {
	case "sls":
		return h.sls, true
	case "proxy":
		return value.NewDict(0), true
	case "tplpath":
		return value.Str(h.settings.Opts.At("cachedir")) + "/files/" + h.env.Name + "/" + h.path, true
	case "slspath":
	case "slsdotpath":
		separator = "."
	case "slscolonpath":
		separator = ":"
	case "sls_path":
		separator = "_"
	default:
		return nil, false
	}
	return strings.ReplaceAll(saltlib.Dirname(h.own.file), "/", separator), true
}

// Variables implements saltlib.Host.
func (h *host) Variables() *value.Dict {
	all := value.NewDict(0)
	if h.effects != nil {
		h.effects.spoiled = true
	}
	for _, name := range slices.Concat(globalNames, h.door.Dict(memo.Context).StringKeys()) {
		if v, ok := (globals{h, h.own}).Lookup(name); ok && name != "salt" {
			all.Set(name, v)
		}
	}
	return all
}

// suppliedLater finds the variables of a managed file that only the run knows.
func (h *host) suppliedLater(name string) (Value, bool) {
	mayBeInContext := h.depth == 0 && h.door.Dict(memo.Context).MayHaveMore() && saltlib.Library().Globals[name] == nil
	if name != "accumulator" && !mayBeInContext {
		return nil, false
	}
	if name != "accumulator" {
		h.Guessed(name)
	}
	h.jinja.Unsure, h.unsure = true, true
	return &value.Unknown{}, true
}
