// Package render takes a file through Salt's renderers for one minion, and
// reuses earlier results wherever the door's record allows.
package render

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/syntax"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
	"github.com/saltern/saltern/internal/part"
)

// Value is a Python value.
type Value = value.Value

// Kind is the use that a file is rendered for.
type Kind uint8

// The kinds. A managed file is Jinja whose output is text, and runs on the node.
const (
	SLS Kind = iota
	Top
	Managed
)

// Role says where states run. It holds for all of a compile's renders.
type Role uint8

// The roles. An orchestration and a reactor run on the master, and a reactor also has an event's data and tag.
const (
	OnMinion Role = iota
	Orchestration
	Reactor
)

// Request names a render.
type Request struct {
	Kind Kind
	Env  tree.Env
	File *tree.File
	// SLS is the name by which the file was reached.
	SLS string
	// Context holds extra variables, frozen. It may be nil.
	Context *value.Dict
	// Branch is set if only some answers lead to the file.
	Branch source.Branch
	// Unsure says that Context may hold unknowns.
	Unsure bool
	// Format is what a managed file's output must parse as.
	Format syntax.Format
}

// Result is the outcome of a render. It is shared, and never changed.
type Result struct {
	// Document is nil for a managed file, and if the render failed or nothing of its data is known.
	Document *Document
	Findings []*finding.Finding
	// Calls lists those that have no answer. In a run, the render stops at the first.
	Calls []*Call
	// Unsure says that the result rests on some unknown.
	Unsure bool
	// timedOut says that a regular expression ran out of time. The result is shared all the same, or each minion would wait as long.
	timedOut bool
	// replayed says that the Jinja was not run, but taken from a namesake.
	replayed bool
	// Text is a managed file's output, if the session keeps texts.
	Text *part.Part

	// PillarReads lists what a pillar file looked for in pillar.
	PillarReads []PillarRead
}

// PillarRead is a look-up of a pillar path.
type PillarRead struct {
	Path string
	At   source.Pos
}

// Session renders for one minion at a time. It belongs to one goroutine.
type Session struct {
	Cache *Cache
	// Profile, if set, gathers figures by file.
	Profile Profile
	// Rendered counts the renders that could not be reused.
	Rendered int
	// Decrypt opens a gpg block. The door must know whether it is set.
	Decrypt func(block string) (string, error)
	// Python, if set, runs the site's own. StateFunctions then lists the functions of each state module.
	Python         Python
	StateFunctions func() Value
	// Carry, if set, keeps the minion's own renders from one build to the next.
	Carry *Carry
	// KeepTexts has each managed file's result hold its output.
	KeepTexts bool
	// EachCall asks the node anew for each call, as Salt does, and turns off reuse. A call without an answer
	// ends its render, so that the node is never asked what it would not come to.
	EachCall bool
	// Unsure says that the minion's grains or pillar may hold unknowns.
	Unsure bool
	// Role is set after Start, for a compile with the master's options.
	Role Role
	// Runaways, if set, is shared by the sessions of one build.
	Runaways *jinja.Runaways
	// TimedOut says that one of the minion's renders ran out of time, or was stopped early as a runaway.
	TimedOut bool
	// OnText, if set, is given the output of Jinja for each render, and turns off reuse.
	OnText func(req Request, text string)
	// OnRender, if set, is told what each render looked up, and turns off reuse.
	OnRender func(*Traced)
	// Prober, if set, gives templates the function assist.Probe.
	Prober Prober

	door     memo.Door
	settings *settings.Settings
	pillar   Layers
	version  settings.Version
	patched  bool
	context  context.Context
	last     *tree.File
	packing  []byte
	// slsPaths holds the two paths at which each SLS may be.
	slsPaths map[string][2]string
	// With EachCall, asked counts the calls of the current render.
	rendering Request
	asked     map[string]int
	// idle holds hosts for reuse. Renders nest through slsutil.renderer.
	idle []*host
}

// NewSession makes a session for a release.
func NewSession(ctx context.Context, cache *Cache, options *settings.Settings, layers []*tree.Roots) *Session {
	s := &Session{Cache: cache, settings: options, pillar: Layers{tree.States + 1, tree.Layer(len(layers))}, context: ctx, slsPaths: map[string][2]string{}}
	s.door.Layers = slices.Clone(layers)
	s.door.Layers[tree.States] = layers[tree.States].WithLog()
	return s
}

// Layers is a minion's sources of pillar: pillar_roots at First, and then the git pillars up to, but not including, End.
type Layers struct{ First, End tree.Layer }

// Use sets the settings and the pillar of the next minion.
func (s *Session) Use(options *settings.Settings, pillar Layers) {
	s.settings, s.pillar = options, pillar
}

// PillarLayers returns the minion's.
func (s *Session) PillarLayers() Layers { return s.pillar }

// Start turns the session to a minion.
func (s *Session) Start(id string, facts map[string]Value, version settings.Version, share bool) {
	s.version, s.patched = version.Major(), version != settings.Salt3006
	s.last, s.TimedOut, s.Unsure = nil, false, false
	s.Role = OnMinion
	s.states().ClearLog()
	s.door.Start(id, facts, share && s.OnText == nil && s.OnRender == nil && !s.EachCall)
}

func (s *Session) states() *tree.Roots { return s.door.Layers[tree.States] }

// LastFile is the start of the file that was rendered last, or nowhere.
func (s *Session) LastFile() source.Pos {
	if s.last == nil {
		return source.Pos{}
	}
	return source.Pos{File: &source.File{Name: s.last.Name}}
}

// Door returns the minion's inputs.
func (s *Session) Door() *memo.Door { return &s.door }

