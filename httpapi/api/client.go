package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
)

// Client calls a server. An answer that is not a success is a *Problem. An empty saltenv or release means the usual one.
type Client struct {
	// URL may list the addresses of several replicas, with commas between them.
	URL, Token string
	// HTTP may be nil.
	HTTP *http.Client

	answered atomic.Int32
}

func decode[T any](response *http.Response, err error) (answer T, _ error) {
	if err != nil {
		return answer, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusNoContent {
		if err = json.NewDecoder(response.Body).Decode(&answer); err != nil {
			err = fmt.Errorf("the server's answer is not saltern's JSON: %w", err)
		}
	}
	return answer, err
}

func (c *Client) get(ctx context.Context, path string, query ...string) (*http.Response, error) {
	return c.send(ctx, request{method: http.MethodGet, path: path, query: query})
}

func (c *Client) post(ctx context.Context, path string, body any, query ...string) (*http.Response, error) {
	return c.send(ctx, request{method: http.MethodPost, path: path, query: query, body: body})
}

func (c *Client) remove(ctx context.Context, path string) error {
	_, err := decode[struct{}](c.send(ctx, request{method: http.MethodDelete, path: path}))
	return err
}

func stream(response *http.Response, err error) (io.ReadCloser, error) {
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Status lists the saltenvs.
func (c *Client) Status(ctx context.Context) (*Status, error) {
	return decode[*Status](c.get(ctx, "/v1/envs"))
}

// Ready returns nil if the server has a release to serve. It needs no token.
func (c *Client) Ready(ctx context.Context) error {
	body, err := stream(c.get(ctx, "/readyz"))
	if err != nil {
		return err
	}
	return body.Close()
}

// Sync fetches now, and returns once the resulting releases are served or held.
func (c *Client) Sync(ctx context.Context) (*Status, error) {
	return decode[*Status](c.post(ctx, "/v1/sync", nil))
}

// Report returns the report of a saltenv's head.
func (c *Client) Report(ctx context.Context, saltenv string) (*diag.Report, error) {
	return decode[*diag.Report](c.get(ctx, "/v1/report", "saltenv", saltenv))
}

// Diff compares two releases of a saltenv. They default to the served one and the head.
func (c *Client) Diff(ctx context.Context, saltenv, from, to string) (*plan.Diff, error) {
	return decode[*plan.Diff](c.get(ctx, "/v1/diff", "saltenv", saltenv, "from", from, "to", to))
}

// History lists what a saltenv has served, newest first.
func (c *Client) History(ctx context.Context, saltenv string) ([]Promotion, error) {
	answer, err := decode[struct{ History []Promotion }](c.get(ctx, "/v1/history", "saltenv", saltenv))
	return answer.History, err
}

// Explain says why a minion gets the states with an ID or a name.
func (c *Client) Explain(ctx context.Context, minion, state, saltenv string) ([]plan.Explanation, error) {
	answer, err := decode[struct{ States []plan.Explanation }](c.get(ctx, "/v1/minions/"+minion+"/explain", "state", state, "saltenv", saltenv))
	return answer.States, err
}

// Graph returns a minion's requisite graph.
func (c *Client) Graph(ctx context.Context, minion, saltenv string) (*plan.Graph, error) {
	return decode[*plan.Graph](c.get(ctx, "/v1/minions/"+minion+"/graph", "saltenv", saltenv))
}

// Who lists the minions that something reaches. kind is sls, state, file, pillar or target; or unreached, for the files that reach none.
func (c *Client) Who(ctx context.Context, kind, subject, saltenv string) (*plan.Reach, error) {
	return decode[*plan.Reach](c.get(ctx, "/v1/who", "kind", kind, "subject", subject, "saltenv", saltenv))
}

// Audit lists the latest events, newest first.
func (c *Client) Audit(ctx context.Context, limit int) ([]Event, error) {
	answer, err := decode[struct{ Events []Event }](c.get(ctx, "/v1/audit", "limit", strconv.Itoa(limit)))
	return answer.Events, err
}

// Promote serves a saltenv's head.
func (c *Client) Promote(ctx context.Context, a Action) (*Env, error) {
	return decode[*Env](c.post(ctx, "/v1/promote", a))
}

// Rollback serves an earlier release, and pins it.
func (c *Client) Rollback(ctx context.Context, a Action) (*Env, error) {
	return decode[*Env](c.post(ctx, "/v1/rollback", a))
}

// Freeze stops promotion.
func (c *Client) Freeze(ctx context.Context, a Action) (*Env, error) {
	return decode[*Env](c.post(ctx, "/v1/freeze", a))
}

// Unfreeze ends a freeze or a pin.
func (c *Client) Unfreeze(ctx context.Context, a Action) (*Env, error) {
	return decode[*Env](c.post(ctx, "/v1/unfreeze", a))
}

// Manifest lists a saltenv's files.
func (c *Client) Manifest(ctx context.Context, saltenv, release string) (*Manifest, error) {
	return decode[*Manifest](c.get(ctx, "/v1/manifest", "saltenv", saltenv, "release", release))
}

// NextManifest waits up to wait for a saltenv to serve another release than this one, and else returns ErrUnchanged.
func (c *Client) NextManifest(ctx context.Context, saltenv, release string, wait time.Duration) (*Manifest, error) {
	return decode[*Manifest](c.send(ctx, request{method: http.MethodGet, path: "/v1/manifest", query: []string{"saltenv", saltenv, "wait", wait.String()}, etag: `"` + release + `"`}))
}

// File streams a file by its path.
func (c *Client) File(ctx context.Context, saltenv, release, path string) (io.ReadCloser, error) {
	return stream(c.get(ctx, "/v1/files/"+path, "saltenv", saltenv, "release", release))
}

// Blob streams a file by its SHA-256.
func (c *Client) Blob(ctx context.Context, saltenv, release, sha256 string) (io.ReadCloser, error) {
	return stream(c.get(ctx, "/v1/blobs/"+sha256, "saltenv", saltenv, "release", release))
}

// Archive streams a release as a gzipped tar, with a folder for each saltenv.
func (c *Client) Archive(ctx context.Context, saltenv, release string) (io.ReadCloser, error) {
	return stream(c.get(ctx, "/v1/archive", "saltenv", saltenv, "release", release))
}

// Backup streams the durable store.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	return stream(c.get(ctx, "/v1/backup"))
}

// ServedPlan is a plan with its ETag, and the release whose files go with it.
type ServedPlan struct {
	plan.Plan
	ETag, Release string `json:"-"`
	// Matched lists the saltenvs that the top file gives the minion, for a plan of one run.
	Matched []string `json:"-"`
}

func servedPlan(response *http.Response, err error) (*ServedPlan, error) {
	p, err := decode[*ServedPlan](response, err)
	if err != nil {
		return nil, err
	}
	p.ETag, p.Release = response.Header.Get("ETag"), response.Header.Get("Saltern-Release")
	for _, escaped := range response.Header.Values("Saltern-Saltenv") {
		for part := range strings.SplitSeq(escaped, ",") {
			name, _ := url.QueryUnescape(strings.TrimSpace(part)) // the server has escaped it
			p.Matched = append(p.Matched, name)
		}
	}
	return p, nil
}

// Plan returns a minion's served plan. Given an etag, it waits up to wait for a different one, and else returns ErrUnchanged.
func (c *Client) Plan(ctx context.Context, minion, saltenv, etag string, wait time.Duration) (*ServedPlan, error) {
	return servedPlan(c.send(ctx, request{method: http.MethodGet, path: "/v1/plans/" + minion, query: []string{"saltenv", saltenv, "wait", wait.String()}, etag: etag}))
}

// Compile returns a plan for one run.
func (c *Client) Compile(ctx context.Context, minion string, r PlanRequest) (*ServedPlan, error) {
	return servedPlan(c.send(ctx, request{method: http.MethodPost, path: "/v1/plans/" + minion, body: r, repeatable: true}))
}

// Minions lists the inventory.
func (c *Client) Minions(ctx context.Context) ([]Minion, error) {
	answer, err := decode[struct{ Minions []Minion }](c.get(ctx, "/v1/minions"))
	return answer.Minions, err
}

// Minion returns one record.
func (c *Client) Minion(ctx context.Context, id string) (*Minion, error) {
	return decode[*Minion](c.get(ctx, "/v1/minions/"+id))
}

// PatchMinion changes a record.
func (c *Client) PatchMinion(ctx context.Context, id string, patch MinionPatch) (*Minion, error) {
	return decode[*Minion](c.send(ctx, request{method: http.MethodPatch, path: "/v1/minions/" + id, body: patch, repeatable: true}))
}

// RemoveMinion deletes a record and its tokens.
func (c *Client) RemoveMinion(ctx context.Context, id string) error {
	return c.remove(ctx, "/v1/minions/"+id)
}

// Import takes what Salt prints for grains.items or pillar.items. kind is grains or pillar.
func (c *Client) Import(ctx context.Context, kind string, text io.Reader) (*Imported, error) {
	return decode[*Imported](c.post(ctx, "/v1/import", text, "kind", kind))
}

// Tokens lists the tokens, without their secrets.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	answer, err := decode[struct{ Tokens []Token }](c.get(ctx, "/v1/tokens"))
	return answer.Tokens, err
}

// CreateToken makes a token, and returns it with its secret.
func (c *Client) CreateToken(ctx context.Context, t Token) (*Token, error) {
	return decode[*Token](c.post(ctx, "/v1/tokens", t))
}

// RevokeToken ends a token at once.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.remove(ctx, "/v1/tokens/"+name)
}
