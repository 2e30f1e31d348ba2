package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
)

// checkEnabled follows state.disable, for the highstate and for SLS names. Salt itself follows it for state functions.
func (r *run) checkEnabled(grains json.RawMessage) error {
	var own struct {
		Disabled []string `json:"state_runs_disabled"`
	}
	_ = json.Unmarshal(grains, &own) // as in Salt, anything but a list disables nothing
	names := r.SLS
	if len(names) == 0 {
		names = []string{"highstate"}
	}
	for _, entry := range own.Disabled {
		folder, _, _ := strings.Cut(entry, ".")
		if slices.ContainsFunc(names, func(name string) bool {
			return name == entry || (strings.Contains(entry, ".*") && strings.HasPrefix(name, folder+"."))
		}) {
			r.summary.Reason = "it is disabled by state.disable"
			return fmt.Errorf("%q is disabled; to enable it, run salt-call state.enable %s", entry, entry)
		}
	}
	return nil
}

func (r *run) apply(p *api.ServedPlan) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	var done struct {
		Results   json.RawMessage
		Errors    []string
		Text      string
		Succeeded bool
	}
	// From here on, something may have been changed.
	r.summary.Outcome = api.RunFailed
	err := r.salt.do("apply", object{"states": p.States, "colour": r.Style.Colour}, &done)
	var results map[string]result
	if err == nil && done.Errors != nil {
		r.summary.Reason = "Salt cannot order the states"
		return failure(r.summary.Reason + ": " + strings.Join(done.Errors, "; "))
	}
	if err == nil {
		err = json.Unmarshal(done.Results, &results)
	}
	if err != nil {
		return err
	}
	if r.JSON {
		_ = report.WriteJSON(r.Out, object{"local": done.Results}) // the outcome does not depend on who listens
	} else {
		_, _ = io.WriteString(r.Out, strings.TrimRight(done.Text, "\n")+"\n")
	}
	r.tally(results)
	missing := slices.DeleteFunc(slices.Clone(p.RunOrder), func(tag string) bool { _, ok := results[tag]; return ok })
	switch {
	case !done.Succeeded && len(results) > 0 && len(missing) > 0:
		return failure(fmt.Sprintf("%s failed, and %d did not run", report.Count(r.summary.Failed, "state"), len(missing)))
	case !done.Succeeded && len(results) > 0:
		return failure(report.Count(r.summary.Failed, "state") + " failed")
	case len(missing) > 0:
		r.summary.Reason = "Salt gave no result for " + report.Count(len(missing), "planned state")
		return failure(r.summary.Reason + ": " + report.Some(missing))
	}
	r.summary.Outcome = api.RunSucceeded
	return nil
}
