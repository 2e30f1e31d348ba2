package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/plan"
)

// Upgrade writes what another release of Salt would do: the details first, and then each minion's share of them.
func (s Style) Upgrade(u *plan.Upgrade) string {
	// What is wrong under both releases is for `saltern check` to list.
	details := *u.Diff
	details.OldErrors = nil
	all := slices.Concat(sections(&details), departedSections(u), minionSections(u))
	return s.sections(all) + s.paint(verdictColours[u.Verdict], upgradeHeadline(u)) + "\n"
}

func departedSections(u *plan.Upgrade) []section {
	if len(u.Departed) == 0 {
		return nil
	}
	s := section{heading: "Salt " + u.To + " lacks " + Count(len(u.Departed), "module")}
	for i, d := range u.Departed {
		switch {
		case i > 0 && d.Extension == u.Departed[i-1].Extension:
		case d.Extension == "":
			s.lines = append(s.lines, "! no extension is known; copy the module from the old release into the tree, or do without it")
		default:
			s.lines = append(s.lines, "! salt-pip install "+d.Extension)
		}
		line := "   " + d.Module
		switch {
		case d.Place.File == "":
			line += ", on the master"
		case len(d.Minions) == 0:
			line += " (" + where(d.Place) + "), for no minion"
		default:
			line += " (" + where(d.Place) + "), for " + Some(d.Minions)
		}
		s.lines = append(s.lines, clip(line))
	}
	return []section{s}
}

// minionSections puts the minions that fare alike on one line.
func minionSections(u *plan.Upgrade) []section {
	extensions := map[string]string{}
	for _, d := range u.Departed {
		extensions[d.Module] = cmp.Or(d.Extension, "the "+d.Module)
	}
	var fates []string
	minions := map[string][]string{}
	for _, m := range u.Minions {
		fate := minionFate(m, extensions)
		if minions[fate] == nil {
			fates = append(fates, fate)
		}
		minions[fate] = append(minions[fate], m.ID)
	}
	if fates == nil {
		return nil
	}
	s := section{heading: "By minion"}
	for _, fate := range fates {
		s.lines = append(s.lines, " "+Some(minions[fate])+": "+Printable(fate))
	}
	return []section{s}
}

func minionFate(m plan.MinionUpgrade, extensions map[string]string) string {
	var parts, needed []string
	switch {
	case m.Before == plan.Failed && m.After == plan.Failed:
		parts = append(parts, "compiles under neither release (see `saltern check`)")
	case m.After == plan.Failed:
		parts = append(parts, "no longer compiles")
	case m.Before == plan.Failed:
		parts = append(parts, "compiles only under the new release")
	case m.After != plan.OK:
		parts = append(parts, "checked only in part")
	}
	if m.Errors > 0 {
		parts = append(parts, Count(m.Errors, "new error"))
	}
	if m.Moved > 0 {
		parts = append(parts, "another order for "+Count(m.Moved, "state"))
	}
	if m.Changed > 0 {
		parts = append(parts, Count(m.Changed, "change")+" in states and files")
	}
	for _, module := range m.Departed {
		needed = append(needed, extensions[module])
	}
	if needed != nil {
		parts = append(parts, "needs "+strings.Join(slices.Compact(needed), ", "))
	}
	return cmp.Or(strings.Join(parts, "; "), "no change")
}

func upgradeHeadline(u *plan.Upgrade) string {
	var failing, lacking, reordered int
	for _, m := range u.Minions {
		failing, lacking, reordered = failing+min(m.Errors, 1), lacking+min(len(m.Departed), 1), reordered+min(m.Moved, 1)
	}
	line := fmt.Sprintf("%s: from Salt %s to %s, of %s, %d with new errors, %d lacking a module, %d in another order",
		u.Verdict, u.From, u.To, Count(len(u.Minions), "minion"), failing, lacking, reordered)
	if n := len(u.Diff.Unverified); n > 0 {
		line += fmt.Sprintf(", %d not verified", n)
	}
	return line
}
