// Package demo makes a git repository of a small example site, with a configuration that serves it.
package demo

import (
	"bytes"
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

// Make writes the folder repo and the file saltern.yaml into an empty folder, and returns their paths.
func Make(dir, listen string) (repo, config string, err error) {
	repo, config = filepath.Join(dir, "repo"), filepath.Join(dir, "saltern.yaml")
	files, _ := fs.Sub(site, "site") // it is embedded
	if err := os.CopyFS(repo, files); err != nil {
		return "", "", err
	}
	return repo, config, errors.Join(commitAll(repo), os.WriteFile(config, fmt.Appendf(nil, configuration, listen), 0o600))
}

func commitAll(dir string) error {
	repo, err := git.PlainInitWithOptions(dir, &git.PlainInitOptions{InitOptions: git.InitOptions{DefaultBranch: plumbing.Main}})
	if err != nil {
		return err
	}
	work, err := repo.Worktree()
	if err != nil {
		return err
	}
	commit := func(message string) error {
		if err := work.AddWithOptions(&git.AddOptions{All: true}); err != nil {
			return err
		}
		_, err := work.Commit(message, &git.CommitOptions{Author: &object.Signature{Name: "saltern demo", Email: "demo@example.com", When: time.Now()}})
		return err
	}
	misspell := func() error {
		path := filepath.Join(dir, "states", "web", "init.sls")
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, bytes.Replace(text, []byte("file: nginx-config"), []byte("file: nginx-conf"), 1), 0o600)
	}
	return errors.Join(
		commit("Add the example site"),
		work.Checkout(&git.CheckoutOptions{Branch: plumbing.NewBranchReferenceName(BrokenBranch), Create: true}),
		misspell(),
		commit("Misspell a requisite"),
		work.Checkout(&git.CheckoutOptions{Branch: plumbing.Main}),
	)
}
