package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/store"
)

// identity is what enrolment leaves in the state folder.
type identity struct {
	Server string `json:"server"`
	CAFile string `json:"ca_file,omitempty"`
	Minion string `json:"minion"`
	Token  string `json:"token"`
	// Enrolled is false until the server is known to have the token.
	Enrolled bool `json:"enrolled"`
}

func (a *Agent) load(name string, into any) error {
	text, err := os.ReadFile(filepath.Join(a.Dir, name))
	if err == nil {
		if err = json.Unmarshal(text, into); err != nil {
			return fmt.Errorf("%s is damaged: %w", filepath.Join(a.Dir, name), err)
		}
	}
	return err
}

// save writes a private file whole or not at all.
func (a *Agent) save(name string, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return store.WriteFile(filepath.Join(a.Dir, name), text)
}

const identityFile = "identity.json"

// connect makes the client, and enrols if need be.
func (r *run) connect() error {
	var kept identity
	if err := r.load(identityFile, &kept); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if kept.Token == "" && (r.JoinToken == "" || r.Server == "") {
		return errors.New("this minion is not enrolled; pass --server, and a join token in SALTERN_JOIN_TOKEN or --join-token-file")
	}
	own := kept
	if own.Server = cmp.Or(r.Server, kept.Server); r.CAFile != "" {
		own.CAFile, _ = filepath.Abs(r.CAFile) // reading it fails if this does
	}
	var err error
	if r.client, err = api.NewClient(own.Server, own.Token, own.CAFile); err != nil {
		return err
	}
	// A server that hangs counts as down.
	r.client.HTTP.Transport.(*http.Transport).ResponseHeaderTimeout = longPoll + 10*time.Second
	if r.minion = own.Minion; own.Enrolled && r.JoinToken == "" {
		return nil
	}
	// The secret is on disk before the server hears of it, so a crash cannot lose the name.
	if own.Token == "" {
		if err := r.startSalt(); err != nil {
			return err
		}
		own.Minion, own.Token = r.salt.hello.ID, newSecret()
		if err := r.save(identityFile, own); err != nil {
			return err
		}
	}
	r.minion, r.client.Token = own.Minion, own.Token
	switch _, err = r.client.Minion(r.ctx, r.minion); {
	case statusOf(err) == http.StatusUnauthorized:
		return r.enrol(own)
	case err != nil && statusOf(err) != http.StatusNotFound:
		return err
	}
	if own.Enrolled = true; own == kept {
		return nil
	}
	return r.save(identityFile, own)
}

func (r *run) enrol(own identity) error {
	if r.JoinToken == "" {
		return errors.New("the enrolment did not finish; pass a join token again, or run salt-run saltern.enrol on the master")
	}
	r.client.Token = r.JoinToken
	_, err := r.client.Enrol(r.ctx, api.Enrolment{Minion: own.Minion, SecretSHA256: hashOf(own.Token)})
	if r.client.Token = own.Token; statusOf(err) == http.StatusUnauthorized {
		err = errors.New("the join token is wrong, used or expired")
	}
	if err == nil {
		own.Enrolled = true
		return r.save(identityFile, own)
	}
	// After a plain refusal the name is free to be corrected.
	if !api.IsOutage(err) && !own.Enrolled {
		_ = os.Remove(filepath.Join(r.Dir, identityFile))
	}
	return fmt.Errorf("cannot enrol as %q: %w", own.Minion, err)
}

func statusOf(err error) int {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Status
	}
	return 0
}
