// Package auth keeps tokens, the sessions that stand for them in a browser, and the enrolment of minions.
package auth

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/textfile"
	"github.com/saltern/saltern/store"
)

// Keeper holds credentials by the SHA-256 of their secrets, which are random enough to need no slower hash. It is safe for concurrent use.
type Keeper struct {
	journal    *records.Journal
	sessionKey digest
	// writing orders changes, which are made durable before mu is taken.
	writing sync.Mutex
	mu      sync.RWMutex
	bySum   map[digest]*records.Token
	names   map[string]digest
	// enrolled counts each minion's tokens.
	enrolled map[string]int
}

type digest = [sha256.Size]byte

// publish sets tokens, and drops those that are nil.
func (k *Keeper) publish(changed map[digest]*records.Token) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for sum := range changed {
		if old := k.bySum[sum]; old != nil {
			delete(k.bySum, sum)
			if delete(k.names, old.Name); old.Role == records.RoleMinion {
				k.enrolled[old.Minion]--
			}
		}
	}
	for sum, token := range changed {
		if token == nil {
			continue
		}
		if k.bySum[sum], k.names[token.Name] = token, sum; token.Role == records.RoleMinion {
			k.enrolled[token.Minion]++
		}
	}
}

func (k *Keeper) change(changed map[digest]*records.Token, events ...records.Event) error {
	var changes []store.Change
	for sum, token := range changed {
		changes = append(changes, records.PutOrDelete(records.TokenPrefix+hex.EncodeToString(sum[:]), token))
	}
	err := k.journal.Commit(records.TokensGuard, changes, events...)
	if err == nil {
		k.publish(changed)
	}
	return err
}

// adminName is that of the token which the environment or the data folder holds. It is never stored.
const adminName = "admin"

func newSecret() string { return "slt_" + rand.Text() + rand.Text() }

// AdminSecret reads the admin token from its file, which it makes if need be.
func AdminSecret(path string, log *slog.Logger) (string, error) {
	text, err := textfile.Read(path, 1<<20)
	if errors.Is(err, fs.ErrNotExist) {
		text = newSecret() + "\n"
		err = store.WriteFile(path, []byte(text))
		log.Info("made the admin token", "file", path)
	}
	if text = strings.TrimSpace(text); err != nil || text == "" {
		return "", fmt.Errorf("cannot use the admin token %s: %w", path, cmp.Or(err, errors.New("it is empty")))
	}
	return text, nil
}

// Open reads the stored tokens. Sessions are signed with a key that follows from the store's.
func Open(journal *records.Journal, key store.Key, adminSecret string) (*Keeper, error) {
	k := &Keeper{
		journal: journal, sessionKey: sha256.Sum256(append(key[:], "sessions"...)),
		bySum: map[digest]*records.Token{}, names: map[string]digest{records.Automatic: {}}, enrolled: map[string]int{},
	}
	all := map[digest]*records.Token{sha256.Sum256([]byte(adminSecret)): {Name: adminName, Role: records.RoleAdmin}}
	defer k.publish(all)
	return k, records.Scan(journal.Store, records.TokenPrefix, func(key string, t *records.Token) error {
		var sum digest
		_, err := hex.Decode(sum[:], []byte(key))
		all[sum] = t
		return err
	})
}

// Absorb takes in the tokens of some hashes, which another replica has changed.
func (k *Keeper) Absorb(sums []string) error {
	if sums == nil {
		return nil
	}
	k.writing.Lock()
	defer k.writing.Unlock()
	stored, err := records.Reread[records.Token](k.journal.Store, records.TokenPrefix, sums)
	changed := map[digest]*records.Token{}
	for name, token := range stored {
		if sum, _ := hex.DecodeString(name); len(sum) == len(digest{}) {
			changed[digest(sum)] = token
		}
	}
	k.publish(changed)
	return err
}

// Sweep drops the tokens and the sign-outs that have expired.
func (k *Keeper) Sweep() error {
	if _, err := k.revoke(records.Automatic, (*records.Token).IsExpired); err != nil {
		return err
	}
	return k.forgetSignOuts()
}

// Authenticate returns the token that has a secret, or nil.
func (k *Keeper) Authenticate(secret string) *records.Token {
	return k.find(sha256.Sum256([]byte(secret)))
}

