package forge

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"
	"golang.org/x/time/rate"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/config"
)

type gitHub struct {
	config      config.Forge
	owner, name string
	apiURL      string
	http        *http.Client
	appKey      *rsa.PrivateKey
	// An App's client has a token that lasts until expires.
	client  *github.Client
	expires time.Time
}

func newGitHub(c config.Forge, client *http.Client) (_ Forge, err error) {
	g := &gitHub{config: c, http: client}
	var inCloud bool
	// Enterprise Server has no rate limits unless its administrator sets some.
	if g.apiURL, inCloud = gitHubAPI(c.URL); inCloud {
		client.Transport = paced{client.Transport, rate.NewLimiter(writesPerSecond, writeBurst)}
	}
	if g.owner, g.name, _ = strings.Cut(c.Repository, "/"); c.AppKey == "" {
		g.client, err = g.with(c.Token)
	} else if g.appKey, err = readAppKey(c.AppKey); err != nil {
		err = fmt.Errorf("cannot use the app_key %s: %w", c.AppKey, err)
	}
	return g, err
}

// gitHubAPI returns the address of the API that goes with a front page, and whether GitHub itself runs it.
func gitHubAPI(front string) (_ string, inCloud bool) {
	host := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(front), "https://"), "api.")
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return "https://api." + host, true
	}
	return front, false
}

// These keep any minute within the 80 writes that GitHub allows.
const writesPerSecond, writeBurst = 1, 15

// paced spaces out the requests that write.
type paced struct {
	http.RoundTripper
	writes *rate.Limiter
}

func (t paced) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		if err := t.writes.Wait(request.Context()); err != nil {
			return nil, err
		}
	}
	return t.RoundTripper.RoundTrip(request)
}

// QueuedPull reads the name of a branch that GitHub's merge queue has made, to test a pull request on top of those ahead of it.
func QueuedPull(branch string) (number int64, target string, ok bool) {
	parts := queueBranch.FindStringSubmatch(branch)
	if parts == nil {
		return 0, "", false
	}
	number, err := strconv.ParseInt(parts[2], 10, 64)
	return number, parts[1], err == nil
}

var queueBranch = regexp.MustCompile(`^gh-readonly-queue/(.+)/pr-([1-9]\d*)-[0-9a-f]+$`)

func readAppKey(path string) (*rsa.PrivateKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, errors.New("it is not PEM")
	}
	if key, _ := x509.ParsePKCS8PrivateKey(block.Bytes); key != nil {
		if key, ok := key.(*rsa.PrivateKey); ok {
			return key, nil
		}
	}
	return x509.ParsePKCS1PrivateKey(block.Bytes)
}

func (g *gitHub) with(token string) (*github.Client, error) {
	return github.NewClient(github.WithHTTPClient(g.http), github.WithAuthToken(token), github.WithDisableRateLimitCheck(), github.WithEnterpriseURLs(g.apiURL, g.apiURL))
}

// api returns a client, and renews an App's token in good time.
func (g *gitHub) api(ctx context.Context) (*github.Client, error) {
	if g.appKey == nil || time.Until(g.expires) > 5*time.Minute {
		return g.client, nil
	}
	encode, now := base64.RawURLEncoding.EncodeToString, time.Now().Unix()
	claim := encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode(fmt.Appendf(nil, `{"iat":%d,"exp":%d,"iss":"%d"}`, now-60, now+480, g.config.AppID))
	sum := sha256.Sum256([]byte(claim))
	signature, err := rsa.SignPKCS1v15(nil, g.appKey, crypto.SHA256, sum[:])
	if err != nil {
		return nil, err
	}
	app, err := g.with(claim + "." + encode(signature))
	if err != nil {
		return nil, err
	}
	token, _, err := app.Apps.CreateInstallationToken(ctx, int64(g.config.InstallationID), nil)
	if err != nil {
		// Whatever the status, the call that needed the token is still worth making later.
		return nil, &Refusal{Status: http.StatusUnauthorized, Body: err.Error(), Wait: WaitFor(err)}
	}
	if g.client, err = g.with(token.GetToken()); err == nil {
		g.expires = token.GetExpiresAt().Time
	}
	return g.client, err
}

