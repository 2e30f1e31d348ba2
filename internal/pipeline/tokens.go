package pipeline

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/textfile"
	"github.com/saltern/saltern/store"
)

// tokens holds credentials by the SHA-256 of their secrets, which are random enough to need no slower hash.
type tokens struct {
	// writing orders changes, which are made durable before mu is taken.
	writing sync.Mutex
	mu      sync.RWMutex
	bySum   map[[sha256.Size]byte]*api.Token
	names   map[string]bool
}

// adminName is that of the token which the environment or the data folder holds. It is never stored.
const adminName = "admin"

// AdminTokenFile is where the admin token is kept, unless the environment gives one.
func AdminTokenFile(c *config.Config) string { return filepath.Join(c.DataDir, "admin.token") }

func newSecret() string { return "slt_" + rand.Text() + rand.Text() }

func (p *Pipeline) loadTokens(admin string) error {
	if path := AdminTokenFile(p.config); admin == "" {
		text, err := textfile.Read(path, 1<<20)
		if errors.Is(err, fs.ErrNotExist) {
			text = newSecret() + "\n"
			err = store.WriteFile(path, []byte(text))
			p.log.Info("made the admin token", "file", path)
		}
		if admin = strings.TrimSpace(text); err != nil || admin == "" {
			return fmt.Errorf("cannot use the admin token %s: %w", path, cmp.Or(err, errors.New("it is empty")))
		}
	}
	p.tokens.bySum = map[[sha256.Size]byte]*api.Token{sha256.Sum256([]byte(admin)): {Name: adminName, Role: api.RoleAdmin}}
	p.tokens.names = map[string]bool{adminName: true, automatic: true}
	return scan(p, tokenPrefix, func(key string, t *api.Token) error {
		var sum [sha256.Size]byte
		_, err := hex.Decode(sum[:], []byte(key))
		p.tokens.bySum[sum], p.tokens.names[t.Name] = t, true
		return err
	})
}

// Authenticate returns the token that has a secret, or nil.
func (p *Pipeline) Authenticate(secret string) *api.Token {
	sum := sha256.Sum256([]byte(secret))
	p.tokens.mu.RLock()
	defer p.tokens.mu.RUnlock()
	return p.tokens.bySum[sum]
}

// Tokens lists the tokens by name.
func (p *Pipeline) Tokens() (all []api.Token) {
	p.tokens.mu.RLock()
	defer p.tokens.mu.RUnlock()
	for _, t := range p.tokens.bySum {
		all = append(all, *t)
	}
	slices.SortFunc(all, func(a, b api.Token) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// CreateToken makes a token. Only its hash is kept.
func (p *Pipeline) CreateToken(by string, t api.Token) (*api.Token, error) {
	t = api.Token{Name: cmp.Or(t.Name, t.Minion), Role: t.Role, Minion: t.Minion, Created: time.Now().UTC()}
	switch {
	case !slices.Contains([]api.Role{api.RoleAdmin, api.RoleReadOnly, api.RoleFileserver, api.RoleMinion}, t.Role):
		return nil, api.Problemf(http.StatusBadRequest, "role must be admin, read-only, fileserver or minion")
	case (t.Role == api.RoleMinion) != (inventory.CheckID(t.Minion) == nil) || (t.Role != api.RoleMinion && t.Minion != ""):
		return nil, api.Problemf(http.StatusBadRequest, "a token of the role minion, and no other, names its minion")
	case inventory.CheckID(t.Name) != nil:
		return nil, api.Problemf(http.StatusBadRequest, "a token needs a name of up to 255 bytes, without slashes")
	}
	p.tokens.writing.Lock()
	defer p.tokens.writing.Unlock()
	if p.tokens.names[t.Name] {
		return nil, refused("the name %q is taken", t.Name)
	}
	made := t
	made.Secret = newSecret()
	sum := sha256.Sum256([]byte(made.Secret))
	event := api.Event{By: by, Action: "create token", Subject: t.Name, Detail: strings.TrimSpace(string(t.Role) + " " + t.Minion)}
	if err := p.commit([]store.Change{record(tokenPrefix+hex.EncodeToString(sum[:]), t)}, event); err != nil {
		return nil, err
	}
	p.tokens.mu.Lock()
	defer p.tokens.mu.Unlock()
	p.tokens.bySum[sum], p.tokens.names[t.Name] = &t, true
	return &made, nil
}

// RevokeToken ends a token.
func (p *Pipeline) RevokeToken(by, name string) error {
	if name == adminName {
		return refused("the admin token is changed by replacing SALTERN_ADMIN_TOKEN or its file, and restarting")
	}
	count, err := p.revoke(by, func(t *api.Token) bool { return t.Name == name })
	if err == nil && count == 0 {
		return api.Problemf(http.StatusNotFound, "there is no token %.100q", name)
	}
	return err
}

func (p *Pipeline) revoke(by string, chosen func(*api.Token) bool) (count int, err error) {
	p.tokens.writing.Lock()
	defer p.tokens.writing.Unlock()
	for sum, t := range p.tokens.bySum {
		if !chosen(t) {
			continue
		}
		if err := p.commit([]store.Change{{Key: tokenPrefix + hex.EncodeToString(sum[:])}}, api.Event{By: by, Action: "revoke token", Subject: t.Name}); err != nil {
			return count, err
		}
		p.tokens.mu.Lock()
		delete(p.tokens.bySum, sum)
		delete(p.tokens.names, t.Name)
		p.tokens.mu.Unlock()
		count++
	}
	return count, nil
}
