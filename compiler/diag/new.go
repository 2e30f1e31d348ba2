package diag

import "slices"

// Known is the diagnostics of an earlier report, for telling which of a later one's are new.
type Known map[Identity]*knownMistake

type knownMistake struct {
	// weight is that of the gravest, and count how many places it has.
	weight, count int
	messages      map[string]bool
	// minions is nil if it was found without any, and so stands for all.
	minions map[string]bool
}

func (d *Diagnostic) weight() int {
	if d.Possible {
		return 2
	}
	return map[Severity]int{Warning: 1, Error: 3}[d.Severity]
}

// KnownIn returns what a report has. It may be nil.
func KnownIn(r *Report) Known {
	known := Known{}
	for i := 0; r != nil && i < len(r.Diagnostics); i++ {
		d := &r.Diagnostics[i]
		m := known[d.Identity()]
		if m == nil {
			m = &knownMistake{messages: map[string]bool{}, minions: map[string]bool{}}
			known[d.Identity()] = m
		}
		if m.weight, m.count, m.messages[d.Message] = max(m.weight, d.weight()), m.count+1, true; len(d.Minions) == 0 {
			m.minions = nil
		}
		for j := 0; m.minions != nil && j < len(d.Minions); j++ {
			m.minions[d.Minions[j]] = true
		}
	}
	return known
}

// New returns the diagnostics that were not there, that have become graver, that have spread to more minions,
// or that are one more of their kind in their state.
func (k Known) New(now []Diagnostic) (gained []Diagnostic) {
	counts := map[Identity]int{}
	for i := range now {
		counts[now[i].Identity()]++
	}
	for _, d := range now {
		m := k[d.Identity()]
		if m == nil || d.weight() > m.weight || (counts[d.Identity()] > m.count && !m.messages[d.Message]) ||
			(m.minions != nil && slices.ContainsFunc(d.Minions, func(id string) bool { return !m.minions[id] })) {
			gained = append(gained, d)
		}
	}
	return gained
}

// NewErrors returns the sure and possible errors that are new since an earlier report, which may be nil.
func (r *Report) NewErrors(before *Report) []Diagnostic {
	return slices.DeleteFunc(KnownIn(before).New(r.Diagnostics), func(d Diagnostic) bool { return !d.IsError() })
}
