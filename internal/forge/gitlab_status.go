package forge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

// On GitLab a status is a job in a pipeline. One that names no pipeline may get a new one of its own,
// which a merge request then takes for its head pipeline: our success would stand in for CI that failed.

var gitLabStates = map[State]gitlab.BuildStateValue{Pending: "pending", Success: "success", Neutral: "success", Failure: "failed", Cancelled: "canceled"}

// pipelineWait is how long a commit is given to get its pipeline, in a project that runs CI.
const pipelineWait = 30 * time.Second

func (g *gitLab) SetStatus(ctx context.Context, s Status) error {
	for _, branch := range append([]string{s.Branch}, s.OtherBranches...) {
		pipelines, err := g.pipelinesFor(ctx, s, branch)
		for i := 0; err == nil && i < len(pipelines); i++ {
			err = g.addStatus(ctx, s, pipelines[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pipelinesFor lists the pipelines that a status belongs in. One without an ID is for GitLab to find or make.
func (g *gitLab) pipelinesFor(ctx context.Context, s Status, branch string) ([]*gitlab.PipelineInfo, error) {
	found, err := g.mergeRequestPipelines(ctx, s.Commit, branch)
	if err != nil || found != nil {
		return found, err
	}
	own, err := g.newestCI(ctx, &gitlab.ListProjectPipelinesOptions{SHA: &s.Commit, Ref: optional(branch)})
	if err != nil || own != nil {
		return []*gitlab.PipelineInfo{own}, err
	}
	switch other, err := g.newestCI(ctx, &gitlab.ListProjectPipelinesOptions{}); {
	case err != nil:
		return nil, err
	case other != nil && s.State == Pending:
		// It would stay pending for ever once the verdict has gone to CI's pipeline.
		return nil, nil
	case other != nil && g.isEarlyFor(s.Commit):
		return nil, ErrTooEarly
	}
	return []*gitlab.PipelineInfo{{SHA: s.Commit, Ref: branch}}, nil
}

func isCI(p *gitlab.PipelineInfo) bool { return p.Source != "external" }

// newestCI returns nil if statuses have made all of the latest pipelines.
func (g *gitLab) newestCI(ctx context.Context, filter *gitlab.ListProjectPipelinesOptions) (*gitlab.PipelineInfo, error) {
	filter.PerPage = 100
	listed, _, err := g.client.Pipelines.ListProjectPipelines(g.project, filter, gitlab.WithContext(ctx))
	// A project that has CI switched off does not list its pipelines.
	if r, ok := errors.AsType[*Refusal](err); ok && IsRefused(r) && r.Status == http.StatusForbidden {
		return nil, nil
	}
	if i := slices.IndexFunc(listed, isCI); i >= 0 {
		return listed[i], nil
	}
	return nil, err
}

// mergeRequestPipelines returns, for each open merge request from a branch, the newest pipeline that was run for that request at a commit.
func (g *gitLab) mergeRequestPipelines(ctx context.Context, commit, branch string) (found []*gitlab.PipelineInfo, _ error) {
	if branch == "" {
		return nil, nil
	}
	options := &gitlab.ListProjectMergeRequestsOptions{State: new("opened"), SourceBranch: &branch, ListOptions: gitlab.ListOptions{PerPage: 100}}
	requests, _, err := g.client.MergeRequests.ListProjectMergeRequests(g.project, options, gitlab.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	for _, m := range requests {
		if m.SHA != commit || m.SourceProjectID != m.TargetProjectID {
			continue
		}
		own, err := g.pipelineOfRequest(ctx, m.IID, commit)
		if err != nil {
			return nil, err
		} else if own != nil {
			found = append(found, own)
		}
	}
	return found, nil
}

func (g *gitLab) pipelineOfRequest(ctx context.Context, number int64, commit string) (*gitlab.PipelineInfo, error) {
	prefix := fmt.Sprintf("refs/merge-requests/%d/", number)
	detached, err := g.newestCI(ctx, &gitlab.ListProjectPipelinesOptions{SHA: &commit, Ref: new(prefix + "head")})
	if err != nil {
		return nil, err
	}
	merged, err := g.newestCI(ctx, &gitlab.ListProjectPipelinesOptions{Ref: new(prefix + "merge")})
	if err != nil || merged == nil || (detached != nil && detached.ID > merged.ID) {
		return detached, err
	}
	// A pipeline for merged results runs on a merge commit, which may be that of an earlier push.
	merge, _, err := g.client.Commits.GetCommit(g.project, merged.SHA, nil, gitlab.WithContext(ctx))
	if err != nil || !slices.Contains(merge.ParentIDs, commit) {
		return detached, err
	}
	return merged, nil
}

func (g *gitLab) isEarlyFor(commit string) bool {
	maps.DeleteFunc(g.awaited, func(_ string, since time.Time) bool { return time.Since(since) > time.Hour })
	if g.awaited[commit].IsZero() {
		g.awaited[commit] = time.Now()
	}
	return time.Since(g.awaited[commit]) < pipelineWait
}

func (g *gitLab) addStatus(ctx context.Context, s Status, to *gitlab.PipelineInfo) error {
	// A longer one would have the whole status refused.
	fitting := func(text string) *string {
		if len(text) > 255 {
			return nil
		}
		return optional(text)
	}
	options := &gitlab.SetCommitStatusOptions{State: gitLabStates[s.State], Name: &s.Context, Description: new(plain(s.Description)), TargetURL: fitting(s.Link), Ref: fitting(to.Ref)}
	if to.ID != 0 {
		options.PipelineID = &to.ID
	}
	_, _, err := g.client.Commits.SetCommitStatus(g.project, to.SHA, options, gitlab.WithContext(ctx))
	// Statuses are a state machine, which refuses pending after pending. A fork's commit is on no branch here, and can have none.
	if r, ok := errors.AsType[*Refusal](err); ok && (strings.Contains(r.Body, "Cannot transition status") || (to.Ref == "" && strings.Contains(r.Body, "References for commit"))) {
		return nil
	}
	return err
}
