package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
)

// Assign gives a saltenv to all the minions that a compound target matches, in one change.
func (p *Pipeline) Assign(ctx context.Context, by string, a api.Assignment) ([]api.Minion, error) {
	if a.Target == "" || a.Saltenv == "" {
		return nil, refusal.Invalid.Errorf("an assignment needs a target and a saltenv")
	}
	reach, err := p.Judge.Who(ctx, "", compiler.Question{Kind: "target", Subject: a.Target})
	if err != nil {
		return nil, err
	}
	edit := p.inventory.Edit()
	defer edit.End()
	var changed []records.Minion
	for _, id := range reach.Minions {
		if m, absent := p.inventory.Get(id); absent == nil {
			record := m.Minion
			if _, err := p.apply(&record, api.MinionPatch{Saltenv: &a.Saltenv}, false); err != nil {
				return nil, err
			}
			changed = append(changed, record)
		}
	}
	if changed == nil {
		return nil, refusal.NotFound.Errorf("the target %.100q matches no minion", a.Target)
	}
	event := records.Event{By: by, Action: "assign minions", Subject: a.Saltenv, Detail: fmt.Sprintf("%.200s: %s", a.Target, report.Some(reach.Minions))}
	_, err = edit.Save(changed, nil, event)
	return convert(changed, func(record records.Minion) api.Minion {
		m, absent := p.inventory.Get(record.ID)
		err = errors.Join(err, absent)
		return p.shown(m)
	}), err
}
