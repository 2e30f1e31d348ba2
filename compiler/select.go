package compiler

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Target picks minions, as on Salt's command line.
type Target struct {
	// Matcher is one of Salt's, such as glob, grain or compound.
	Matcher, Expression string
	// ExactPillar allows no pattern against pillar, with which a minion could spell out another's secret.
	ExactPillar bool
}

// Select lists the minions that a target matches, in the order given. It compiles no states, and pillar only if the target reads it.
// A target that is not valid gives a *QuestionError.
func (c *Compiler) Select(ctx context.Context, release *Release, minions []Minion, options Options, target Target) (ids []string, err error) {
	defer catchFault(&err)
	ids, _, err = c.choose(ctx, release, minions, options, func(b *Build) (ch chooser, err error) {
		const invalid = "the target is not valid: "
		if !slices.Contains(match.Matchers, target.Matcher) {
			return ch, &QuestionError{fmt.Sprintf("%sthere is no matcher %.40q", invalid, target.Matcher), "use one of " + strings.Join(match.Matchers, ", ")}
		}
		if problem, hint := match.Lint(target.Matcher, target.Expression, b.settings.Nodegroups); problem != "" {
			return ch, &QuestionError{invalid + problem, hint}
		}
		if raised := value.Catch(func() {
			ch.readsGrains, ch.readsPillar = match.Reads(target.Matcher, target.Expression, b.settings.Nodegroups)
		}); raised != nil {
			return ch, &QuestionError{Problem: invalid + raised.Message}
		}
		ch.fits = func(m *match.Minion) bool {
			m.ExactPillar = target.ExactPillar
			return m.Match(target.Matcher, target.Expression, ":")
		}
		return ch, nil
	})
	return ids, err
}

// chooser is a test of a minion that needs no states.
type chooser struct {
	readsGrains, readsPillar bool
	fits                     func(*match.Minion) bool
}

// choose lists the minions that fit, and those of the others whose pillar could not be compiled.
func (c *Compiler) choose(ctx context.Context, release *Release, minions []Minion, options Options, prepare func(*Build) (chooser, error)) (chosen, unsure []string, err error) {
	b, err := newBuild(release, options)
	if err != nil {
		return nil, nil, err
	}
	ch, err := prepare(b)
	if err != nil {
		return nil, nil, err
	}
	verdicts := make([]struct{ fits, unsure bool }, len(minions))
	err = b.inParallel(ctx, c.currentCache(), len(minions), func(w *worker, i int) error {
		m := minions[i]
		if m.Facts = ""; !ch.readsGrains && !ch.readsPillar {
			m = Minion{ID: m.ID}
		}
		r, err := readRecord(m, &b.options)
		if err != nil {
			return err
		}
		w.hideInputs(r)
		w.startMinion(m.ID, r, nil)
		w.guard(func() {
			minion := w.subject(r)
			if ch.readsPillar {
				minion.Pillar = w.hidePillar(w.pillar(minion, r))
			}
			verdicts[i].fits = ch.fits(&minion)
		})
		verdicts[i].unsure = w.waits || w.job.Findings.Failed()
		return nil
	})
	for i, m := range minions {
		if verdicts[i].fits {
			chosen = append(chosen, m.ID)
		} else if verdicts[i].unsure {
			unsure = append(unsure, m.ID)
		}
	}
	return chosen, unsure, err
}

// subject is the minion as targets see it, before it has pillar.
func (w *worker) subject(r *record) match.Minion {
	return match.Minion{
		ID: w.job.Door().ID, Grains: r.grains, Pillar: value.NewDict(0), Nodegroups: w.build.settings.Nodegroups, MatchKeys: w.session.Patched(),
	}
}
