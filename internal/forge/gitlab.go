package forge

import (
	"context"
	"fmt"
	"net/http"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/saltern/saltern/internal/config"
)

type gitLab struct {
	client  *gitlab.Client
	project string
	// awaited holds since when each commit has been waiting for its pipeline.
	awaited map[string]time.Time
}

func newGitLab(c config.Forge, client *http.Client) (Forge, error) {
	api, err := gitlab.NewClient(c.Token, gitlab.WithBaseURL(c.URL), gitlab.WithHTTPClient(client), gitlab.WithoutRetries())
	return &gitLab{api, c.Repository, map[string]time.Time{}}, err
}

func withNextOnGitLab[T any](items []T, response *gitlab.Response, err error) ([]T, int, error) {
	if err != nil {
		return nil, 0, err
	}
	return items, int(response.NextPage), nil
}

func (g *gitLab) Pulls(ctx context.Context) (pulls []Pull, err error) {
	listed, err := allPages(func(page int) ([]*gitlab.BasicMergeRequest, int, error) {
		options := &gitlab.ListProjectMergeRequestsOptions{State: new("opened"), ListOptions: gitlab.ListOptions{Page: int64(page), PerPage: 100}}
		return withNextOnGitLab(g.client.MergeRequests.ListProjectMergeRequests(g.project, options, gitlab.WithContext(ctx)))
	})
	for _, m := range listed {
		pulls = append(pulls, Pull{
			Number: m.IID, Title: m.Title, URL: m.WebURL, Head: m.SHA, Ref: fmt.Sprintf("refs/merge-requests/%d/head", m.IID),
			Source: m.SourceBranch, Target: m.TargetBranch, Fork: m.SourceProjectID != m.TargetProjectID,
		})
	}
	return pulls, err
}

func (g *gitLab) AddCheck(context.Context, Check) error { return nil }

func (g *gitLab) Comments(ctx context.Context, pull int64) (comments []Comment, err error) {
	listed, err := allPages(func(page int) ([]*gitlab.Note, int, error) {
		options := &gitlab.ListMergeRequestNotesOptions{Sort: new("asc"), ListOptions: gitlab.ListOptions{Page: int64(page), PerPage: 100}}
		return withNextOnGitLab(g.client.Notes.ListMergeRequestNotes(g.project, pull, options, gitlab.WithContext(ctx)))
	})
	for _, note := range listed {
		comments = append(comments, Comment{note.ID, note.Body})
	}
	return comments, err
}

func (g *gitLab) PutComment(ctx context.Context, pull int64, c Comment) (_ int64, err error) {
	var note *gitlab.Note
	if c.ID == 0 {
		note, _, err = g.client.Notes.CreateMergeRequestNote(g.project, pull, &gitlab.CreateMergeRequestNoteOptions{Body: &c.Body}, gitlab.WithContext(ctx))
	} else {
		note, _, err = g.client.Notes.UpdateMergeRequestNote(g.project, pull, c.ID, &gitlab.UpdateMergeRequestNoteOptions{Body: &c.Body}, gitlab.WithContext(ctx))
	}
	if err != nil {
		return 0, err
	}
	return note.ID, nil
}
