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
	bySum   map[digest]*api.Token
	names   map[string]digest
	// enrolled counts each minion's tokens.
	enrolled map[string]int
}

type digest = [sha256.Size]byte

// publish sets tokens, and drops those that are nil.
func (t *tokens) publish(changed map[digest]*api.Token) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for sum := range changed {
		if old := t.bySum[sum]; old != nil {
			delete(t.bySum, sum)
			if delete(t.names, old.Name); old.Role == api.RoleMinion {
				t.enrolled[old.Minion]--
			}
		}
	}
	for sum, token := range changed {
		if token == nil {
			continue
		}
		if t.bySum[sum], t.names[token.Name] = token, sum; token.Role == api.RoleMinion {
			t.enrolled[token.Minion]++
		}
	}
}

// changeTokens makes changes durable and publishes them. The caller holds tokens.writing.
func (p *Pipeline) changeTokens(changed map[digest]*api.Token, events ...api.Event) error {
	changes := []store.Change{guard(tokensGuard)}
	for sum, token := range changed {
		change := store.Change{Key: tokenPrefix + hex.EncodeToString(sum[:])}
		if token != nil {
			change = record(change.Key, token)
		}
		changes = append(changes, change)
	}
	err := p.commit(changes, events...)
	if err == nil {
		p.tokens.publish(changed)
	}
	return err
}

func isExpired(t *api.Token) bool { return !t.Expires.IsZero() && time.Now().After(t.Expires) }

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
	p.tokens.bySum, p.tokens.names, p.tokens.enrolled = map[digest]*api.Token{}, map[string]digest{automatic: {}}, map[string]int{}
	all := map[digest]*api.Token{sha256.Sum256([]byte(admin)): {Name: adminName, Role: api.RoleAdmin}}
	defer p.tokens.publish(all)
	return scan(p, tokenPrefix, func(key string, t *api.Token) error {
		var sum digest
		_, err := hex.Decode(sum[:], []byte(key))
		all[sum] = t
		return err
	})
}

// Authenticate returns the token that has a secret, or nil.
func (p *Pipeline) Authenticate(secret string) *api.Token {
	return p.tokens.find(sha256.Sum256([]byte(secret)))
}

func (t *tokens) find(sum digest) *api.Token {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if token := t.bySum[sum]; token != nil && !isExpired(token) {
		return token
	}
	return nil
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
	t = api.Token{Name: cmp.Or(t.Name, t.Minion), Role: t.Role, Minion: t.Minion, Expires: t.Expires.UTC(), Created: time.Now().UTC()}
	if t.Role == api.RoleJoin && t.Expires.IsZero() {
		t.Expires = t.Created.Add(joinLifetime)
	}
	namesMinion := t.Role == api.RoleMinion || t.Role == api.RoleJoin
	switch {
	case !namesMinion && !slices.Contains([]api.Role{api.RoleAdmin, api.RoleReadOnly, api.RoleFileserver, api.RoleMaster}, t.Role):
		return nil, api.Problemf(http.StatusBadRequest, "role must be admin, read-only, fileserver, master, minion or join")
	case namesMinion != (inventory.CheckID(t.Minion) == nil) || (!namesMinion && t.Minion != ""):
		return nil, api.Problemf(http.StatusBadRequest, "a token of the role minion or join, and no other, names its minion")
	case isExpired(&t):
		return nil, api.Problemf(http.StatusBadRequest, "expires is in the past")
	case inventory.CheckID(t.Name) != nil:
		return nil, api.Problemf(http.StatusBadRequest, "a token needs a name of up to 255 bytes, without slashes")
	}
	p.tokens.writing.Lock()
	defer p.tokens.writing.Unlock()
	if _, taken := p.tokens.names[t.Name]; taken {
		return nil, refused("the name %q is taken", t.Name)
	}
	made := t
	made.Secret = newSecret()
	event := api.Event{By: by, Action: "create token", Subject: t.Name, Detail: strings.TrimSpace(string(t.Role) + " " + t.Minion)}
	return &made, p.changeTokens(map[digest]*api.Token{sha256.Sum256([]byte(made.Secret)): &t}, event)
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
		if err := p.changeTokens(map[digest]*api.Token{sum: nil}, api.Event{By: by, Action: "revoke token", Subject: t.Name}); err != nil {
			return count, err
		}
		count++
	}
	return count, nil
}
