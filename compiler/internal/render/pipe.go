package render

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
	"github.com/saltern/saltern/internal/spell"
)

const rendererError value.Kind = "RendererError"

var ownRenderers = []string{"jinja", "yaml", "json", "gpg"}

var saltRenderers = strings.Fields(`aws_kms cheetah dson genshi hjson json5 mako msgpack nacl pass py pydsl pyobjects
	stateconf toml wempy yamlex`)

func badFile(at source.Pos, format string, args ...any) *value.Error {
	e := value.Errorf(rendererError, format, args...)
	e.Cause = at
	return e
}

func checkEncoding(file *source.File) {
	if utf8.ValidString(file.Text) {
		return
	}
	at := 0
	for r, size := utf8.DecodeRuneInString(file.Text); r != utf8.RuneError || size > 1; r, size = utf8.DecodeRuneInString(file.Text[at:]) {
		at += size
	}
	panic(badFile(source.Pos{File: &source.File{Name: file.Name, Origin: file.Origin, Text: strings.ToValidUTF8(file.Text, "?")}, Offset: int32(at)},
		"the file is not UTF-8, which is all that Salt reads").WithHint("save it as UTF-8"))
}

// Pipe lists the renderers that a text goes through, by its first line or else by default.
func Pipe(text, usual string) []string {
	pipe := stages(text, usual)
	for i, stage := range pipe {
		pipe[i], _, _ = strings.Cut(stage, " ")
	}
	return pipe
}

// stages is Pipe with each renderer's options.
func stages(text, usual string) []string {
	if strings.HasPrefix(text, "#!") && !strings.HasPrefix(text, "#!/") {
		usual, _, _ = strings.Cut(text[2:], "\n")
	}
	if format, engine, old := strings.Cut(strings.TrimSpace(usual), "_"); old && (format == "yaml" || format == "json") {
		return []string{engine, format}
	}
	pipe := strings.Split(usual, "|")
	for i, stage := range pipe {
		pipe[i] = strings.TrimSpace(stage)
	}
	return pipe
}

// foreignStage returns the first renderer that only Salt has.
func foreignStage(pipe []string) (string, bool) {
	i := slices.IndexFunc(pipe, func(stage string) bool { return !slices.Contains(ownRenderers, stage) })
	if i < 0 {
		return "", false
	}
	return pipe[i], true
}

