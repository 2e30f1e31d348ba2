package ledger

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/vocabulary"
)

// verdict judges a note's doubt by the words of the whole tree. That is done here, and not in
// the compile, so that a minion's outcome does not depend on every file.
func (r *Reader) verdict(n *Note) vocabulary.Verdict {
	r.mu.Lock()
	defer r.mu.Unlock()
	verdict, known := r.verdicts[n]
	if known {
		return verdict
	}
	if r.verdicts == nil {
		r.verdicts, r.vocabularies = map[*Note]vocabulary.Verdict{}, map[string]vocabulary.Words{}
	}
	saltenv := n.doubt.Saltenv
	if r.vocabularies[saltenv] == nil {
		r.vocabularies[saltenv] = r.readWords(saltenv)
	}
	r.verdicts[n] = r.vocabularies[saltenv].Judge(n.doubt, n.Typed)
	return r.verdicts[n]
}

// JudgeDoubts decides on the notes' doubts now, so that a tree which cannot be read fails the build.
func (r *Reader) JudgeDoubts(notes []*Note) {
	for _, n := range notes {
		if n.doubt != nil {
			r.verdict(n)
		}
	}
}

var wordsKey = value.SumText("words")

// readWords reads a saltenv, and the pillar of that name or else of base.
func (r *Reader) readWords(saltenv string) vocabulary.Words {
	words, seen := vocabulary.Words{}, map[string]bool{}
	for _, roots := range r.Layers {
		name := saltenv
		if !slices.Contains(roots.Names, name) {
			name = "base"
		}
		if !slices.Contains(roots.Names, name) {
			continue
		}
		for _, file := range roots.Tree(name).Files {
			// Pillar may lie within a state root.
			if vocabulary.IsSource(file) && !seen[file.Name] {
				seen[file.Name] = true
				words.Add(r.wordsOf(file))
			}
		}
	}
	return words
}

func (r *Reader) wordsOf(file *tree.File) vocabulary.Words {
	read := func() any { return vocabulary.Read(file.Path, file.Source().Text) }
	if r.Words == nil {
		return read().(vocabulary.Words)
	}
	return r.Words.Get(file.ID().Then(wordsKey), read).(vocabulary.Words)
}

// HasDoubt reports whether the note's severity depends on the rest of the tree.
func (n *Note) HasDoubt() bool { return n.doubt != nil }
