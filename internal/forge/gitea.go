package forge

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"code.gitea.io/sdk/gitea"

	"github.com/saltern/saltern/internal/config"
)

// giteaForge also serves for Forgejo.
type giteaForge struct {
	client      *gitea.Client
	owner, name string
}

func newGitea(c config.Forge, client *http.Client) (_ Forge, err error) {
	g := &giteaForge{}
	g.owner, g.name, _ = strings.Cut(c.Repository, "/")
	// Without a version, the client does not ask the server for one.
	g.client, err = gitea.NewClient(c.URL, gitea.SetToken(c.Token), gitea.SetHTTPClient(client), gitea.SetGiteaVersion(""))
	return g, err
}

func withNextOnGitea[T any](items []T, response *gitea.Response, err error) ([]T, int, error) {
	if err != nil {
		return nil, 0, err
	}
	return items, response.NextPage, nil
}

func (g *giteaForge) Pulls(ctx context.Context) (pulls []Pull, err error) {
	g.client.SetContext(ctx)
	listed, err := allPages(func(page int) ([]*gitea.PullRequest, int, error) {
		return withNextOnGitea(g.client.ListRepoPullRequests(g.owner, g.name, gitea.ListPullRequestsOptions{State: gitea.StateOpen, ListOptions: gitea.ListOptions{Page: page, PageSize: 50}}))
	})
	for _, p := range listed {
		if p.Head == nil || p.Base == nil {
			continue
		}
		// A pull request without a branch was pushed through AGit, which needs no right to write.
		pulls = append(pulls, Pull{
			Number: p.Index, Title: p.Title, URL: p.HTMLURL, Head: p.Head.Sha, Ref: fmt.Sprintf("refs/pull/%d/head", p.Index),
			Source: p.Head.Ref, Target: p.Base.Ref, Fork: p.Head.RepoID != p.Base.RepoID || strings.HasPrefix(p.Head.Ref, "refs/"),
		})
	}
	return pulls, err
}

func (g *giteaForge) SetStatus(ctx context.Context, s Status) error {
	g.client.SetContext(ctx)
	_, _, err := g.client.CreateStatus(g.owner, g.name, s.Commit, gitea.CreateStatusOption{
		State: gitea.StatusState(commonStates[s.State]), Context: s.Context, Description: plain(s.Description), TargetURL: s.Link,
	})
	return err
}

func (g *giteaForge) AddCheck(context.Context, Check) error { return nil }

func (g *giteaForge) Comments(ctx context.Context, pull int64) (comments []Comment, err error) {
	g.client.SetContext(ctx)
	listed, err := allPages(func(page int) ([]*gitea.Comment, int, error) {
		return withNextOnGitea(g.client.ListIssueComments(g.owner, g.name, pull, gitea.ListIssueCommentOptions{ListOptions: gitea.ListOptions{Page: page, PageSize: 50}}))
	})
	for _, c := range listed {
		comments = append(comments, Comment{c.ID, c.Body})
	}
	return comments, err
}

func (g *giteaForge) PutComment(ctx context.Context, pull int64, c Comment) (_ int64, err error) {
	var put *gitea.Comment
	if g.client.SetContext(ctx); c.ID == 0 {
		put, _, err = g.client.CreateIssueComment(g.owner, g.name, pull, gitea.CreateIssueCommentOption{Body: c.Body})
	} else {
		put, _, err = g.client.EditIssueComment(g.owner, g.name, c.ID, gitea.EditIssueCommentOption{Body: c.Body})
	}
	if err != nil {
		return 0, err
	}
	return put.ID, nil
}
