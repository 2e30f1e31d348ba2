package partial

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// Version is the data of some of a text's versions, which are alike.
type Version struct {
	yaml.Document
	Text *source.Text
	In   finding.VersionSet
	// Repeats lists the keys that are given twice.
	Repeats []Repeat
}

// Repeat is a key that is given twice in one mapping.
type Repeat struct {
	Key value.Value
	yaml.Problem
}

// Failure is a text that is not valid, whatever its unknowns are.
type Failure struct {
	Err  *value.Error
	Text *source.Text
	// Sure says that no version is valid.
	Sure bool
}

// Result is what a text with unknowns gives.
type Result struct {
	// Data is empty if no version could be read.
	Data     []Version
	Versions *finding.Versions
	Failures []Failure
	// Open says that the text may hold more than the versions show.
	Open bool
}

// Parse reads a text as "yaml" or "json". root names its file, and root.Branch is the branch that the whole file is in.
func Parse(text *source.Text, root source.Pos, format string, dialect yaml.Dialect) Result {
	c := cutter{text: text, root: root}
	texts, versions, whole := c.cut(root.Branch)
	p := parser{format: format, dialect: dialect, Result: Result{Versions: versions, Open: !whole}}
	failures := map[finding.VersionSet]Failure{}
	var parsedFrom []*source.Text
	for i, text := range texts {
		bit := finding.VersionSet(1) << i
		same := slices.IndexFunc(parsedFrom, func(t *source.Text) bool { return t.Text == text.Text && slices.Equal(t.Segments, text.Segments) })
		if same < 0 {
			v, failure := p.parse(text)
			if failure != nil {
				failures[bit] = *failure
			}
			if v.Text == nil {
				continue
			}
			same, p.Data, parsedFrom = len(p.Data), append(p.Data, v), append(parsedFrom, text)
		}
		p.Data[same].In |= bit
		versions.All |= bit
	}
	p.blame(&c, failures, len(texts))
	return p.Result
}

// blame keeps the failures of the sides that are valid in no version. A failure that some version avoids depends on the answers.
func (p *parser) blame(c *cutter, failures map[finding.VersionSet]Failure, count int) {
	var failed finding.VersionSet
	for bit := range failures {
		failed |= bit
	}
	var seen []source.Pos
	for i, s := range c.sides {
		with := p.Versions.With[s.branch]
		if with == 0 || with&p.Versions.All != 0 || strings.TrimSpace(c.text.Text[s.start:s.end]) == "" {
			continue
		}
		if p.Open = true; with&failed != with {
			continue
		}
		first := failures[with&-with]
		at := first.place()
		first.Sure = i == 0 && len(failures) == count
		for _, other := range failures {
			first.Sure = first.Sure && other.place() == at
		}
		if !slices.Contains(seen, at) {
			seen, p.Failures = append(seen, at), append(p.Failures, first)
		}
	}
}

func problemOf(err *value.Error) yaml.Problem {
	if offset, ok := err.Cause.(value.TextOffset); ok {
		return yaml.Problem{Offset: int32(offset), Other: -1}
	}
	problem, ok := err.Cause.(yaml.Problem)
	if !ok {
		return yaml.Problem{Offset: -1, Other: -1}
	}
	return problem
}

func (f Failure) place() source.Pos {
	return source.Loc{Text: f.Text}.At(problemOf(f.Err).Offset).Pos()
}

type parser struct {
	Result
	format  string
	dialect yaml.Dialect
}

// maxLeftOut bounds the top-level keys that are left out of one version, since each costs another parse.
const maxLeftOut = 20

// parse reads one version. Where an unknown keeps it from being valid, it goes on without that top-level key.
func (p *parser) parse(text *source.Text) (Version, *Failure) {
	if p.format == "yaml" {
		var open bool
		text, open = placeUnknownLines(text)
		p.Open = p.Open || open
	}
	for range maxLeftOut {
		v, err := p.load(text)
		if err == nil {
			v.Value = value.FromMarks(v.Value)
			return v, nil
		}
		if !p.mayBeUnknownsFault(text, err) {
			return Version{}, &Failure{Err: err, Text: text}
		}
		p.Open = true
		problem := problemOf(err)
		if problem.Other > 0 && !strings.Contains(err.Message, "expected key") {
			problem.Offset = problem.Other
		}
		if text = withoutBlock(text, int(problem.Offset)); text == nil || p.format != "yaml" {
			break
		}
	}
	return Version{}, nil
}

