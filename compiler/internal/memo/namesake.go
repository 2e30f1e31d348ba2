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

// Name returns the first label of the minion's ID, and the pattern that its namesakes share. ok is false if it can have none.
func (d *Door) Name() (name, pattern string, ok bool) {
	name, _, _ = strings.Cut(d.id, ".")
	pattern = strings.Map(func(r rune) rune {
		switch {
		case r >= '0' && r <= '9':
			return '#'
		case r|0x20 >= 'a' && r|0x20 <= 'z', r == '-', r == '_':
			return r
		}
		return '?'
	}, name)
	// A name that ends as it starts could overlap itself in a text.
	for n := 1; n < len(name); n++ {
		if strings.HasSuffix(name, name[:n]) {
			return "", "", false
		}
	}
	// With a letter first it is never a number, and with three bytes never a pair.
	return name, pattern, len(name) >= 3 && pattern[0] >= 'A' && pattern != name && !strings.Contains(pattern, "?") && !d.Blind && d.recording
}

// Namesake is the record of the reads of a render that is to be replayed.
type Namesake struct {
	door  *Door
	name  string
	reads []observation
	// asked is parallel to reads, and says that the question or the answer holds the name.
	asked []bool
	lost  bool
}

// Follow starts a record, which lasts until Keep.
func (d *Door) Follow(name string) *Namesake {
	d.namesake = &Namesake{door: d, name: name}
	return d.namesake
}

// answerWithout is answer, with anyName in place of the minion's name.
func (d *Door) answerWithout(name string, r Read) (sum value.Sum, named, ok bool) {
	found, has := d.data(r)
	renamer := value.Renamer{From: name, To: anyName}
	renamed := renamer.Rename(found)
	return sumOf(renamed, has), !value.Identical(renamed, found), !renamer.Failed
}

func (n *Namesake) hear(o observation) {
	if o.isData() {
		sum, named, ok := n.door.answerWithout(n.name, o.Read)
		if n.lost = n.lost || !ok || (named && o.kind == readAll); named {
			o.unnamed, o.answer = true, sum
		}
	}
	n.lost = n.lost || o.answer == mayBePresent || len(n.reads) > 20*maxReads
	if !n.lost {
		n.reads, n.asked = append(n.reads, o), append(n.asked, o.unnamed || strings.Contains(o.name, n.name))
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
func (d *Door) Replay(table *Table, name string, replay func(result any) bool) (found, ok bool) {
	e := table.find(func(r Read) value.Sum {
		if !r.unnamed {
			return d.answer(r)
		}
		if sum, _, ok := d.answerWithout(name, r); ok {
			return sum
		}
		return unknowable
	}, d.id)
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