func (g *gitHub) Pulls(ctx context.Context) (pulls []Pull, err error) {
	client, err := g.api(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := allPages(func(page int) ([]*github.PullRequest, int, error) {
		return withNext(client.PullRequests.List(ctx, g.owner, g.name, &github.PullRequestListOptions{State: "open", ListOptions: github.ListOptions{Page: page, PerPage: 100}}))
	})
	for _, p := range listed {
		pulls = append(pulls, Pull{
			Number: int64(p.GetNumber()), Title: p.GetTitle(), URL: p.GetHTMLURL(), Head: p.GetHead().GetSHA(), Ref: fmt.Sprintf("refs/pull/%d/head", p.GetNumber()),
			Source: p.GetHead().GetRef(), Target: p.GetBase().GetRef(), Fork: p.GetHead().GetRepo().GetID() != p.GetBase().GetRepo().GetID(),
		})
	}
	return pulls, err
}

func withNext[T any](items []T, response *github.Response, err error) ([]T, int, error) {
	if err != nil {
		return nil, 0, err
	}
	return items, response.NextPage, nil
}

func (g *gitHub) SetStatus(ctx context.Context, s Status) error {
	client, err := g.api(ctx)
	if err == nil {
		_, _, err = client.Repositories.CreateStatus(ctx, g.owner, g.name, s.Commit, github.RepoStatus{
			State: new(commonStates[s.State]), Context: &s.Context, Description: new(plain(s.Description)), TargetURL: optional(s.Link),
		})
	}
	return err
}

// MaxAnnotations is how many one request takes. More would need updates, which a retry would repeat.
const MaxAnnotations = 50

func (g *gitHub) AddCheck(ctx context.Context, c Check) error {
	client, err := g.api(ctx)
	if err != nil || g.appKey == nil {
		return err
	}
	output := &github.CheckRunOutput{Title: new(plain(c.Description)), Summary: &c.Summary}
	for _, d := range c.Annotations {
		if level := "warning"; d.File != "" && len(output.Annotations) < MaxAnnotations {
			if d.Severity == diag.Error {
				level = "failure"
			}
			output.Annotations = append(output.Annotations, &github.CheckRunAnnotation{
				Path: &d.File, StartLine: &d.Line, EndLine: &d.Line, AnnotationLevel: &level, Title: new(string(d.Code)), Message: new(strings.TrimSpace(d.Message + "\n" + d.Hint)),
			})
		}
	}
	_, _, err = client.Checks.CreateCheckRun(ctx, g.owner, g.name, github.CreateCheckRunOptions{
		Name: "saltern", HeadSHA: c.Commit, DetailsURL: optional(c.Link), Status: new("completed"), Conclusion: new(string(c.State)), Output: output,
	})
	return err
}

func (g *gitHub) Comments(ctx context.Context, pull int64) (comments []Comment, err error) {
	client, err := g.api(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := allPages(func(page int) ([]*github.IssueComment, int, error) {
		return withNext(client.Issues.ListComments(ctx, g.owner, g.name, int(pull), &github.IssueListCommentsOptions{ListOptions: github.ListOptions{Page: page, PerPage: 100}}))
	})
	for _, c := range listed {
		comments = append(comments, Comment{c.GetID(), c.GetBody()})
	}
	return comments, err
}

func (g *gitHub) PutComment(ctx context.Context, pull int64, c Comment) (int64, error) {
	client, err := g.api(ctx)
	if err != nil {
		return 0, err
	}
	var put *github.IssueComment
	if c.ID == 0 {
		put, _, err = client.Issues.CreateComment(ctx, g.owner, g.name, int(pull), github.IssueCommentRequest{Body: c.Body})
	} else {
		put, _, err = client.Issues.UpdateComment(ctx, g.owner, g.name, c.ID, github.IssueCommentRequest{Body: c.Body})
	}
	return put.GetID(), err
}
