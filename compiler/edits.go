package compiler

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/internal/linediff"
)

// edit is a line that a release added or changed, or one above which it removed some.
type edit struct {
	file, sum string
	line      int
	text      string
	removed   bool
}

type edits []*edit

// span is some lines of a file.
type span struct {
	file        string
	first, last int
}

// maxEditedFile is the size of the largest file that is compared line by line.
const maxEditedFile = 1 << 20

// editsSince lists the edits to the files that the minion's compile read.
func (t *Trace) editsSince(before *Trace) (all edits) {
	read := map[memo.Dep]bool{}
	for _, dep := range t.worker.session.Door().Deps {
		read[dep] = true
	}
	deployed := map[*tree.File]bool{}
	for _, d := range t.worker.Deployed {
		deployed[d.File] = true
	}
	for layer, roots := range t.worker.build.layers {
		names, _ := roots.Asked()
		for _, name := range names {
			old := tree.Empty
			if earlier := before.worker.build.layers; layer < len(earlier) {
				old = earlier[layer].Peek(name)
			}
			for _, f := range roots.Peek(name).Files {
				if read[memo.FileDep(tree.Env{Name: name, Layer: tree.Layer(layer)}, f.Path)] || deployed[f] {
					all = append(all, editsOf(old.File(f.Path), f)...)
				}
			}
		}
	}
	return all
}

func editsOf(before, now *tree.File) (all edits) {
	if before != nil && before.SHA256() == now.SHA256() {
		return nil
	}
	sum, oldText := fmt.Sprintf("%x", now.SHA256()), ""
	if now.Size() > maxEditedFile || (before != nil && before.Size() > maxEditedFile) {
		return edits{{file: now.Name, sum: sum, line: 1, removed: true}}
	}
	if before != nil {
		oldText = before.Source().Text
	}
	lines := strings.Split(now.Source().Text, "\n")
	for _, h := range linediff.Hunks(oldText, now.Source().Text) {
		if h.Added == 0 {
			all = append(all, &edit{file: now.Name, sum: sum, line: h.Line, removed: true})
		}
		for line := h.Line; line < h.Line+h.Added; line++ {
			all = append(all, &edit{file: now.Name, sum: sum, line: line, text: lines[line-1]})
		}
	}
	return all
}

func (all edits) within(spans []span) (found edits) {
	for _, s := range spans {
		for _, e := range all {
			// Lines that were removed at the end of a span lie above the line after it.
			if at := e.line - map[bool]int{true: 1}[e.removed && e.line > s.first]; e.file == s.file && at >= s.first && at <= s.last {
				found = append(found, e)
			}
		}
	}
	return found
}

// likeliest picks from the suspects, else from pillar's spans, else from all, nearest to a file first. In each, an edit with the text wins.
func (all edits) likeliest(suspects, inPillar []span, text, near string) *edit {
	byDistance := slices.SortedStableFunc(slices.Values(all), func(a, b *edit) int { return distance(near, a.file) - distance(near, b.file) })
	hasText := func(e *edit) bool { return text != "" && strings.Contains(e.text, text) }
	saysNothing := func(e *edit) bool {
		line := strings.TrimSpace(e.text)
		return !e.removed && (line == "" || line[0] == '#')
	}
	groups := []edits{all.within(suspects), all.within(inPillar), byDistance}
	for _, group := range groups {
		if i := slices.IndexFunc(group, hasText); i >= 0 {
			return group[i]
		}
		if i := slices.IndexFunc(group, func(e *edit) bool { return !saysNothing(e) }); i >= 0 {
			return group[i]
		}
	}
	if rest := slices.Concat(groups...); len(rest) > 0 {
		return rest[0]
	}
	return nil
}

// distance counts the steps up from a file to a folder that holds another.
func distance(from, to string) (steps int) {
	for ; from != "." && from != "/" && from != to && !strings.HasPrefix(to, from+"/"); from = path.Dir(from) {
		steps++
	}
	return steps
}