// renderFile returns the document, and the memory that it alone holds.
func (h *host) renderFile(req Request, key value.Sum) (*Document, int) {
	file := req.File.Source()
	start := source.Pos{File: file}
	if req.Kind == Managed {
		// Salt copies a binary file as it is.
		if utf8.ValidString(file.Text) || !strings.Contains(file.Text, "\x00") {
			output, segments := h.runJinja(req.File, file)
			h.checkFormat(req.Format, file, output, segments)
			if output = h.show(req, output); h.KeepTexts {
				h.text = h.pack(key.Then(textBase), output)
				return nil, len(h.text.Data)
			}
		}
		return nil, 0
	}
	empty := &Document{Value: value.NewDict(0), At: source.Loc{Text: source.Verbatim(file)}}
	if strings.TrimFunc(file.Text, value.IsSpace) == "" {
		return empty, 0
	}
	pipe := Pipe(file.Text, h.settings.Renderer)
	stage, foreign := foreignStage(pipe)
	// A state file's gpg blocks are for the minion's own key.
	if !foreign && h.EachCall && !h.InPillar() && slices.Contains(pipe, "gpg") {
		stage, foreign = "gpg", true
	}
	if foreign {
		if meant := spell.Nearest(stage, ownRenderers); meant != "" && stage != "gpg" && !slices.Contains(saltRenderers, stage) &&
			h.door.File(tree.Env{Name: req.Env.Name}, "_renderers/"+stage+".py") == nil {
			panic(badFile(start, "there is no renderer '%s', so Salt treats the file as empty", stage).WithHint("did you mean '" + meant + "'?"))
		}
		call := &Call{Function: saltlib.FactRender, Args: []Value{req.File.Path, req.Env.Name, req.SLS}, At: start, Renderer: stage}
		answer, ok := h.fact(call)
		if !ok {
			answer, ok = h.renderPython(call, req.File, file, h.settings.Renderer)
		}
		if !ok || value.HoldsUnknown(answer) {
			h.leaveOpen(call)
			return nil, 0
		} else if value.Truth(answer) {
			empty.Value = answer
			empty.At.Text.Segments[0].Literal = false
		}
		return empty, 0
	}
	gpg := slices.Index(pipe, "gpg")
	decryptsText := gpg >= 0 && gpg < len(pipe)-1
	pipe = slices.DeleteFunc(pipe, func(stage string) bool { return stage == "gpg" })
	output, segments, format := h.runText(req.File, file, pipe)
	h.show(req, output)
	if format == "" {
		panic(badFile(start, "the renderers %s give text, where Salt needs data", strings.Join(pipe, "|")).WithHint("write #!jinja|yaml"))
	}
	if gpg < 0 {
		return h.document(key, format, output, segments)
	}
	hasKey := h.InPillar() && h.door.Decrypts()
	if !hasKey {
		h.findings = append(h.findings, finding.New(diag.Encrypted, start, "there is no key for the file's gpg blocks, so stand-ins take their place"))
	}
	// A stand-in must never be deployed. Without its key, Salt too leaves a block as it is.
	if !hasKey && h.EachCall {
		return h.document(key, format, output, segments)
	}
	if decryptsText {
		text := h.decryptedText(&source.Text{Text: string(output), Segments: segments}, hasKey)
		return h.document(key, format, []byte(text.Text), text.Segments)
	}
	doc, size := h.document(key, format, output, segments)
	if doc == nil {
		return nil, 0
	}
	return doc.mapped(func(v Value, at source.Loc) Value { return h.Decrypted(v, at, hasKey) }), size + len(output)
}

// show returns Jinja's output as people see it.
func (h *host) show(req Request, output []byte) []byte {
	if h.isMarked(output) {
		h.unsure, output = h.unsure || value.IsUnsure(string(output)), []byte(value.Show(string(output)))
	}
	if h.OnText != nil {
		h.OnText(req, string(output))
	}
	return output
}

func (h *host) isMarked(output []byte) bool {
	return h.jinja.Unsure && bytes.Contains(output, []byte(value.MarkPrefix)) && value.IsMarked(string(output))
}

// runText applies the Jinja stages, and returns the format that their output is in, if any.
// stored is nil for a text that is not a file of the tree.
func (h *host) runText(stored *tree.File, file *source.File, pipe []string) (output []byte, segments []source.Segment, format string) {
	if len(pipe) == 0 || pipe[0] != "jinja" {
		checkEncoding(file)
		output, segments = []byte(file.Text), source.Verbatim(file).Segments
	}
	for i, stage := range pipe {
		switch {
		case format != "":
			panic(badFile(source.Pos{File: file}, "%s cannot follow %s, which gives data", stage, format).WithHint("write #!jinja|yaml"))
		case stage != "jinja":
			format = stage
		case i == 0:
			output, segments = h.runJinja(stored, file)
		case h.isMarked(output):
			// An unknown may be Jinja itself.
			panic(value.ErrUnknown())
		default:
			output, segments = h.runJinja(nil, &source.File{Name: file.Name, Origin: file.Origin, Text: string(output)})
		}
	}
	return output, segments, format
}

