package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// Saltenv is the settings of one saltenv.
type Saltenv struct {
	// Promote is "" to follow the general setting.
	Promote Promotion
	// Rollout is nil if a release is served to all at once.
	Rollout *Rollout
}

// Rollout says how a release reaches a saltenv's minions.
type Rollout struct {
	Stages []Stage
	// RollsBack says that a new failure takes the release away again, and does not only halt it.
	RollsBack bool
}

// Stage picks minions in one of four ways. Count and Percent include those of the stages before.
type Stage struct {
	Target                   string
	Canaries, Count, Percent int

	Soak, Deadline time.Duration
	Approval       bool
	// Silent is how many of its minions may fail to report by the deadline.
	Silent Share
}

// Share is a number, or a percentage.
type Share struct {
	Number    int
	IsPercent bool
}

// Of rounds down.
func (s Share) Of(total int) int {
	if s.IsPercent {
		return total * s.Number / 100
	}
	return s.Number
}

// PromoteOf says when a saltenv's new release is served.
func (o *Own) PromoteOf(saltenv string) Promotion {
	return cmp.Or(o.Saltenvs[saltenv].Promote, o.Promote)
}

func (r *reader) promotion(node *yaml.Node) Promotion {
	return Promotion(r.choice(node, string(NoNewErrors), string(Always), string(Manual)))
}

func (r *reader) saltenvs(node *yaml.Node) map[string]Saltenv {
	all, byName := map[string]Saltenv{}, r.mapping(node, "saltenvs")
	for i, name := range byName.keys {
		m := r.mapping(byName.values[i], "each of saltenvs")
		r.only(m, "for a saltenv", []string{"promote", "rollout"})
		// A pattern would match nothing, and leave those saltenvs without the protection that was meant.
		if strings.ContainsAny(name.Value, "*?[") {
			r.fail(name, "each of saltenvs must be a saltenv's name, not a pattern")
		}
		own := Saltenv{Rollout: r.rollout(m.get("rollout"))}
		if !isAbsent(m.get("promote")) {
			own.Promote = r.promotion(m.get("promote"))
		}
		all[name.Value] = own
	}
	return all
}

const maxStages = 20

func (r *reader) rollout(node *yaml.Node) *Rollout {
	if isAbsent(node) {
		return nil
	}
	m := r.mapping(node, "rollout")
	r.only(m, "under rollout", []string{"stages", "on_failure", "soak", "deadline", "silent"})
	usual := r.patience(m, Stage{Deadline: 30 * time.Minute})
	rollout := &Rollout{RollsBack: r.choice(m.get("on_failure"), "halt", "rollback") == "rollback"}
	for _, item := range r.list(m.get("stages")) {
		rollout.Stages = append(rollout.Stages, r.stage(item, usual))
	}
	if len(rollout.Stages) == 0 || len(rollout.Stages) > maxStages {
		r.fail(node, "a rollout needs from 1 to %d stages, such as `- canaries: 2`", maxStages)
	}
	return rollout
}

var stageKinds = []string{"canaries", "target", "count", "percent"}

func (r *reader) stage(node *yaml.Node, usual Stage) Stage {
	m := r.mapping(node, "each stage")
	r.only(m, "for a stage", slices.Concat(stageKinds, []string{"soak", "deadline", "silent", "approval"}))
	s := r.patience(m, usual)
	s.Target, s.Approval = r.text(m.get("target")), r.flag(m.get("approval"), false)
	s.Canaries, s.Count, s.Percent = r.number(m.get("canaries"), 0, 1), r.number(m.get("count"), 0, 1), r.share(m.get("percent"), Share{}).Number
	if m.get("percent") != nil && (s.Percent < 1 || s.Percent > 100) {
		r.must(m.get("percent"), "a whole number from 1 to 100")
	}
	if len(slices.DeleteFunc([]int{len(s.Target), s.Canaries, s.Count, s.Percent}, func(n int) bool { return n == 0 })) != 1 {
		r.fail(node, "a stage needs exactly one of %s", strings.Join(stageKinds, ", "))
	}
	return s
}

// patience reads the settings that a stage takes over from its rollout.
func (r *reader) patience(m mapping, usual Stage) Stage {
	s := Stage{Deadline: r.duration(m.get("deadline"), usual.Deadline), Silent: r.share(m.get("silent"), usual.Silent)}
	if soak := m.get("soak"); !slices.Contains([]string{"0", "0s", "0m"}, r.text(soak)) {
		s.Soak = r.duration(soak, usual.Soak)
	}
	return s
}

func (r *reader) share(node *yaml.Node, usual Share) Share {
	if isAbsent(node) {
		return usual
	}
	text, isPercent := strings.CutSuffix(r.text(node), "%")
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 0 || (isPercent && n > 100) {
		r.must(node, "a whole number, or a percentage such as 10%")
	}
	return Share{n, isPercent}
}
