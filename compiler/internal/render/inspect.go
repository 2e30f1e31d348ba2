package render

import (
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Inspect makes the checks of a template that need no minion: its syntax, and
// that of the files which it always imports by a literal name.
func (s *Session) Inspect(req Request) (findings []*finding.Finding) {
	h := s.newHost(req.Kind, req.Env, req.File.Path, req.SLS)
	defer h.release()
	seen := map[*tree.File]bool{}
	var inspect func(file *tree.File)
	inspect = func(file *tree.File) {
		var p *parsed
		seen[file] = true
		if raised := value.Catch(func() { p = s.Cache.parse(file, h.syntax) }); raised != nil {
			findings = append(findings, explain(raised, nil, Request{Kind: req.Kind, File: file}))
			return
		}
		findings = append(findings, p.warnings...)
		for _, ref := range p.template.References {
			_, isMounted := h.Mounted(ref.Name)
			if _, relative := h.resolve(ref.Name); relative || isMounted || s.External(req.Env, ref.Name, ref.At) != nil {
				continue
			}
			if imported := s.door.File(req.Env, ref.Name); imported == nil && ref.Certain {
				f := finding.New(diag.ImportMissing, ref.At, "there is no file %s to import or include", value.Repr(ref.Name))
				f.Lacking(req.Env, ref.Name).Advice = AdviseFile(req.Env, ref.Name)
				findings = append(findings, f)
			} else if imported != nil && ref.Certain && !seen[imported] {
				inspect(imported)
			}
		}
	}
	if req.Kind != Managed && req.File.Size() <= tree.MaxText {
		pipe := Pipe(req.File.Source().Text, s.settings.Renderer)
		if _, foreign := foreignStage(pipe); foreign || pipe[0] != "jinja" {
			return nil
		}
		h.applyHeader(req.File.Source().Text)
	}
	inspect(req.File)
	return findings
}
