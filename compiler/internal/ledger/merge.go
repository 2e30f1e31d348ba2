package ledger

import (
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/vocabulary"
	"github.com/saltern/saltern/internal/spell"
)

// Reader reads notes in the light of one release and its settings. It is safe for concurrent use.
type Reader struct {
	Layers     []*tree.Roots
	Severities map[diag.Code]diag.Severity

	// Words, if set, keeps the words of each file from one release to the next.
	Words        *memo.Store[any]
	mu           sync.Mutex
	hints        map[string]string
	vocabularies map[string]vocabulary.Words
	verdicts     map[*Note]vocabulary.Verdict
	folders      map[*tree.Tree]*spell.Index
	envs         sync.Map
}

// Severity is what the gate goes by: a note's severity under the settings, whether it is sure or only possible.
func (r *Reader) Severity(n *Note) diag.Severity {
	switch chosen, ok := r.Severities[n.Code]; {
	case n.Gap || (n.doubt != nil && !r.verdict(n).Stands):
		return diag.Off
	case n.Fatal:
		return diag.Error
	case ok:
		return chosen
	}
	return n.Severity
}

// IsPossible reports whether a note holds for some answers only.
func (r *Reader) IsPossible(n *Note) bool {
	return n.Possible || (n.doubt != nil && !r.verdict(n).Sure)
}

// Nobody reads more hints than this, so a flood of different mistakes goes without.
const maxAdvised = 2000

func (r *Reader) hint(n *Note) (hint string) {
	switch {
	case n.isSecret:
		return n.Hint
	case n.doubt != nil && r.verdict(n).Meant != "":
		return "did you mean '" + value.Show(r.verdict(n).Meant) + "'?"
	case n.advice == finding.Advice{}:
		return n.Hint
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	hint, known := r.hints[n.Message]
	if known || len(r.hints) >= maxAdvised {
		return hint
	}
	// A tree that cannot be read costs only the hint.
	defer tree.IgnoreFault()
	if r.hints == nil {
		r.hints = map[string]string{}
	}
	r.hints[n.Message] = value.Show(n.advice.Hint(r.Layers))
	return r.hints[n.Message]
}

// Merger gathers notes into one diagnostic for each code and place.
type Merger struct {
	*Reader
	merged  []diag.Diagnostic
	byPlace map[Mistake]int
	byNote  map[*Note]int
}

const maxVariants, maxRelated = 5, 10

// Add takes the notes of a minion, or of no minion if it is "". Minions must come in order.
func (m *Merger) Add(minion string, notes []*Note) {
	if m.byPlace == nil && len(notes) > 0 {
		m.byPlace, m.byNote = map[Mistake]int{}, map[*Note]int{}
	}
	for _, n := range notes {
		i, known := m.byNote[n]
		if !known {
			i = m.admit(n, minion != "")
			m.byNote[n] = i
		}
		if i < 0 || minion == "" {
			continue
		}
		if d := &m.merged[i]; len(d.Minions) == 0 || d.Minions[len(d.Minions)-1] != minion {
			d.Minions = append(d.Minions, minion)
		}
	}
}

var weights = map[diag.Severity]int{diag.Note: 1, diag.Warning: 2, diag.Error: 3}

func (m *Merger) admit(n *Note, ofMinion bool) int {
	severity := m.Severity(n)
	if severity == diag.Off {
		return -1
	}
	mistake := m.Mistake(n)
	i, known := m.byPlace[mistake]
	if !known {
		i, m.merged = len(m.merged), append(m.merged, diag.Diagnostic{})
		m.byPlace[mistake] = i
	}
	possible := severity == diag.Error && m.IsPossible(n)
	if possible {
		severity = diag.Warning
	}
	switch d := &m.merged[i]; {
	case weights[severity] > weights[d.Severity] || (possible && !d.Possible && d.Severity == severity):
		minions := d.Minions
		*d = n.Diagnostic
		m.locateAll(d, n)
		d.Severity, d.Possible, d.Hint, d.Minions = severity, possible, m.hint(n), minions
		if mistake.folder != "" && n.Code != diag.NotChecked && !strings.HasPrefix(d.Hint, "did you mean") {
			d.Hint = howToDeclare(n.Code, mistake.folder)
		}
	case mistake.folder+mistake.assumed != "" && (n.File != d.File || n.Line != d.Line || n.Column != d.Column):
		also := n.Place
		if also.Label = "also needed here"; len(d.Related) < maxRelated && !slices.Contains(d.Related, also) {
			d.Related = append(slices.Clip(d.Related), also)
		}
	case !ofMinion && d.Minions != nil:
	// What the minions met says it better.
	case severity == d.Severity && possible == d.Possible && n.Message != d.Message && len(d.Variants) < maxVariants && !slices.Contains(d.Variants, n.Message):
		d.Variants = append(d.Variants, n.Message)
	}
	return i
}

// Diagnostics returns what has been added, sorted.
func (m *Merger) Diagnostics() []diag.Diagnostic {
	diag.Sort(m.merged)
	return m.merged
}
