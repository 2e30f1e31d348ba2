package demo

import (
	"bytes"
	"embed"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

//go:embed site
var site embed.FS

// Site is the example's repository: a bare Remote, and a clone of it in Dir.
type Site struct {
	Dir, Remote string

	clone, bare *git.Repository
	work        *git.Worktree
}

// newSite pushes the example site to the branch main of a new repository.
func newSite(dir string) (s *Site, err error) {
	s = &Site{Dir: filepath.Join(dir, "site"), Remote: filepath.Join(dir, "site.git")}
	files, _ := fs.Sub(site, "site") // it is embedded
	if err := os.CopyFS(s.Dir, files); err != nil {
		return nil, err
	}
	onMain := git.InitOptions{DefaultBranch: plumbing.Main}
	if s.bare, err = git.PlainInitWithOptions(s.Remote, &git.PlainInitOptions{InitOptions: onMain, Bare: true}); err != nil {
		return nil, err
	}
	if s.clone, err = git.PlainInitWithOptions(s.Dir, &git.PlainInitOptions{InitOptions: onMain}); err != nil {
		return nil, err
	}
	if s.work, err = s.clone.Worktree(); err != nil {
		return nil, err
	}
	_, err = s.clone.CreateRemote(&config.RemoteConfig{Name: git.DefaultRemoteName, URLs: []string{s.Remote}})
	return s, errors.Join(err, s.clone.CreateBranch(&config.Branch{Name: plumbing.Main.Short(), Remote: git.DefaultRemoteName, Merge: plumbing.Main}), s.commit("Add the example site"))
}

// commit commits every change, and pushes it.
func (s *Site) commit(message string) error {
	if err := s.work.AddWithOptions(&git.AddOptions{All: true}); err != nil {
		return err
	}
	if _, err := s.work.Commit(message, &git.CommitOptions{Author: &object.Signature{Name: "saltern demo", Email: "demo@example.com", When: time.Now()}}); err != nil {
		return err
	}
	return s.push()
}

// push copies the present branch itself, since go-git's Push runs git for a local remote, and the demo must work without it.
func (s *Site) push() error {
	head, err := s.clone.Head()
	if err != nil {
		return err
	}
	objects, err := s.clone.Storer.IterEncodedObjects(plumbing.AnyObject)
	if err != nil {
		return err
	}
	err = objects.ForEach(func(o plumbing.EncodedObject) error {
		_, err := s.bare.Storer.SetEncodedObject(o)
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(setRef(s.bare, head), setRef(s.clone, plumbing.NewHashReference(plumbing.NewRemoteReferenceName(git.DefaultRemoteName, head.Name().Short()), head.Hash())))
}

// setRef renames the ref's file into place, as git does. go-git empties it first, and a fetch may come just then.
func setRef(repo *git.Repository, ref *plumbing.Reference) error {
	root := repo.Storer.(*filesystem.Storage).Filesystem().Root()
	path, written := filepath.Join(root, ref.Name().String()), filepath.Join(root, url.PathEscape(ref.Name().String()))
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(written, []byte(ref.Hash().String()+"\n"), 0o600), os.Rename(written, path))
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

// propose makes a change on a new branch.
func (s *Site) propose(branch string, c change) error {
	return errors.Join(
		s.work.Checkout(&git.CheckoutOptions{Branch: plumbing.NewBranchReferenceName(branch), Create: true}),
		s.apply(c),
		s.work.Checkout(&git.CheckoutOptions{Branch: plumbing.Main}),
	)
}
