package httpapi

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/httpapi/api"
)

func TestTheStatusDescribesWhatIsServed(t *testing.T) {
	h := serve(t, smallSite, "promote: always")
	h.Push(files{"states/web.sls": "{{ absent }}"})
	h.sync()
	h.Push(smallSite)
	h.sync()
	h.act((*api.Client).Rollback, api.Action{}, http.StatusOK)
	eventually(t, "the release was built", func() bool { return h.env("base").Plans != nil })
	if got := *h.env("base").Plans; got != (api.Plans{OK: 1, Failed: 1}) {
		t.Errorf("after the rollback, the plans are %+v", got)
	}
	h.PushBranch("gone", files{"states/top.sls": "gone:\n  '*': [own]\n", "states/own.sls": "include: [base: motd]\n"})
	h.sync()
	h.assign("db1", "gone")
	h.sync()
	h.DeleteBranch("gone")
	h.sync()
	h.act((*api.Client).Promote, api.Action{Saltenv: "gone", Force: true}, http.StatusOK)
	status, err := h.Status(t.Context())
	if must(t, err); !maps.Equal(status.Stranded, map[string]int{"gone": 1}) {
		t.Errorf("the stranded minions are %v", status.Stranded)
	}
	if group := h.env("base").Group; len(group) > 0 {
		t.Errorf("base still promotes with %q", group)
	}
}

func TestAHeadThatEmptiesMinionsFailsItsReportAsItsDiff(t *testing.T) {
	h := serve(t, smallSite, "")
	h.PushBranch("empty", files{"states/top.sls": "base: {}\n"})
	h.Push(files{"states/top.sls": "base: {}\n"})
	h.sync()
	for _, saltenv := range []string{"empty", "base"} {
		report, err := h.Report(t.Context(), saltenv)
		if must(t, err); report.Verdict != diag.Failed || !slices.Equal(report.Emptied, []string{"db1", "web1"}) {
			t.Errorf("the report on %s is %+v", saltenv, report)
		}
	}
}
