package gitfs

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/client"
	"github.com/go-git/go-git/v5/plumbing/transport/server"
)

// openSession has git serve a local repository where it is installed, since go-git walks the whole history for each fetch.
func openSession(endpoint *transport.Endpoint, auth transport.AuthMethod) (transport.UploadPackSession, error) {
	if endpoint.Protocol == "file" {
		if _, err := exec.LookPath("git"); err != nil {
			return openWithoutGit(endpoint)
		}
	}
	protocol, err := client.NewClient(endpoint)
	if err != nil {
		return nil, err
	}
	return protocol.NewUploadPackSession(endpoint, auth)
}

func openWithoutGit(endpoint *transport.Endpoint) (transport.UploadPackSession, error) {
	path := endpoint.Path
	// A file URL puts a slash before a Windows drive.
	if rest := strings.TrimPrefix(path, "/"); filepath.VolumeName(rest) != "" {
		path = rest
	}
	repo, err := git.PlainOpenWithOptions(path, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return nil, err
	}
	session, err := server.NewServer(server.MapLoader{endpoint.String(): repo.Storer}).NewUploadPackSession(endpoint, nil)
	return peelingSession{session, repo.Storer}, err
}

// peelingSession adds what annotated tags point at, which go-git's server leaves out.
type peelingSession struct {
	transport.UploadPackSession
	objects storer.EncodedObjectStorer
}

func (s peelingSession) AdvertisedReferencesContext(ctx context.Context) (*packp.AdvRefs, error) {
	refs, err := s.UploadPackSession.AdvertisedReferencesContext(ctx)
	if err != nil {
		return nil, err
	}
	for name, target := range refs.References {
		// A tag may point at another. Only a damaged repository has a circle of them.
		for seen := map[plumbing.Hash]bool{}; strings.HasPrefix(name, "refs/tags/") && !seen[target]; {
			tag, err := object.GetTag(s.objects, target)
			if errors.Is(err, plumbing.ErrObjectNotFound) {
				break
			} else if err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", name, err)
			}
			seen[target], target, refs.Peeled[name] = true, tag.Target, tag.Target
		}
	}
	return refs, nil
}