// Settings returns Salt's settings.
func (s *Session) Settings() *settings.Settings { return s.settings }

// Version is the minion's version of Salt.
func (s *Session) Version() settings.Version { return s.version }

// Patched reports whether it has the fixes that came with 3006.26, which the later versions have too.
func (s *Session) Patched() bool { return s.patched }

// key identifies all that a render depends on before its first read.
func (s *Session) key(req Request) value.Sum {
	var room [128]byte
	names := append(room[:0], byte(req.Kind), byte(req.Env.Layer), byte(s.version), byte(req.Format), byte(s.Role))
	if s.KeepTexts && req.Kind == Managed {
		names[0] |= 0x80
	}
	if s.patched {
		names[1] |= 0x80
	}
	if s.door.Blind {
		names[0] |= 0x40
	}
	names = binary.LittleEndian.AppendUint32(names, uint32(req.Branch))
	names = append(append(append(names, req.Env.Name...), 0), req.SLS...)
	return s.settings.Sum.Then(req.File.ID()).Then(value.SumBytes(names))
}

// Render renders a file.
func (s *Session) Render(req Request) *Result {
	var started time.Time
	if s.Profile != nil {
		started = time.Now()
	}
	if s.last = req.File; s.EachCall {
		s.rendering, s.asked = req, map[string]int{}
	}
	if s.OnRender != nil {
		defer s.trace(req)()
	}
	key := s.key(req)
	if s.Carry != nil && len(s.Carry.Before) > 0 {
		s.door.SetContext(req.Context)
		if result := s.takeOver(key); result != nil {
			s.Unsure = s.Unsure || result.Unsure
			return result
		}
	}
	table, firstDep, firstAsked := s.Cache.results.For(key), len(s.door.Deps), s.states().Mark()
	for again := false; ; again = true {
		s.door.SetContext(req.Context)
		result, reused := s.door.Share(table, func() memo.Outcome { return s.compute(req, key, table, again) })
		if result == nil {
			continue
		}
		if reused = reused || result.(*Result).replayed; !reused {
			s.Rendered++
		}
		s.TimedOut = s.TimedOut || result.(*Result).timedOut
		if s.Carry != nil && s.door.WorthKeeping && !s.TimedOut {
			s.keep(key, s.door.Deps[firstDep:], s.states().Since(firstAsked), result.(*Result))
		}
		if s.Profile != nil {
			s.Profile.add(req.File.Name, time.Since(started), reused, table.Obstacle())
		}
		// It may have put an unknown into grains or pillar.
		s.Unsure = s.Unsure || (result.(*Result).Unsure && (req.Kind != Managed || s.door.Live() || s.door.Wrote))
		return result.(*Result)
	}
}

// compute renders a file. again says that an attempt has been abandoned, so this one takes no short cuts.
func (s *Session) compute(req Request, key value.Sum, table *memo.Table, again bool) memo.Outcome {
	h := s.newHost(req.Kind, req.Env, req.File.Path, req.SLS)
	defer h.release()
	if h.request, h.shareImports = req, !again; !again {
		h.sum, h.table = key, table
	}
	wasUnsure := s.Unsure || req.Unsure || again
	h.jinja.Unsure = wasUnsure
	result := &Result{}
	s.door.OnPillarRead, s.door.OnColonKey = nil, h.noteColonKey
	if h.InPillar() {
		s.door.OnPillarRead = h.notePillarRead
	}
	size := 0
	raised := value.Catch(func() { result.Document, size = h.renderFile(req, key) })
	s.door.OnPillarRead, s.door.OnColonKey = nil, nil
	outcome := memo.Outcome{Result: result, Bytes: size, Transient: raised != nil && raised.Kind == jinja.Interrupted}
	result.timedOut = raised != nil && raised.IsTimeout()
	s.TimedOut = s.TimedOut || outcome.Transient
	switch {
	case raised == nil:
	case raised == errRestart || (raised.Kind == value.UnknownError && !wasUnsure):
		// The statement in which the first unknown appears is not ready for it.
		return memo.Outcome{Abandoned: true}
	case raised.Kind == jinja.Aborted:
	case raised.Kind == value.UnknownError || (h.jinja.Forked && (raised.Kind == value.LimitError || outcome.Transient)):
		h.giveUp(raised)
	default:
		h.findings = append(h.findings, h.explain(raised, h.failure))
	}
	result.Findings, result.PillarReads, result.Text, result.Calls = inBranch(h.findings, req.Branch), h.pillarReads, h.text, h.calls
	outcome.Transient, result.replayed = outcome.Transient || h.replayed, h.replayed
	result.Unsure = h.unsure || h.jinja.Forked || len(h.calls) > 0
	return outcome
}

func (s *Session) newHost(kind Kind, env tree.Env, path, sls string) *host {
	var h *host
	if last := len(s.idle) - 1; last >= 0 {
		h, s.idle = s.idle[last], s.idle[:last]
	} else {
		h = &host{Session: s, loaded: map[string]loaded{}}
		h.jinja = jinja.Render{Host: h, Library: saltlib.Library(), Context: s.context, Runaways: s.Runaways, Lenient: s.settings.AllowUndefined}
	}
	h.renderState = renderState{kind: kind, env: env, path: path, sls: sls, syntax: s.settings.Jinja}
	h.jinja.Unsure, h.jinja.KeepGoing, h.jinja.Forked = false, s.door.Blind, false
	if h.jinja.QuoteLines = nil; s.patched {
		h.jinja.QuoteLines = yaml.DoubleQuoteUnicode
	}
	if sls != "" {
		h.syntax = s.settings.JinjaSLS
	}
	return h
}

func (h *host) release() { h.idle = append(h.idle, h) }
