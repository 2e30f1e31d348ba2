package jinja

import (
	"bytes"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

// A macro can return only text, so formulas end one with {{ data | yaml }} and call it with | load_yaml.
// This file hands such data over without the text.

// Reload describes a pair of filters of which one writes data and the other reads it. Blank lines around the text must not matter.
type Reload struct {
	Dump, Load *value.Builtin
	// Copy returns what Load would make of Dump's text, and its size in values. ok is false where it is not sure.
	Copy func(v Value) (copied Value, size int, ok bool)
}

const blank = " \n"

func (a *arguments) isEmpty() bool { return a.positional == nil && a.names == nil && a.constant() }

// markResult finds the statement with which a macro dumps its result.
func (e *macroExpr) markResult(reload Reload) {
	for _, s := range slices.Backward(e.body) {
		if text, ok := s.(*textStmt); ok && strings.Trim(text.text, blank) == "" {
			continue
		}
		if last, ok := s.(*printStmt); ok {
			dump, isFilter := last.value.(*filterExpr)
			last.isResult = isFilter && dump.builtin == reload.Dump && dump.isEmpty()
		}
		return
	}
}

// loadsCall reports whether the expression has the form name(...) | load.
func (e *filterExpr) loadsCall(reload Reload) bool {
	call, ok := e.input.(*callExpr)
	return ok && is[*nameExpr](call.callee) && e.builtin == reload.Load && e.isEmpty()
}

// handover is a call of a macro whose text is only going to be loaded.
type handover struct {
	*macro
	// start is where the macro's output begins.
	start  int
	loaded Value
}

func (h *handover) Call(_ any, args []Value, keywords []value.Keyword) Value {
	h.start = len(h.home.out)
	return h.call(args, keywords, h)
}

func (e *filterExpr) loadCall(f *frame) Value {
	call := e.input.(*callExpr)
	m, ok := call.callee.eval(f).(*macro)
	if !ok {
		return e.apply(f, e.at, e.builtin, call.eval(f))
	}
	h := &handover{macro: m}
	if text := call.apply(f, call.at, h, unset); h.loaded == nil {
		return e.apply(f, e.at, e.builtin, text)
	}
	return h.loaded
}

// handOver takes the place of printing a macro's result.
func (s *printStmt) handOver(f *frame) flow {
	dump := s.value.(*filterExpr)
	v := dump.input.eval(f)
	if f.at = dump.at; !f.escaping && len(bytes.Trim(f.out[f.handover.start:], blank)) == 0 {
		if copied, size, ok := f.Library.Reload.Copy(v); ok {
			f.Made(size)
			f.handover.loaded = copied
			return proceed
		}
	}
	return s.print(f, dump.apply(f, dump.at, dump.builtin, v))
}