// runJinja renders a template. The result is valid until the host's next render.
func (h *host) runJinja(stored *tree.File, file *source.File) (output []byte, segments []source.Segment) {
	syntax := h.applyHeader(file.Text)
	var template *jinja.Template
	if stored != nil {
		p := h.Cache.parse(stored, syntax)
		template, h.findings = p.template, append(h.findings, p.warnings...)
	} else {
		var err *value.Error
		if template, err = jinja.Parse(file, syntax, saltlib.Library()); err != nil {
			panic(err)
		}
	}
	h.template = template
	h.startRender()
	if own := h.table; stored != nil && own.Obstacle() != "" {
		output, segments = h.runShared(own)
	} else {
		output, segments = h.run()
	}
	// Jinja drops the final line break, and Salt puts it back.
	if strings.HasSuffix(file.Text, "\n") {
		output = append(output, '\n')
	}
	return output, segments
}

func (h *host) run() ([]byte, []source.Segment) {
	output, segments, failure := h.jinja.Run(h.template, h.Globals())
	if failure != nil {
		h.failure = failure
		panic(failure.Err)
	}
	h.warnOfNones(output, segments)
	return output, segments
}

// applyHeader follows a "#jinja2: {...}" line, whose options hold for the imports too. It returns the syntax of the text itself.
func (h *host) applyHeader(text string) jinja.Syntax {
	number := 1
	if strings.HasPrefix(text, "#!") && !strings.HasPrefix(text, "#!/") {
		_, text, _ = strings.Cut(text, "\n")
		number++
	}
	line, _, _ := strings.Cut(text, "\n")
	options, ok := strings.CutPrefix(line, "#jinja2:")
	if !ok || value.Catch(func() { h.syntax = settings.WithOptions(h.syntax, value.Mapping(value.ParseJSON(options, false))) }) != nil {
		return h.syntax
	}
	syntax := h.syntax
	syntax.HeaderLine = number
	return syntax
}

// RenderInline implements saltlib.Host.
func (h *host) RenderInline(file *source.File, env tree.Env, usual string, variables []value.Keyword) (Value, bool) {
	pipe := Pipe(file.Text, usual)
	stage, foreign := foreignStage(pipe)
	if (foreign && !h.hasPython()) || slices.Contains(pipe, "gpg") {
		return nil, false
	}
	if h.depth >= maxInlineDepth {
		panic(value.Errorf(value.LimitError, "slsutil.renderer nests deeper than the limit of %d", maxInlineDepth))
	}
	if strings.TrimSpace(file.Text) == "" {
		return value.NewDict(0), true
	}
	h.jinja.Lose()
	inner := h.newHost(SLS, env, file.Name, "")
	defer inner.release()
	inner.depth, inner.keywords, inner.inPillar, inner.inBranch = h.depth+1, variables, h.InPillar(), h.inBranch || h.jinja.InBranch()
	inner.request, inner.jinja.Unsure = h.request, h.jinja.Unsure
	defer func() {
		h.findings, h.calls, h.unsure = append(h.findings, inner.findings...), append(h.calls, inner.calls...), h.unsure || inner.unsure
	}()
	for _, k := range variables {
		if more, ok := k.Val.(*value.Dict); ok && k.Name == "context" {
			for _, name := range more.StringKeys() {
				inner.keywords = append(slices.Clip(inner.keywords), value.Keyword{Name: name, Val: more.At(name)})
			}
		}
	}
	if h.jinja.Made(1<<12 + len(file.Text)); foreign {
		result, ok := inner.renderPython(&Call{Function: saltlib.FactRender, Renderer: stage}, nil, file, usual)
		return value.Thaw(result), ok
	}
	output, segments, format := inner.runText(nil, file, pipe)
	switch h.jinja.Absorb(&inner.jinja); {
	case inner.isMarked(output) && format == "":
		return value.FromText(string(output)), true
	case inner.isMarked(output):
		return h.LoadPartial(string(output), format, &source.Text{Text: string(output), Segments: segments}), true
	case format == "":
		return string(output), true
	}
	return parseData(format, &source.Text{Text: string(output), Segments: segments}, yaml.Renderer).Value, true
}

const maxInlineDepth = 8
