// Package gate decides whether a head is held or served. It reads no store and runs no build: its functions
// are given what is known, and change only the records that they are handed.
package gate

import (
	"fmt"
	"slices"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/records"
)

// Case is all that the gate knows of one saltenv.
type Case struct {
	// Env is the saltenv as it was when its builds began. Freeze, Rollout and Approved are its own as they are now.
	Env      *records.Env
	Freeze   *records.Freeze
	Rollout  *records.Rollout
	Approved string
	// Promote is its setting, and Staged says that it has rollouts.
	Promote config.Promotion
	Staged  bool
	// HasMinions says that it was built for minions of its own, or as the usual saltenv.
	HasMinions bool
	// Worse is how the head's build compares with the served one. It is nil if they were not compared.
	Worse *compiler.Regressions
	// Knows reports whether a minion is in the inventory, and Judges whether it was compiled for this case.
	Knows, Judges func(minion string) bool
}

// Verdict is the decision on one case. Without a hold, the head is served, at once unless it StartsRollout or IsRollingOut.
type Verdict struct {
	Hold                        *records.Hold
	StartsRollout, IsRollingOut bool
	// Harmed and Idle are for the fields Harmed and HeldIdle of the saltenv.
	Harmed []string
	Idle   bool
}

// Decide promotes a group of saltenvs whole, rolls it out whole, or holds it whole.
func Decide(group []Case) []Verdict {
	// A push to any of them is a new try.
	stopped := !slices.ContainsFunc(group, func(c Case) bool { return !c.Rollout.HasStopped() || c.Rollout.Release != c.Env.Head })
	verdicts := make([]Verdict, len(group))
	for i := range group {
		verdicts[i] = group[i].verdict(stopped)
	}
	// Waiting for an operator is no fault, and must not hide one.
	isFault := func(v Verdict) bool { return v.Hold != nil && v.Hold.Reason != records.HeldForOperator }
	fault, manual := slices.IndexFunc(verdicts, isFault), slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Hold != nil })
	busy := slices.IndexFunc(group, func(c Case) bool { return c.Rollout.IsUnderWay() })
	staged := slices.ContainsFunc(group, func(c Case) bool { return c.Staged && c.HasMinions && c.Env.Served != "" })
	for i, c := range group {
		switch v := &verdicts[i]; {
		case c.Env.Served == "" || isFault(*v) || v.IsRollingOut:
		case fault >= 0:
			v.Hold = &records.Hold{Reason: records.HeldWithGroup, Detail: fmt.Sprintf("it promotes with %s, which is held: %s", group[fault].Env.Name, verdicts[fault].Hold.Detail)}
		case v.Hold != nil || c.Env.Head == "":
		case manual >= 0:
			v.Hold = &records.Hold{Reason: records.HeldForOperator, Detail: fmt.Sprintf("it promotes with %s, which waits to be promoted", group[manual].Env.Name)}
		case busy >= 0:
			v.Hold = &records.Hold{Reason: records.HeldInQueue, Detail: fmt.Sprintf("it waits for the rollout of an earlier push to %s", group[busy].Env.Name)}
		default:
			v.StartsRollout = staged
		}
	}
	return verdicts
}

func (c *Case) verdict(stopped bool) Verdict {
	switch {
	case c.Env.Served == "":
		return Verdict{}
	case c.Env.Head == "" && c.HasMinions:
		return Verdict{Hold: &records.Hold{Reason: records.HeldAsDeleted, Detail: "the branch is deleted, but minions are assigned to it"}}
	case stopped:
		return Verdict{Hold: stoppedHold(c.Rollout)}
	case c.Promote != config.Always:
		if v := c.fault(); v.Hold != nil {
			return v
		}
	}
	switch {
	case c.Freeze != nil:
		return Verdict{Hold: frozenHold(c.Freeze)}
	case c.Rollout.IsUnderWay() && c.Rollout.Release == c.Env.Head:
		return Verdict{IsRollingOut: true}
	case c.Promote == config.Manual && c.Env.Head != "" && c.Approved != c.Env.Head:
		return Verdict{Hold: &records.Hold{Reason: records.HeldForOperator, Detail: "it has no new errors, and waits to be promoted"}}
	}
	return Verdict{}
}

// The most that a hold quotes, and that it remembers. The report has the rest.
const maxQuotedErrors, maxQuotedMinions, maxHarmed = 10, 10, 100

func (c *Case) fault() Verdict {
	// A hold does not end because the minions that it protects are out of sight.
	v := Verdict{Idle: c.Env.HeldIdle}
	for _, minion := range c.Env.Harmed {
		if c.Env.Hold != nil && c.Worse != nil && (!c.Knows(minion) || (c.Env.HeldIdle && !c.Judges(minion))) {
			v.Hold, v.Harmed = c.Env.Hold, append(v.Harmed, minion)
		}
	}
	switch {
	case c.Worse == nil:
		return Verdict{}
	case len(c.Worse.Errors) > 0:
		errors, first := c.Worse.Errors, c.Worse.Errors[0]
		v.Hold = &records.Hold{Reason: records.HeldForErrors, Errors: slices.Clone(errors[:min(len(errors), maxQuotedErrors)])}
		v.Hold.Detail = fmt.Sprintf("%s, first in %s: %s", report.CountDiagnostics(errors, "new error"), report.FileAndLine(first.Place), first.Message)
		for i, d := range v.Hold.Errors {
			v.Harmed = append(v.Harmed, d.Minions[:min(len(d.Minions), maxHarmed)]...)
			v.Hold.Errors[i].Minions = slices.Clone(d.Minions[:min(len(d.Minions), maxQuotedMinions)])
		}
	case len(c.Worse.Emptied) > 0:
		emptied := c.Worse.Emptied
		v.Hold = &records.Hold{Reason: records.HeldAsEmptied, Detail: report.Count(len(emptied), "minion") + " would lose every state or all pillar: " + report.Some(emptied)}
		v.Harmed = append(v.Harmed, emptied...)
	}
	v.Harmed = slices.Clone(v.Harmed[:min(len(v.Harmed), maxHarmed)])
	slices.Sort(v.Harmed)
	v.Harmed, v.Idle = slices.Compact(v.Harmed), v.Harmed != nil && (v.Idle || !c.HasMinions)
	return v
}

func frozenHold(freeze *records.Freeze) *records.Hold {
	hold := &records.Hold{Reason: records.HeldFrozen, Detail: "it is frozen by " + freeze.By}
	switch {
	case freeze.Pinned && freeze.By == records.Automatic:
		hold.Detail = "it is pinned, since " + freeze.Why
	case freeze.Pinned:
		hold.Detail = "a rollback by " + freeze.By + " has pinned it"
	}
	return hold
}

// Groups gives each saltenv that shares a highstate with minions its whole group, sorted.
// An idle branch that reads base is in no group, so it never holds base.
func Groups(envs map[string]*records.Env, hasMinions func(string) bool) map[string][]string {
	groups := map[string][]string{}
	for name, e := range envs {
		if !hasMinions(name) {
			continue
		}
		members := []string{name}
		for _, read := range e.Reads {
			if envs[read] != nil {
				members = append(members, read)
			}
		}
		for _, member := range members {
			members = append(members, groups[member]...)
		}
		slices.Sort(members)
		members = slices.Compact(members)
		for _, member := range members {
			groups[member] = members
		}
	}
	return groups
}
