package memo

import (
	"sync"

	"github.com/saltern/saltern/compiler/internal/value"
)

// A minion's renders ask the same things over and over. Each read that a table holds has a number,
// by which a door finds the answer that it gave last.

// question is a read with its number.
type question struct {
	*Read
	number int32
	// about is what the answer rests on: a view, or one of the constants below.
	about uint8
}

const (
	aboutFiles = uint8(viewCount) + iota
	aboutMinion
	aboutVariable
)

// questions numbers the reads of some tables.
type questions struct {
	mu     sync.Mutex
	byRead map[Read]question
}

func (qs *questions) of(r Read) question {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q, known := qs.byRead[r]
	if known {
		return q
	}
	q = question{Read: new(r), number: int32(len(qs.byRead)), about: uint8(r.view)}
	switch {
	case r.kind == readFile || r.kind == readListing:
		q.about = aboutFiles
	case r.kind == readID || r.isOfBuild():
		q.about = aboutMinion
	case r.kind == readVariable:
		q.about = aboutVariable
	}
	if qs.byRead == nil {
		qs.byRead = map[Read]question{}
	}
	qs.byRead[r] = q
	return q
}

// answers holds a door's last answer to each question of one numbering.
type answers struct {
	numbering *questions
	given     []answer
	// changed holds the time at which each thing that answers rest on changed last, on a clock that ticks for each change.
	changed [aboutVariable]uint32
	clock   uint32
}

type answer struct {
	sum  value.Sum
	time uint32
}

// forget outdates the answers that rest on one thing.
func (a *answers) forget(about uint8) {
	a.clock++
	a.changed[about] = a.clock
}

// ask is answer, for a question of a numbering.
func (d *Door) ask(numbering *questions, q question) value.Sum {
	a := &d.answers
	if a.numbering != numbering {
		a.numbering, a.given = numbering, a.given[:0]
	}
	if missing := int(q.number) + 1 - len(a.given); missing > 0 {
		a.given = append(a.given, make([]answer, missing)...)
	}
	given := &a.given[q.number]
	if given.time <= a.changed[q.about] {
		*given = answer{d.answer(*q.Read), a.clock + 1}
	}
	return given.sum
}
