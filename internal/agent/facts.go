package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
)

// answer has Salt make the calls, all in one step. A call that fails would have failed Salt's own render.
func (r *run) answer(calls []plan.Call) ([]plan.Call, error) {
	var answers []struct {
		Value json.RawMessage
		Error string
	}
	if err := r.salt.do("answer", object{"calls": calls}, &answers); err != nil {
		return nil, err
	}
	if len(answers) != len(calls) {
		return nil, fmt.Errorf("%d calls got %d answers from Salt", len(calls), len(answers))
	}
	answered := slices.Clone(calls)
	for i, call := range calls {
		if answered[i].Value = answers[i].Value; answers[i].Error == "" {
			continue
		}
		if r.mineOutage != nil {
			return nil, r.mineOutage
		}
		r.summary.Reason = fmt.Sprintf("the call of %.100s failed", call.Function)
		return nil, failure(fmt.Sprintf("%s failed: %s; nothing was changed", describe(call), answers[i].Error))
	}
	return answered, nil
}

func describe(call plan.Call) string {
	var args []string
	if call.Function == "saltern.render" && json.Unmarshal(call.Args, &args) == nil && len(args) > 0 {
		return "the render of " + args[0]
	}
	if parts := strings.Split(call.Site, ":"); len(parts) > 2 {
		return fmt.Sprintf("the call of %s for %s", call.Function, parts[1])
	}
	return "the call of " + call.Function
}

// keepFacts leaves the answers with the server, which validates later pushes with them.
func (r *run) keepFacts(facts []plan.Call) {
	if r.isPartial() || *r.Test || (len(facts) == 0 && !r.record.HasFacts) {
		return
	}
	var plain []plan.Call
	seen := map[string]bool{}
	for _, fact := range facts {
		if key := fact.Function + string(fact.Args) + string(fact.Kwargs); !seen[key] {
			seen[key], fact.Site = true, ""
			plain = append(plain, fact)
		}
	}
	text, _ := json.Marshal(plain) // they have been decoded
	if _, err := r.patch(api.MinionPatch{Facts: text}); err != nil {
		r.Warn("the facts were not stored: " + err.Error())
	}
}

func (r *run) queryMine(q api.MineQuery) (api.MineData, error) {
	if r.offline {
		return nil, errors.New("the server is down")
	}
	data, err := patiently(r.ctx, func() (api.MineData, error) { return r.client.Mine(r.ctx, r.minion, q) })
	if api.IsOutage(err) {
		r.mineOutage = err
	}
	return data, err
}

// sendMine sends the minion's own mine data, if it has any that is new.
func (r *run) sendMine() {
	if r.isPartial() {
		return
	}
	var data json.RawMessage
	err := r.salt.do("mine", nil, &data)
	if err == nil && isObject(data) && string(data) != r.sentMine {
		r.sentMine = string(data)
		_, err = r.patch(api.MinionPatch{Mine: data})
	}
	if err != nil {
		r.Warn("the mine was not updated: " + err.Error())
	}
}
