package pipeline

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/server/auth"
	"github.com/saltern/saltern/internal/server/records"
)

// AdminTokenFile is where the admin token is kept, unless the environment gives one.
func AdminTokenFile(c *config.Config) string { return filepath.Join(c.DataDir, "admin.token") }

func shownToken(t *records.Token) *api.Token {
	if t == nil {
		return nil
	}
	return &api.Token{Name: t.Name, Role: api.Role(t.Role), Minion: t.Minion, Saltenvs: t.Saltenvs, Expires: t.Expires, Created: t.Created, ReadsPillar: t.ReadsPillar, Enrols: t.Enrols}
}

func storedToken(t *api.Token) *records.Token {
	return &records.Token{Name: t.Name, Role: records.Role(t.Role), Minion: t.Minion, Saltenvs: t.Saltenvs, Expires: t.Expires, Created: t.Created, ReadsPillar: t.ReadsPillar, Enrols: t.Enrols}
}

// Authenticate returns the token that has a secret, or nil.
func (p *Pipeline) Authenticate(secret string) *api.Token {
	return shownToken(p.Auth.Authenticate(secret))
}

// Session returns the token that a session stands for, or nil.
func (p *Pipeline) Session(cookie string) *api.Token { return shownToken(p.Auth.Session(cookie)) }

// EndSession ends a session on every replica.
func (p *Pipeline) EndSession(ctx context.Context, cookie string) error {
	return p.Insist(ctx, func() error { return p.Auth.EndSession(cookie) })
}

// Tokens lists the tokens by name.
func (p *Pipeline) Tokens() (all []api.Token) {
	for _, t := range p.Auth.Tokens() {
		all = append(all, *shownToken(&t))
	}
	return all
}

// CreateToken makes a token, and shows its secret this once.
func (p *Pipeline) CreateToken(by string, wanted api.Token) (*api.Token, error) {
	made, secret, err := p.Auth.Create(by, *storedToken(&wanted))
	if err != nil {
		return nil, err
	}
	shown := shownToken(made)
	shown.Secret = secret
	return shown, nil
}

// Enrol trades a join token for a minion's own.
func (p *Pipeline) Enrol(join *api.Token, e api.Enrolment) (*api.Token, error) {
	_, absent := p.inventory.Get(e.Minion)
	own, err := p.Auth.Enrol(storedToken(join), auth.Enrolment{Minion: e.Minion, SecretSHA256: e.SecretSHA256, InInventory: absent == nil})
	return shownToken(own), err
}

// MayOperate reports whether a token may change what a saltenv serves.
func MayOperate(token *api.Token, saltenv string) bool {
	return token.Role == api.RoleAdmin || (token.Role == api.RoleOperator &&
		slices.ContainsFunc(strings.Split(token.Saltenvs, ","), func(pattern string) bool { return glob.Match(strings.TrimSpace(pattern), saltenv) }))
}

// AllowCompile spends one of a token's compiles on request, whether it asks through the API or a page.
func (p *Pipeline) AllowCompile(token *api.Token) error {
	if !p.compiles.Allows(token.Name) {
		return api.Problemf(http.StatusTooManyRequests, "the token has passed its compile_rate of %d plans a second", p.compiles.PerSecond)
	}
	return nil
}

// Audit lists the latest events, newest first.
func (p *Pipeline) Audit(limit int) ([]api.Event, error) {
	events, err := p.journal.Events(limit)
	return convert(events, func(e records.Event) api.Event { return api.Event(e) }), err
}

// convert never returns nil, which JSON would write as null.
func convert[A, B any](all []A, each func(A) B) []B {
	converted := make([]B, len(all))
	for i, a := range all {
		converted[i] = each(a)
	}
	return converted
}
