package agent

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/store"
)

func newSecret() string { return "slt_" + rand.Text() + rand.Text() }

func hashOf(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// PrepareEnrolment is the minion's half of an enrolment by its master. It keeps a new secret and returns its hash, which
// the master takes to the server, or returns "enrolled". authority, if not "", is the PEM that signed the server's certificate.
func (a *Agent) PrepareEnrolment(ctx context.Context, minion, authority string) (string, error) {
	unlock, err := a.lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	var kept identity
	if err := a.load(identityFile, &kept); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if kept.Enrolled && kept.Minion != minion {
		return "", fmt.Errorf("the agent is enrolled as %q, but Salt's id is %q; use another state folder", kept.Minion, minion)
	}
	own := identity{Server: a.Server, Minion: minion, Token: kept.Token}
	if authority != "" {
		own.CAFile = filepath.Join(a.Dir, "authority-"+hashOf(authority)[:8]+".pem")
		if err := store.WriteFile(own.CAFile, []byte(authority)); err != nil {
			return "", err
		}
	}
	client, err := api.NewClient(own.Server, own.Token, own.CAFile)
	if err != nil {
		return "", err
	}
	switch _, err := client.Minion(ctx, minion); {
	case err == nil || (statusOf(err) == http.StatusNotFound && own.Token != ""):
		return "enrolled", nil
	case statusOf(err) != http.StatusUnauthorized:
		return "", err
	}
	// A secret that the server does not know may have been revoked, and is never offered again.
	own.Token = newSecret()
	return hashOf(own.Token), a.save(identityFile, own)
}
