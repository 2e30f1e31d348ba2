package demo

import (
	"encoding/json"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"code.gitea.io/sdk/gitea"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
)

// forge answers as much of Gitea's API as a server asks. Each branch that main has not merged, but for StagedBranch, is an open pull request.
// What is posted to it is dropped, since the pages show the same.
type forge struct {
	remote string

	mu      sync.Mutex
	numbers map[string]int64
}

// serveForge starts one on loopback, and returns its server and its address.
func serveForge(remote string) (*http.Server, string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	server := &http.Server{Handler: &forge{remote: remote, numbers: map[string]int64{}}, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends when it is closed
	return server, "http://" + listener.Addr().String(), nil
}

func (f *forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var answer any = []struct{}{}
	var err error
	if r.Method != http.MethodGet {
		answer = map[string]int{"id": 1}
	} else if strings.HasSuffix(r.URL.Path, "/pulls") {
		answer, err = f.pulls()
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_ = json.NewEncoder(w).Encode(answer) // the client is gone
}

func (f *forge) pulls() (open []gitea.PullRequest, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// A repository that stays open does not see the packs of later pushes.
	repo, err := git.PlainOpen(f.remote)
	if err != nil {
		return nil, err
	}
	tip, err := repo.Reference(plumbing.Main, true)
	if err != nil {
		return nil, err
	}
	target, err := repo.CommitObject(tip.Hash())
	if err != nil {
		return nil, err
	}
	branches, err := repo.Branches()
	if err != nil {
		return nil, err
	}
	err = branches.ForEach(func(branch *plumbing.Reference) error {
		head, err := repo.CommitObject(branch.Hash())
		if err != nil {
			return err
		}
		if isMerged, err := head.IsAncestor(target); isMerged || err != nil || branch.Name().Short() == StagedBranch {
			return err
		}
		name := branch.Name().Short()
		if f.numbers[name] == 0 {
			f.numbers[name] = int64(len(f.numbers) + 1)
		}
		title, _, _ := strings.Cut(head.Message, "\n")
		open = append(open, gitea.PullRequest{
			Index: f.numbers[name], Title: title, Head: &gitea.PRBranchInfo{Ref: name, Sha: head.Hash.String()}, Base: &gitea.PRBranchInfo{Ref: plumbing.Main.Short()},
		})
		return setRef(repo, plumbing.NewHashReference(plumbing.ReferenceName("refs/pull/"+strconv.FormatInt(f.numbers[name], 10)+"/head"), head.Hash))
	})
	return open, err
}
