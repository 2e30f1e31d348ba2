// Package forge lists pull requests on GitHub, GitLab and Gitea, posts to them, and verifies their webhooks.
package forge

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/config"
)

// Pull is an open pull request.
type Pull struct {
	Number int64
	// Head is its commit, which Ref holds in the target's repository. Source and Target are branches.
	Head, Ref, Source, Target string
	// URL is that of its page on the forge.
	Title, URL string
	Fork       bool
}

// State is that of a status.
type State string

// The states. Cancelled ends one that will never be reached, and Neutral is a success that is no pass.
const (
	Pending   State = "pending"
	Success   State = "success"
	Neutral   State = "neutral"
	Failure   State = "failure"
	Cancelled State = "cancelled"
)

// Status is a commit's status.
type Status struct {
	Commit, Context   string
	State             State
	Description, Link string
	// Branch is one that holds the commit, if any does.
	Branch string
	// OtherBranches are those that have the same tip. Only GitLab keeps a status for each.
	OtherBranches []string `json:",omitempty"`
}

// Check is a check run: a final status with a summary, and annotations on lines.
type Check struct {
	Status
	Summary     string
	Annotations []diag.Diagnostic
}

// Comment is a pull request's comment.
type Comment struct {
	ID   int64
	Body string
}

// Forge is one repository. It belongs to one goroutine.
type Forge interface {
	Pulls(ctx context.Context) ([]Pull, error)
	SetStatus(ctx context.Context, status Status) error
	// AddCheck does nothing where there are no check runs.
	AddCheck(ctx context.Context, check Check) error
	Comments(ctx context.Context, pull int64) ([]Comment, error)
	// PutComment edits the comment with an ID, or adds one without.
	PutComment(ctx context.Context, pull int64, comment Comment) (id int64, err error)
}

// MaxComment is GitHub's limit in bytes, less some room. Nobody would read a longer comment elsewhere.
const MaxComment = 60_000

// New makes a client. It makes no call yet.
func New(c config.Forge) (Forge, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: c.Remote.SkipVerify}
	if c.Remote.CAFile != "" {
		pool, _ := x509.SystemCertPool()
		text, err := os.ReadFile(c.Remote.CAFile)
		if err != nil || pool == nil || !pool.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("cannot read a PEM certificate from %s", c.Remote.CAFile)
		}
		transport.TLSClientConfig.RootCAs = pool
	}
	client := &http.Client{Transport: refusals{transport}, Timeout: 30 * time.Second}
	switch c.Kind {
	case "github":
		return newGitHub(c, client)
	case "gitlab":
		return newGitLab(c, client)
	}
	return newGitea(c, client)
}

// maxPages ends a list that a forge would page through for ever.
const maxPages = 200

// allPages gathers a list. page returns the number of the next page, or 0.
func allPages[T any](page func(number int) (items []T, next int, err error)) (all []T, err error) {
	for number, count := 1, 0; number != 0; count++ {
		var items []T
		if count == maxPages {
			return nil, fmt.Errorf("the list is longer than the limit of %d pages", maxPages)
		}
		if items, number, err = page(number); err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}

// plain fits a description to the strictest forge: 140 characters, none of more than three bytes.
func plain(description string) string {
	runes := []rune(strings.Join(strings.Fields(description), " "))
	for i, r := range runes {
		if r > 0xffff {
			runes[i] = '?'
		}
	}
	if len(runes) > 140 {
		runes = append(runes[:139], '…')
	}
	return string(runes)
}

// commonStates are those of GitHub's and Gitea's statuses.
var commonStates = map[State]string{Pending: "pending", Success: "success", Neutral: "success", Failure: "failure", Cancelled: "error"}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
