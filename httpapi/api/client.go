package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
)

// Client calls a server. An answer that is not a success is a *Problem. An empty saltenv or release means the usual one.
type Client struct {
	URL, Token string
	// HTTP may be nil.
	HTTP *http.Client
}

// ErrUnchanged says that a plan still has the ETag that was given.
var ErrUnchanged = errors.New("the plan is unchanged")

type request struct {
	method, path string
	// query holds names and values in turn; an empty value is left out.
	query []string
	body  any
	etag  string
}

func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	body, isStream := r.body.(io.Reader)
	if r.body != nil && !isStream {
		text, err := json.Marshal(r.body)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(text)
	}
	query := url.Values{}
	for pairs := r.query; len(pairs) > 0; pairs = pairs[2:] {
		if pairs[1] != "" {
			query.Set(pairs[0], pairs[1])
		}
	}
	target := strings.TrimSuffix(c.URL, "/") + (&url.URL{Path: r.path, RawQuery: query.Encode()}).String()
	out, err := http.NewRequestWithContext(ctx, r.method, target, body)
	if err != nil {
		return nil, err
	}
	if out.Header.Set("Authorization", "Bearer "+c.Token); r.etag != "" {
		out.Header.Set("If-None-Match", r.etag)
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(out)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot reach the server at %s: %w", c.URL, failure.Err)
	}
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotModified {
		return nil, ErrUnchanged
	}
	problem := Problemf(response.StatusCode, "%s answered %s", c.URL, response.Status)
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(problem) // a proxy's page leaves the status
	return nil, problem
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
}

func servedPlan(response *http.Response, err error) (*ServedPlan, error) {
	p, err := decode[*ServedPlan](response, err)
	if err != nil {
		return nil, err
	}
	p.ETag, p.Release = response.Header.Get("ETag"), response.Header.Get("Saltern-Release")
	return p, nil
}

// Plan returns a minion's served plan. Given an etag, it waits up to wait for a different one, and else returns ErrUnchanged.
func (c *Client) Plan(ctx context.Context, minion, saltenv, etag string, wait time.Duration) (*ServedPlan, error) {
	return servedPlan(c.send(ctx, request{method: http.MethodGet, path: "/v1/plans/" + minion, query: []string{"saltenv", saltenv, "wait", wait.String()}, etag: etag}))
}

// Compile returns a plan for one run.
func (c *Client) Compile(ctx context.Context, minion string, r PlanRequest) (*ServedPlan, error) {
	return servedPlan(c.post(ctx, "/v1/plans/"+minion, r))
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
	return decode[*Minion](c.send(ctx, request{method: http.MethodPatch, path: "/v1/minions/" + id, body: patch}))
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
