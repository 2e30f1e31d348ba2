package render

import (
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

func (h *host) hasPython() bool { return h.Python != nil && (h.InPillar() || !h.settings.Site.AskNode) }

// pureInSalt lists Salt's modules and functions that may give the same on any machine. The worker stops those that do not.
var pureInSalt = strings.Fields(`slsutil hashutil random network.calc_net network.convert_cidr network.in_subnet network.ip_in_subnet
	network.is_loopback network.is_private network.reverse_ip`)

// callPython has Python make a call. The arguments are the template's own.
func (h *host) callPython(call *Call, args []Value, keywords *value.Dict) (Value, bool) {
	if !h.hasPython() {
		return nil, false
	}
	job, name := h.newPythonJob(), call.Function
	var r reply
	switch module, _, _ := strings.Cut(name, "."); {
	case name == saltlib.FactFilter && !saltlib.IsNodeFilter(value.Str(args[0])):
		r = job.run("filter", args[0], value.NewList(args[1:]), keywords)
	case module == "saltern" || name == "slsutil.renderer":
	case slices.Contains(pureInSalt, module) || slices.Contains(pureInSalt, name) || (name == "saltutil.runner" && h.InPillar()) || h.moduleFiles("_modules", module) != nil:
		r = job.run("call", name, value.NewList(args), keywords)
	}
	job.raise(r, call.String())
	if call.Why, call.StandsIn = r.why, job.standsIn; r.why == "changes its arguments" {
		h.jinja.Changed(value.NewList(slices.Concat(args, []Value{keywords})))
	}
	return value.Thaw(r.value), r.answered
}

// renderPython takes a file through renderers that only Salt has. stored is nil for a text that is not a file.
func (h *host) renderPython(call *Call, stored *tree.File, file *source.File, usual string) (Value, bool) {
	if !h.hasPython() {
		return nil, false
	}
	job, pipe, text := h.newPythonJob(), stages(file.Text, usual), file.Text
	if pipe[0] == "jinja" {
		output, _ := h.runJinja(stored, file)
		// Salt's py renderer runs the file itself, whatever came before it in the pipe.
		if pipe = pipe[1:]; pipe[0] != "py" {
			// What the template imports becomes code too.
			if text, stored = string(output), nil; h.isMarked(output) {
				return nil, false
			}
		}
	}
	if stored != nil {
		job.given[file.Name] = stored
	}
	if (stored != nil && !h.door.Trusts(h.env, stored.Path)) || (stored == nil && !h.door.Trusts(h.env, "")) {
		if stored != nil && pipe[0] == "py" {
			job.raise(job.run("parse", file.Name, value.Bytes(text)), call.String())
		}
		call.Why = "needs " + file.Name + ", " + Untrusted
		return nil, false
	}
	h.startRender()
	variables := value.NewDict(0)
	for _, name := range globalNames[4:] {
		if v, ok := h.Globals().Lookup(name); ok {
			variables.Set(name, v)
		}
	}
	if h.depth == 0 && h.InPillar() {
		variables.Update(h.door.Dict(memo.Context))
	}
	for _, k := range h.keywords {
		variables.Set(k.Name, k.Val)
	}
	r := job.run("render", file.Name, text, value.Strings(pipe), variables)
	job.raise(r, call.String())
	call.Why, call.StandsIn = r.why, job.standsIn
	return r.value, r.answered
}

// ExtPillar has Python run a source of ext_pillar on the pillar so far. If there is no result, why may say what kept it unknown.
func (j *Job) ExtPillar(ext settings.ExtPillar, env tree.Env, pillar *value.Dict) (more *value.Dict, why string) {
	if j.Python == nil {
		return nil, ""
	}
	h := j.newHost(SLS, env, "", "")
	defer h.release()
	h.jinja.Unsure, h.request.File = true, tree.Inline("", "")
	job := h.newPythonJob()
	r := job.run("ext_pillar", ext.Name, ext.Config, pillar)
	if j.Findings.Add(nil, h.findings...); r.failure != "" {
		at, _ := job.place(r)
		j.Lose(nil, finding.Fatal(diag.PythonError, at, "the ext_pillar %s fails with %s", ext.Name, r.failure))
		return value.NewDict(0), ""
	}
	if more, _ = r.value.(*value.Dict); r.answered && more == nil {
		more = value.NewDict(0)
	}
	return more, r.why
}

// loadedFolders are those whose modules a check loads. Others are only parsed.
var loadedFolders = strings.Fields("_modules _states _pillar _runners _renderers _utils _grains")

// load has Python load a module, for the signatures of its functions.
func (j *pythonJob) load(file *tree.File) reply {
	j.noMinion, j.given[file.Name] = true, file
	text := value.Bytes(file.Source().Text)
	r := j.run("parse", file.Name, text)
	switch folder, _, _ := strings.Cut(file.Path, "/"); {
	case r.failure != "":
		return r
	case !j.door.Trusts(j.env, file.Path):
		return reply{why: "is a file " + Untrusted}
	case slices.Contains(loadedFolders, folder) && moduleName(file.Path) != "":
		return j.run("load", file.Name, text, folder)
	}
	return r
}

// InspectPython reports a file of Python that does not parse or load.
func (s *Session) InspectPython(env tree.Env, file *tree.File) *finding.Finding {
	h := s.newHost(SLS, env, file.Path, "")
	defer h.release()
	job := h.newPythonJob()
	switch r := job.load(file); {
	case r.failure != "":
		at, ok := job.place(r)
		if !ok {
			at = file.Start()
		}
		return finding.New(diag.PythonError, at, "%s does not load: %s", path.Base(file.Path), r.failure)
	case r.why != "":
		return finding.NewGap(file.Start(), "only its syntax is checked, since it %s", r.why)
	}
	return nil
}

// Signatures returns those of a module's functions by their names, or nil if only a node can load it.
func (s *Session) Signatures(env tree.Env, file *tree.File) *value.Dict {
	if s.Python == nil || s.settings.Site.AskNode {
		return nil
	}
	h := s.newHost(SLS, env, file.Path, "")
	defer h.release()
	signatures, _ := h.newPythonJob().load(file).value.(*value.Dict)
	return signatures
}
