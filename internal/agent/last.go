package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
)

// lastPlan is the last highstate that was applied, with all that it needs.
type lastPlan struct {
	Saved          time.Time                `json:"saved"`
	Saltenv        string                   `json:"saltenv"`
	Loaded         []string                 `json:"loaded"`
	Manifests      map[string]*api.Manifest `json:"manifests"`
	OperatorGrains json.RawMessage          `json:"operator_grains,omitempty"`
	Plan           plan.Plan                `json:"plan"`
}

const lastPlanFile = "last-plan.json"

func (r *run) saveLast(p *api.ServedPlan, loaded []string) error {
	return r.save(lastPlanFile, lastPlan{time.Now().UTC(), r.manifest.Saltenv, loaded, r.shelf.manifests, r.record.OperatorGrains, p.Plan})
}

func (r *run) loadLast() (last lastPlan, err error) {
	if err := r.load(lastPlanFile, &last); err != nil {
		return lastPlan{}, err
	}
	if last.Plan.Status != plan.OK || slices.ContainsFunc(append(last.Loaded, last.Saltenv), func(name string) bool { return last.Manifests[name] == nil }) {
		return lastPlan{}, errors.New(lastPlanFile + " is damaged")
	}
	return last, nil
}

// applyLast applies the last highstate, if the node still gives the answers that it rests on.
func (r *run) applyLast(outage error) error {
	last, err := r.loadLast()
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; there is no last plan to reuse, and nothing was changed", outage)
	}
	r.offline, r.manifest, r.shelf.manifests = true, last.Manifests[last.Saltenv], map[string]*api.Manifest{}
	if err == nil {
		err = r.claim()
	}
	if err == nil && r.isPartial() {
		err = outage
	}
	for _, m := range last.Manifests {
		if err == nil {
			err = r.shelf.add(r.ctx, m, func(context.Context, string) (io.ReadCloser, error) {
				return nil, errors.New("the kept copy is damaged")
			})
		}
	}
	if err != nil {
		return err
	}
	grains, err := r.loadModules(last.Loaded)
	if err == nil {
		err = errors.Join(r.checkEnabled(grains), r.prepare(last.Plan.Pillar, last.OperatorGrains))
	}
	if err == nil {
		err = r.checkFacts(last.Plan.Facts)
	}
	if err != nil {
		return err
	}
	r.Warn(fmt.Sprintf("reusing the plan of %s, from the release %s", last.Saved.Local().Format(time.DateTime), r.manifest.Release))
	return r.apply(&api.ServedPlan{Plan: last.Plan})
}

func (r *run) checkFacts(facts []plan.Call) error {
	// The mine cannot be asked, and its last answers are the best there are.
	facts = slices.DeleteFunc(facts, func(fact plan.Call) bool { return fact.Function == "mine.get" })
	if len(facts) == 0 {
		return nil
	}
	now, err := r.answer(facts)
	for i := range now {
		if !sameJSON(now[i].Value, facts[i].Value) {
			return fmt.Errorf("the last plan cannot be reused, since %s now gives another answer; nothing was changed", describe(facts[i]))
		}
	}
	return err
}

func sameJSON(a, b json.RawMessage) bool {
	canonical := func(text json.RawMessage) []byte {
		var v any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&v) // it has been decoded before
		text, _ = json.Marshal(v)
		return text
	}
	return bytes.Equal(canonical(a), canonical(b))
}
