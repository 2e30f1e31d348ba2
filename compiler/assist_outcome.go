package compiler

import (
	"slices"
	"strconv"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/assist"
)

// surveyed implements assist.Outcome for the compile that a worker has just made.
type surveyed struct{ w *worker }

func (s surveyed) Failed() bool { return s.w.job.Findings.Failed() }

func (s surveyed) States() (states []assist.State) {
	for _, c := range s.w.content.States {
		states = append(states, assist.State{ID: asGlob(c.ID), Name: asGlob(keyText(c.Name)), Module: c.State, SLS: c.SLS, Place: lineOf(c.At)})
	}
	return states
}

func (s surveyed) Declares(file string, line int) bool {
	return slices.ContainsFunc(s.w.content.States, func(c *highstate.Chunk) bool {
		at := c.At.Pos()
		return at.File != nil && at.File.Name == file && lineOf(c.At).Line == line
	})
}

func (s surveyed) Probed() (values []assist.Value) {
	for _, met := range s.w.job.Findings {
		if met.Code == render.Probed {
			v := assist.Value{Shown: met.Message, Pattern: met.Hint}
			if v.Number, _ = strconv.Atoi(met.State); s.w.build.mayBePillar(met.At.File) {
				v.Shown = s.mask(v.Shown)
			}
			values = append(values, v)
		}
	}
	return values
}

func (s surveyed) mask(text string) string {
	if s.w.masker == nil {
		s.w.masker = s.w.newMasker()
	}
	return s.w.masker.whole.Replace(text)
}

func (s surveyed) PillarKeys(path string) []string {
	var below value.Value = s.w.content.Pillar
	if path != "" {
		below, _ = data.Traverse(below, path, ":")
	}
	if d, isDict := below.(*value.Dict); isDict {
		return slices.DeleteFunc(d.StringKeys(), value.IsMarked)
	}
	return nil
}

func (s surveyed) PillarNestings(file string) (paths []string) {
	for _, source := range s.w.sources {
		if own, path := source.Nesting(); own == file && path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

func (s surveyed) PillarSetters(path string) (places []diag.Place) {
	for _, source := range s.w.sources {
		if data.SurelyHas(source.Data, path) {
			places = append(places, lineOf(source.Locate(path)))
		}
	}
	return places
}

// A longer value is not shown. To cut it could leave part of a secret that the mask no longer fits.
const maxProbedText = 64 << 10

// describeProbed is a render.Prober.
func (w *worker) describeProbed(v value.Value) (shown, pattern string, same value.Value) {
	if _, isUndefined := v.(*value.Undefined); isUndefined {
		return "(undefined)", "*", v
	}
	if shown, pattern = value.Shown, "*"; !value.IsUnknown(v) {
		shown = "(" + value.TypeName(v) + ")"
	}
	_ = value.Catch(func() { // what cannot be written is shown by its type
		if _, isDict := v.(*value.Dict); !isDict && !value.IsScalar(v) && !value.IsUnknown(v) && !value.IsOpen(v) && value.Iterable(v) {
			if _, isList := v.(*value.List); !isList {
				// To look at a generator uses it up.
				v = value.NewList(value.Items(v))
			}
		}
		// This fails on a list that holds itself, before anything else follows it for ever.
		value.ToMarks(v)
		hidden := w.replacer.replace(v, secretsOnly)
		text := value.Unescape(value.Output(value.ToMarks(hidden), nil))
		if pattern = asGlob(text); len(text) > maxProbedText {
			return
		}
		if shown = value.Show(text); value.IsScalar(hidden) && !value.IsUnknown(hidden) {
			shown = value.Show(value.Unescape(value.Repr(hidden)))
		}
	})
	return shown, pattern, v
}

// asGlob writes * for what is not known of a text, and each side of an unknown condition on a line of its own.
func asGlob(text string) string {
	if !value.IsMarked(text) {
		return text
	}
	return strings.NewReplacer(value.Placeholder, "*", value.RestMark, "*", value.BranchStart, "\n", value.BranchNext, "\n", value.BranchEnd, "\n").Replace(value.Blank(text))
}
