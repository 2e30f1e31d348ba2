package validate

import (
	"strings"

	"github.com/saltern/saltern/compiler/internal/argrule"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/syntax"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// writesWhole reports whether a state's source or contents are the whole of a file, and not a script or a part.
func writesWhole(c *highstate.Chunk) bool {
	return c.State == "file" && (c.Function == "managed" || c.Function == "recurse")
}

// formatOf returns the format that a state's file must have.
func (v *Validator) formatOf(c *highstate.Chunk, destination string) syntax.Format {
	if !writesWhole(c) {
		return 0
	} else if format := v.merged[destination]; format != 0 {
		return format
	}
	return syntax.Of(destination)
}

// findMerged notes the files that a file.serialize reads, whatever their names end in.
func (v *Validator) findMerged(chunks []*highstate.Chunk) {
	clear(v.merged)
	for _, c := range chunks {
		name, isText := c.Name.(string)
		if c.Function != "serialize" || c.State != "file" || !isText || !isTrue(c, "merge_if_exists") || c.Open {
			continue
		}
		if v.merged == nil {
			v.merged = map[string]syntax.Format{}
		}
		v.merged[name] = serializerOf(c)
	}
}

// serializerOf returns the format of a file.serialize, which is zero if it is another or is not known.
func serializerOf(c *highstate.Chunk) syntax.Format {
	for _, key := range []string{"serializer", "formatter"} {
		if mayBeTrue(c, key) {
			return syntax.Named(textOf(c, key))
		}
	}
	return syntax.YAML
}

// checkContents parses contents that are no template.
func (v *Validator) checkContents(c *highstate.Chunk, arg *highstate.Arg, contents value.Value) {
	format := v.formatOf(c, value.Str(c.Name))
	if _, isBytes := contents.(value.Bytes); format == 0 || isBytes || argrule.IsSlot(contents) || value.HoldsUnknown(contents) {
		return
	}
	text := writtenContents(c, contents)
	if !v.parses(format, value.SumText(text), func() string { return text }) {
		v.report(c, syntax.Check(format, text, func(offset int) source.Pos { return placeWithin(arg, text, offset) }))
	}
}

// checkSource parses a file that is deployed as it is.
func (v *Validator) checkSource(c *highstate.Chunk, u *use, file *tree.File, destination string) {
	format := v.formatOf(c, destination)
	if format == 0 || file.Size() > syntax.MaxSize || v.parses(format, file.ID(), func() string { return file.Source().Text }) {
		return
	}
	f := syntax.Check(format, file.Source().Text, func(offset int) source.Pos { return source.Pos{File: file.Source(), Offset: int32(offset)} })
	v.job.Findings.Add(&finding.Link{At: u.at, Label: "source of '" + c.ID + "'", From: c.Via()}, f)
}

// parses keeps the answer for each text, so that minions share it.
func (v *Validator) parses(format syntax.Format, sum value.Sum, text func() string) bool {
	return v.job.Cache.Derived.Get(sum.Then(value.SumText(format.String())), func() any {
		v.job.Cache.Spend(100)
		return syntax.Check(format, text(), func(int) source.Pos { return source.Pos{} }) == nil
	}).(bool)
}

// placeWithin finds a byte of an argument's text in the state file, by following its lines there. Failing that, it gives the argument.
func placeWithin(arg *highstate.Arg, text string, offset int) source.Pos {
	if arg.Key != "contents" || arg.ValueAt < 0 || arg.At.Text == nil {
		return arg.At.Pos()
	}
	// Between two lines of the text stand only a line break, indentation, a hyphen and quotes.
	const maxGap = 200
	written, at := arg.At.Text.Text, min(int(arg.ValueAt), len(arg.At.Text.Text))
	for line := range strings.Lines(text) {
		words := strings.TrimSpace(line)
		gap := strings.Index(written[at:min(at+maxGap+len(words), len(written))], words)
		if gap < 0 {
			break
		} else if offset < len(line) {
			return arg.At.At(int32(at + gap + max(min(offset-strings.Index(line, words), len(words)-1), 0))).Pos()
		}
		at, offset = at+gap+len(words), offset-len(line)
	}
	return arg.At.Pos()
}
