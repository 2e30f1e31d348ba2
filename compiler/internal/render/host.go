package render

import (
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
	"github.com/saltern/saltern/internal/part"
)

// host is one render's side of jinja.Host and saltlib.Host.
type host struct {
	*Session
	renderState
	jinja jinja.Render
	// loaded holds the templates by the names they were asked for. Like Jinja, it resolves each name once.
	loaded  map[string]loaded
	scratch []byte
}

type renderState struct {
	request Request
	// sum is the request's key, and table holds its results. replayed says that this one comes of a namesake's.
	table     *memo.Table
	sum       value.Sum
	replayed  bool
	kind      Kind
	env       tree.Env
	path, sls string
	syntax    jinja.Syntax
	// keywords, depth, inPillar and inBranch are set within slsutil.renderer.
	keywords []value.Keyword
	depth    int
	inPillar bool
	inBranch bool

	// current describes the file that was loaded last, which is what Salt's tpldir follows.
	current      *templatePath
	own          *templatePath
	shareImports bool
	effects      *importEffects
	lastLoaded   *loaded
	// template is the one that runs, and nones what has become the word None in it.
	template *jinja.Template
	nones    []printedNone
	// lookups holds what has been traced for each place that failed.
	lookups map[source.Pos][]finding.Lookup

	findings    []*finding.Finding
	pillarReads []PillarRead
	calls       []*Call
	// unsure says that the output holds an unknown, or that part of the template could not be run.
	unsure  bool
	failure *jinja.Error
	text    *part.Part
}

// templatePath holds tplfile, tpldir and tpldot.
type templatePath struct{ file, dir, dotted string }

type loaded struct {
	name string
	file *tree.File
	*parsed
	// elided says that a reused import would have made the template's shared module.
	asModule, elided bool
}

// InPillar implements saltlib.Host.
func (h *host) InPillar() bool { return h.env.Layer != tree.States || h.inPillar }

func (h *host) startRender() {
	clear(h.loaded)
	if h.kind == Managed {
		return
	}
	file := h.path
	if h.sls == "" {
		file = path.Base(file)
	}
	dir := saltlib.Dirname(file)
	h.own = &templatePath{file, dir, strings.ReplaceAll(dir, "/", ".")}
	if h.current = h.own; dir == "" {
		h.own.dir = "."
	}
}

// resolve makes a name that starts with ./ or ../ absolute.
func (h *host) resolve(name string) (file string, relative bool) {
	if first, _, _ := strings.Cut(name, "/"); first != "." && first != ".." {
		return name, false
	}
	if h.current == nil {
		return "..", true
	}
	return path.Join(h.current.dir, name), true
}

// Load implements jinja.Host.
func (h *host) Load(name string, asModule bool) *jinja.Template {
	l, known := h.loaded[name]
	if known && l.elided && asModule {
		panic(errRestart)
	}
	if !known {
		file, relative := h.resolve(name)
		if file == ".." || strings.HasPrefix(file, "../") {
			return nil
		}
		dir := saltlib.Dirname(file)
		next := &templatePath{file: file, dir: dir}
		if relative {
			next.file, next.dir, dir = name, h.current.dir, h.current.dir
		}
		if next.dotted = strings.ReplaceAll(dir, "/", "."); dir == "" {
			next.dir = "."
		}
		h.current = next
		if l = (loaded{name: name, file: h.findFollowed(file)}); l.file == nil {
			return nil
		}
		l.parsed = h.Cache.parse(l.file, h.syntax)
		h.findings = append(h.findings, l.warnings...)
		if h.jinja.Follower != nil {
			h.jinja.Follower.Enter(l.template)
		}
	}
	l.asModule = l.asModule || asModule
	h.loaded[name], h.lastLoaded = l, &l
	h.effects.noteLoad(l, known)
	return l.template
}

// find returns a template, or nil. It raises if the template is external.
func (h *host) find(name string) *tree.File {
	file, isMounted := h.Mounted(name)
	if !isMounted {
		file = h.door.File(h.env, name)
	}
	if file == nil {
		if f := h.External(h.env, tree.Clean(name), h.jinja.Pos()); f != nil {
			h.note(f)
			h.unsure = true
			panic(value.ErrUnknown())
		}
	}
	return file
}

const missingImport value.Kind = "TemplateNotFound"

// missingFile is the Cause of a missingImport error.
type missingFile struct {
	env  tree.Env
	path string
}

// NotFound implements jinja.Host.
func (h *host) NotFound(name string) *value.Error {
	e := value.Errorf(missingImport, "there is no file %s to import or include", value.Repr(name))
	if file, relative := h.resolve(name); relative && h.current == nil {
		e.Hint = "a managed file has no tpldir, so write the path from the root of the tree"
	} else {
		e.Cause = missingFile{h.env, file}
	}
	return e
}

// LoadYAML implements saltlib.Host.
func (h *host) LoadYAML(text string, dialect yaml.Dialect, origin *source.Text) Value {
	h.jinja.Made(len(text) / 8)
	if text == "" {
		return nil
	}
	h.warnOfEscapes(text, origin)
	key := value.SumText(text)
	key[0] += uint64(dialect)
	if known, ok := h.Cache.data.Find(key); ok {
		return value.Thaw(known)
	}
	var parsed yaml.Document
	if raised := value.Catch(func() { parsed = yaml.Load(text, dialect) }); raised != nil {
		panic(saltlib.Locate(raised, text, origin))
	}
	h.jinja.Made(parsed.Size)
	isFile := origin != nil && len(origin.Segments) == 1 && origin.Segments[0].Literal
	if parsed.Size > len(text) || (!isFile && !h.Cache.data.Recurs(key, h.door.Asker())) {
		return parsed.Value
	}
	h.Cache.results.Budget.Spend(parsedGrowth * len(text))
	return value.Thaw(h.Cache.data.Put(key, parsed.Value))
}

func (h *host) notePillarRead(path string) {
	if len(h.pillarReads) < 100 {
		h.pillarReads = append(h.pillarReads, PillarRead{path, h.jinja.Pos()})
	}
}

func (h *host) noteColonKey(view memo.View, key string) {
	at := h.jinja.Pos()
	if !slices.ContainsFunc(h.findings, func(f *finding.Finding) bool { return f.At == at }) {
		h.findings = append(h.findings, finding.New(diag.ColonKey, at, "%s is a plain dictionary, so %s is one key, and is never found", view, value.Repr(key)).
			WithHint("write salt['"+view.String()+".get']("+value.Repr(key)+") to follow the path"))
	}
}