func (p *parser) load(text *source.Text) (v Version, err *value.Error) {
	v.Text = text
	err = value.Catch(func() {
		if p.format == "json" {
			v.Value = ParseJSON(text.Text)
			return
		}
		v.Document = yaml.LoadRepeats(text.Text, p.dialect, func(key value.Value, at yaml.Problem) {
			if !value.IsMarked(value.Str(key)) {
				v.Repeats = append(v.Repeats, Repeat{key, at})
			}
		})
	})
	return v, err
}

// ParseJSON reads a rendered JSON file, which may be blank or start with a #! line.
func ParseJSON(text string) value.Value {
	if strings.HasPrefix(text, "#!") {
		shebang, rest, _ := strings.Cut(text, "\n")
		text = strings.Repeat(" ", len(shebang)+1) + rest
	}
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return value.ParseJSON(text, true)
}

// mayBeUnknownsFault reports whether some value of the unknowns could make the text valid at a failure.
func (p *parser) mayBeUnknownsFault(text *source.Text, err *value.Error) bool {
	problem := problemOf(err)
	if !value.IsMarked(text.Text) || problem.Offset < 0 {
		return false
	}
	var at, began, previous line
	for _, l := range splitLines(text.Text) {
		if l.start <= int(problem.Other) {
			began = l
		}
		if l.start <= int(problem.Offset) && !l.isBlank() {
			previous, at = at, l
		}
	}
	startsUnknown := func(l line) bool { return value.IsMarked(l.content()[:min(len(l.content()), value.MarkSize)]) }
	// Within its scalar an unknown changes nothing. As a key it may be more than that, and at a line's end, a block's header.
	isScalarsOwn := strings.Contains(err.Message, "mapping values") && strings.Contains(at.content(), ": ") && !startsUnknown(at) &&
		strings.Count(at.content(), ": ") > 1 && !strings.Contains(at.content(), ": "+value.Placeholder)
	switch {
	case isScalarsOwn:
		return false
	case value.IsMarked(at.text) && (p.format == "json" || !strings.Contains(err.Message, "expected key") || startsUnknown(at)):
		return true
	case value.IsMarked(began.text) && !strings.Contains(err.Message, "expected key"):
		return true
	}
	return startsUnknown(previous) && !strings.HasSuffix(previous.text, ":") ||
		(strings.HasSuffix(previous.text, value.Placeholder) && at.indent > previous.indent)
}

// Common returns what is true of the data of every version.
func Common(versions []value.Value, open bool) value.Value {
	if len(versions) == 0 {
		return &value.Unknown{}
	}
	common := WithoutRepeats(versions[0])
	for _, v := range versions[1:] {
		common = value.Common(common, WithoutRepeats(v))
	}
	if d, ok := common.(*value.Dict); ok && open {
		return value.Opened(d)
	} else if open {
		return &value.Unknown{}
	}
	return common
}

// WithoutRepeats returns frozen data in which a key that was given twice is there once, with what is true of both its values.
func WithoutRepeats(v value.Value) value.Value {
	switch own := v.(type) {
	case *value.List:
		if !own.Shared && value.HoldsUnknown(v) {
			made := &value.List{Items: make([]value.Value, len(own.Items)), Marks: own.Marks}
			for i, item := range own.Items {
				made.Items[i] = WithoutRepeats(item)
			}
			return made
		}
	case *value.Dict:
		if !own.Shared && value.HoldsUnknown(v) {
			return dictWithoutRepeats(own)
		}
	}
	return v
}

func dictWithoutRepeats(d *value.Dict) *value.Dict {
	made := value.NewDict(d.Len())
	var marks []value.Mark
	for i, e := range d.Entries() {
		key, val := e.Key, WithoutRepeats(e.Val)
		if u, ok := key.(*value.Unknown); ok && u.Text != "" {
			key = value.FromText(u.Text)
		}
		if first, repeated := made.Get(key); repeated {
			val = value.Common(first, val)
		}
		if made.Set(key, val) {
			marks = append(marks, d.Mark(i))
		}
	}
	made.SetMarks(marks)
	made.Ordered = d.Ordered
	return made
}
