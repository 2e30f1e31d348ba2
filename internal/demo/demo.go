// Package demo makes a git repository of a small example site, with a configuration that serves it, and gives it a history.
package demo

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/saltern/saltern/httpapi/api"
)

//go:embed site
var site embed.FS

// BrokenBranch holds a mistake.
const BrokenBranch = "typo"

const configuration = `gitfs_remotes:
  - repo:
      - root: states
ext_pillar:
  - git:
      - __env__ repo:
          - root: pillar
saltern:
  listen: %q
  inventory: repo/inventory.json
  poll_interval: 2s
  log_level: warn
`

// Site is the example's repository, whose working tree is Dir.
type Site struct {
	Dir  string
	work *git.Worktree
}

// NewSite commits the example site to the branch main of a new repository.
func NewSite(dir string) (*Site, error) {
	files, _ := fs.Sub(site, "site") // it is embedded
	if err := os.CopyFS(dir, files); err != nil {
		return nil, err
	}
	repo, err := git.PlainInitWithOptions(dir, &git.PlainInitOptions{InitOptions: git.InitOptions{DefaultBranch: plumbing.Main}})
	if err != nil {
		return nil, err
	}
	s := &Site{Dir: dir}
	if s.work, err = repo.Worktree(); err != nil {
		return nil, err
	}
	return s, s.commit("Add the example site")
}

// Make writes the folder repo and the file saltern.yaml into an empty folder, and returns the latter's path.
func Make(dir, listen string) (s *Site, config string, err error) {
	config = filepath.Join(dir, "saltern.yaml")
	s, err = NewSite(filepath.Join(dir, "repo"))
	return s, config, errors.Join(err, os.WriteFile(config, fmt.Appendf(nil, configuration, listen), 0o600))
}

func (s *Site) commit(message string) error {
	if err := s.work.AddWithOptions(&git.AddOptions{All: true}); err != nil {
		return err
	}
	_, err := s.work.Commit(message, &git.CommitOptions{Author: &object.Signature{Name: "saltern demo", Email: "demo@example.com", When: time.Now()}})
	return err
}

// change is a commit that replaces one text in one file.
type change struct{ message, path, before, after string }

func (s *Site) apply(c change) error {
	path := filepath.Join(s.Dir, c.path)
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, bytes.Replace(text, []byte(c.before), []byte(c.after), 1), 0o600)
	}
	if err != nil {
		return err
	}
	return s.commit(c.message)
}

var history = []change{
	{"Add a user, with a mistake", "pillar/common.sls", "  deploy: {}\n", "  deploy: {}\n  monitor:\n"},
	{"Mend the new user", "pillar/common.sls", "  monitor:\n", "  monitor: {shell: /usr/sbin/nologin}\n"},
	{"Move the web servers' port", "pillar/web.sls", "8080", "8443"},
}

// Play pushes the site's history to its server, reports some made-up runs, and leaves a branch with a mistake.
func (s *Site) Play(ctx context.Context, server *api.Client) error {
	var served []string
	sync := func() error {
		status, err := server.Sync(ctx)
		if err == nil {
			served = append(served, status.Envs[0].ServedRelease)
		}
		return err
	}
	err := sync()
	for i := 0; err == nil && i < len(history); i++ {
		err = errors.Join(s.apply(history[i]), sync())
	}
	if err != nil {
		return err
	}
	const reason = "this run is made up for the demo"
	latest := served[len(served)-1]
	for minion, run := range map[string]api.Run{
		"web1": {Outcome: api.RunSucceeded, Release: latest, Succeeded: 9, Changed: 2},
		"web2": {Outcome: api.RunSucceeded, Release: served[0], Succeeded: 8},
		"db1":  {Outcome: api.RunFailed, Release: latest, Succeeded: 6, Failed: 1, Failures: []string{"service.running in db"}},
	} {
		run.Reason, run.Seconds = reason, 2.5
		err = errors.Join(err, server.NoteRun(ctx, minion, run))
	}
	check := func() error { _, err := server.Report(ctx, BrokenBranch); return err }
	return errors.Join(err,
		s.work.Checkout(&git.CheckoutOptions{Branch: plumbing.NewBranchReferenceName(BrokenBranch), Create: true}),
		s.apply(change{"Misspell a requisite", "states/web/init.sls", "file: nginx-config", "file: nginx-conf"}),
		s.work.Checkout(&git.CheckoutOptions{Branch: plumbing.Main}),
		sync(),
		check(),
	)
}
