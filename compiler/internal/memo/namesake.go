package memo

import (
	"crypto/rand"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Namesakes are minions whose host names differ only in their digits, such as web01 and web02. Their data
// is compared with the name left out, so that the render of one can be replayed for the others.

// anyName stands for the minion's own name. No data holds it.
var anyName = rand.Text()

// Name returns the first label of the minion's ID, and identifies the pattern that its namesakes share. ok is false if it can have none.
func (d *Door) Name() (name string, pattern value.Sum, ok bool) {
	return d.name, d.pattern, d.pattern != absent && !d.Blind && d.recording
}

func patternOf(name string) value.Sum {
	pattern := strings.Map(func(r rune) rune {
		switch {
		case r >= '0' && r <= '9':
			return '#'
		case r|0x20 >= 'a' && r|0x20 <= 'z', r == '-', r == '_':
			return r
		}
		return '?'
	}, name)
	// With a letter first it is never a number, and with three bytes never a pair.
	usable := len(name) >= 3 && pattern[0] >= 'A' && pattern != name && !strings.Contains(pattern, "?")
	// A name that ends as it starts could overlap itself in a text.
	for n := 1; n < len(name) && usable; n++ {
		usable = !strings.HasSuffix(name, name[:n])
	}
	if !usable {
		return absent
	}
	return value.SumText(pattern)
}

// Namesake is the record of the reads of a render that is to be replayed.
type Namesake struct {
	door  *Door
	reads []observation
	// asked is parallel to reads, and says that the question or the answer holds the name.
	asked []bool
	lost  bool
}

// Follow starts a record, which lasts until Keep.
func (d *Door) Follow() *Namesake {
	d.namesake = &Namesake{door: d}
	return d.namesake
}

// answerUnnamed is answer, with anyName in place of the minion's name. The sum is unknowable where that cannot be put.
func (d *Door) answerUnnamed(r Read) (sum value.Sum, named bool) {
	found, has := d.data(r)
	renamer := value.Renamer{From: d.name, To: anyName}
	renamed := renamer.Rename(found)
	if renamer.Failed {
		return unknowable, true
	}
	return sumOf(renamed, has), !value.Identical(renamed, found)
}

func (n *Namesake) hear(o observation) {
	if o.isData() {
		sum, named := n.door.answerUnnamed(o.Read)
		if n.lost = n.lost || sum == unknowable || (named && o.kind == readAll); named {
			o.unnamed, o.answer = true, sum
		}
	}
	n.lost = n.lost || o.answer == mayBePresent || len(n.reads) > 20*maxReads
	if !n.lost {
		n.reads, n.asked = append(n.reads, o), append(n.asked, o.unnamed || strings.Contains(o.name, n.door.name))
	}
}

// Mark implements jinja.Inputs.
func (n *Namesake) Mark() int { return len(n.reads) }

// Withdraw implements jinja.Inputs.
func (n *Namesake) Withdraw(mark int) bool {
	kept, count := mark, len(n.reads)
	for i := mark; i < count; i++ {
		if !n.asked[i] {
			n.reads[kept], n.asked[kept] = n.reads[i], false
			kept++
		}
	}
	n.reads, n.asked = n.reads[:kept], n.asked[:kept]
	return kept < count
}

// Keep ends the record, and puts a result, which may be nil, in the table of the name's pattern. It reports whether it did.
func (n *Namesake) Keep(table *Table, result any, size int) bool {
	d := n.door
	if d.namesake = nil; n.lost || result == nil || slices.ContainsFunc(d.views[:], func(v view) bool { return v.dirty() }) {
		return false
	}
	seen := map[Read]bool{}
	reads := slices.DeleteFunc(n.reads, func(o observation) bool {
		again := seen[o.Read]
		seen[o.Read] = true
		return again
	})
	return len(reads) <= maxReads && table.insert(reads, size, func() *Entry {
		before := len(d.Deps)
		for _, o := range reads {
			d.depend(o.Read)
		}
		return d.newEntry(result, reads, before)
	})
}

// Replay offers replay what a namesake has kept, if its reads have the same answers but for the name.
// found says that there was such a result, and ok that replay took it.
func (d *Door) Replay(table *Table, replay func(result any) bool) (found, ok bool) {
	e := table.find(d, nil)
	if e == nil {
		return false, false
	}
	deps := len(d.Deps)
	if replay(e.result) {
		d.reuse(e)
		return true, true
	}
	// The render starts afresh.
	d.reads, d.Deps = d.reads[:0], d.Deps[:deps]
	for id := range d.views {
		d.views[id].dropCopies()
	}
	return true, false
}