func (k *Keeper) find(sum digest) *records.Token {
	k.mu.RLock()
	defer k.mu.RUnlock()
	if token := k.bySum[sum]; token != nil && !token.IsExpired() {
		return token
	}
	return nil
}

// Tokens lists the tokens by name.
func (k *Keeper) Tokens() (all []records.Token) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	for _, t := range k.bySum {
		all = append(all, *t)
	}
	slices.SortFunc(all, func(a, b records.Token) int { return strings.Compare(a.Name, b.Name) })
	return all
}

const maxSaltenvs = 2000

// Create makes a token. Only the hash of its secret is kept.
func (k *Keeper) Create(by string, t records.Token) (made *records.Token, secret string, err error) {
	t = records.Token{Name: cmp.Or(t.Name, t.Minion), Role: t.Role, Minion: t.Minion, Saltenvs: t.Saltenvs, Expires: t.Expires.UTC(), Created: time.Now().UTC(), ReadsPillar: t.ReadsPillar, Enrols: t.Enrols}
	if t.Role == records.RoleJoin && t.Expires.IsZero() {
		t.Expires = t.Created.Add(joinLifetime)
	}
	namesMinion := t.Role == records.RoleMinion || t.Role == records.RoleJoin
	switch {
	case !namesMinion && !slices.Contains([]records.Role{records.RoleAdmin, records.RoleOperator, records.RoleReadOnly, records.RoleFileserver, records.RoleMaster}, t.Role):
		return nil, "", refusal.Invalid.Errorf("role must be admin, operator, read-only, fileserver, master, minion or join")
	case namesMinion != (inventory.CheckID(t.Minion) == nil) || (!namesMinion && t.Minion != ""):
		return nil, "", refusal.Invalid.Errorf("a token of the role minion or join, and no other, names its minion")
	case (t.Role == records.RoleOperator) != (strings.Trim(t.Saltenvs, ", ") != "") || len(t.Saltenvs) > maxSaltenvs:
		return nil, "", refusal.Invalid.Errorf("a token of the role operator, and no other, names its saltenvs, in up to %d bytes", maxSaltenvs)
	case t.ReadsPillar && t.Role != records.RoleMaster && t.Role != records.RoleFileserver:
		return nil, "", refusal.Invalid.Errorf("only a token of the role master or fileserver can be granted pillar")
	case t.Enrols && t.Role != records.RoleMaster:
		return nil, "", refusal.Invalid.Errorf("only a token of the role master can be granted enrolment")
	case t.IsExpired():
		return nil, "", refusal.Invalid.Errorf("expires is in the past")
	case inventory.CheckID(t.Name) != nil:
		return nil, "", refusal.Invalid.Errorf("a token needs a name of up to 255 bytes, without slashes")
	}
	k.writing.Lock()
	defer k.writing.Unlock()
	if _, taken := k.names[t.Name]; taken {
		return nil, "", refusal.Conflict.Errorf("the name %q is taken", t.Name)
	}
	secret = newSecret()
	event := records.Event{By: by, Action: "create token", Subject: t.Name, Detail: strings.TrimSpace(string(t.Role) + " " + t.Minion + t.Saltenvs)}
	event.Detail += grantsOf(&t)
	return &t, secret, k.change(map[digest]*records.Token{sha256.Sum256([]byte(secret)): &t}, event)
}

// Revoke ends a token.
func (k *Keeper) Revoke(by, name string) error {
	if name == adminName {
		return refusal.Conflict.Errorf("the admin token is changed by replacing SALTERN_ADMIN_TOKEN or its file, and restarting")
	}
	count, err := k.revoke(by, func(t *records.Token) bool { return t.Name == name })
	if err == nil && count == 0 {
		return refusal.NotFound.Errorf("there is no token %.100q", name)
	}
	return err
}

// RevokeMinion ends all of a minion's tokens.
func (k *Keeper) RevokeMinion(by, id string) error {
	_, err := k.revoke(by, func(t *records.Token) bool { return t.Minion == id })
	return err
}
func (k *Keeper) revoke(by string, chosen func(*records.Token) bool) (count int, err error) {
	k.writing.Lock()
	defer k.writing.Unlock()
	for sum, t := range k.bySum {
		if !chosen(t) {
			continue
		}
		if err := k.change(map[digest]*records.Token{sum: nil}, records.Event{By: by, Action: "revoke token", Subject: t.Name}); err != nil {
			return count, err
		}
		count++
	}
	return count, nil
}
