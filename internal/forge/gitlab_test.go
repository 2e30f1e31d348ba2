package forge

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/testsite"
)

// project is a GitLab project in memory. Its merge request 7 is from the branch fix, at the commit head.
type project struct {
	// pipelines is newest first, and joined lists the pipeline that each status went to.
	pipelines []gitlab.PipelineInfo
	joined    []int64
}

func (p *project) matching(sha, ref string, id int64) []gitlab.PipelineInfo {
	return slices.DeleteFunc(append([]gitlab.PipelineInfo{}, p.pipelines...), func(own gitlab.PipelineInfo) bool {
		return (sha != "" && own.SHA != sha) || (ref != "" && own.Ref != ref) || (id != 0 && own.ID != id)
	})
}

// ownPipeline is the id of one that a status makes.
const ownPipeline = 99

func (p *project) RoundTrip(r *http.Request) (*http.Response, error) {
	router, w := http.NewServeMux(), httptest.NewRecorder()
	handle := func(method, path string, answer func(*http.Request) any) {
		router.HandleFunc(method+" /api/v4/projects/ops%2Fsite/"+path, func(w http.ResponseWriter, r *http.Request) { _ = json.NewEncoder(w).Encode(answer(r)) })
	}
	handle("GET", "pipelines", func(r *http.Request) any { return p.matching(r.FormValue("sha"), r.FormValue("ref"), 0) })
	handle("GET", "merge_requests", func(r *http.Request) any {
		return map[string][]gitlab.BasicMergeRequest{"fix": {{IID: 7, SHA: "head"}}}[r.FormValue("source_branch")]
	})
	handle("GET", "repository/commits/{sha}", func(r *http.Request) any {
		return gitlab.Commit{ParentIDs: []string{"tip", map[string]string{"merge": "head", "stale": "earlier"}[r.PathValue("sha")]}}
	})
	handle("POST", "statuses/{sha}", func(r *http.Request) any {
		var body struct {
			Ref string `json:"ref"`
			ID  int64  `json:"pipeline_id"`
		}
		_ = json.NewDecoder(r.Body).Decode(&body)
		p.joined = append(p.joined, append(p.matching(r.PathValue("sha"), body.Ref, body.ID), gitlab.PipelineInfo{ID: ownPipeline})[0].ID)
		return struct{}{}
	})
	router.ServeHTTP(w, r)
	return w.Result(), nil
}

func (p *project) client(t *testing.T) Forge {
	f, err := newGitLab(config.Forge{URL: "https://gitlab.example.com", Repository: "ops/site", Token: "t"}, &http.Client{Transport: refusals{p}})
	testsite.Must(t, err)
	return f
}

var (
	ofBranch  = gitlab.PipelineInfo{ID: 1, SHA: "head", Ref: "fix", Source: "push"}
	ofOther   = gitlab.PipelineInfo{ID: 2, SHA: "head", Ref: "other", Source: "push"}
	stale     = gitlab.PipelineInfo{ID: 3, SHA: "stale", Ref: "refs/merge-requests/7/merge", Source: "merge_request_event"}
	detached  = gitlab.PipelineInfo{ID: 4, SHA: "head", Ref: "refs/merge-requests/7/head", Source: "merge_request_event"}
	merged    = gitlab.PipelineInfo{ID: 5, SHA: "merge", Ref: "refs/merge-requests/7/merge", Source: "merge_request_event"}
	external  = gitlab.PipelineInfo{ID: 6, SHA: "head", Ref: "fix", Source: "external"}
	onTheHead = Status{Commit: "head", Context: "saltern/pull-request", State: Success, Branch: "fix"}
)

func TestAGitLabStatusJoinsThePipelineOfCI(t *testing.T) {
	for want, pipelines := range map[int64][][]gitlab.PipelineInfo{
		ownPipeline: {nil},
		external.ID: {{external}},
		ofBranch.ID: {{ofOther, ofBranch}, {external, ofBranch}, {stale, ofBranch}},
		detached.ID: {{detached}, {external, detached, stale, ofBranch}},
		merged.ID:   {{merged}, {merged, detached, ofBranch}},
	} {
		for _, listed := range pipelines {
			p := &project{pipelines: listed}
			if testsite.Must(t, p.client(t).SetStatus(t.Context(), onTheHead)); !slices.Equal(p.joined, []int64{want}) {
				t.Errorf("of %v it joins %v, want %d", listed, p.joined, want)
			}
		}
	}
	p, shared := &project{pipelines: []gitlab.PipelineInfo{detached, ofOther}}, onTheHead
	shared.OtherBranches = []string{"other"}
	if testsite.Must(t, p.client(t).SetStatus(t.Context(), shared)); fmt.Sprint(p.joined) != "[4 2]" {
		t.Errorf("for two branches it joins %v", p.joined)
	}
}

func TestAGitLabStatusWaitsForAPipelineThatMayStillCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, pending := &project{pipelines: []gitlab.PipelineInfo{stale}}, onTheHead
		pending.State = Pending
		f := p.client(t)
		testsite.Must(t, f.SetStatus(t.Context(), pending))
		if err := f.SetStatus(t.Context(), onTheHead); !errors.Is(err, ErrTooEarly) || p.joined != nil {
			t.Fatalf("it gives %v and joins %v", err, p.joined)
		}
		time.Sleep(pipelineWait)
		if testsite.Must(t, f.SetStatus(t.Context(), onTheHead)); !slices.Equal(p.joined, []int64{ownPipeline}) {
			t.Errorf("in the end it joins %v", p.joined)
		}
	})
}
