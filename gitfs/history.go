package gitfs

import (
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// History returns the commits that some tips reach without passing one of known, which may be nil.
func (v *View) History(tips []string, known map[string]bool) map[string]bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	reached := map[string]bool{}
	for next := append([]string(nil), tips...); len(next) > 0; {
		id := next[len(next)-1]
		if next = next[:len(next)-1]; id == "" || reached[id] || known[id] {
			continue
		}
		reached[id] = true
		// A shallow remote lacks the older commits.
		if commit, err := object.GetCommit(v.storage, plumbing.NewHash(id)); err == nil {
			for _, parent := range commit.ParentHashes {
				next = append(next, parent.String())
			}
		}
	}
	return reached
}

// Descends reports whether a commit is another, or comes after it. The search goes by distance, so a plain push costs only its own commits.
func (v *View) Descends(commit, from string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	wanted, seen := plumbing.NewHash(from), map[plumbing.Hash]bool{}
	for queue := []plumbing.Hash{plumbing.NewHash(commit)}; len(queue) > 0; queue = queue[1:] {
		if queue[0] == wanted {
			return true
		}
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		if c, err := object.GetCommit(v.storage, queue[0]); err == nil {
			queue = append(queue, c.ParentHashes...)
		}
	}
	return false
}

// keepDefaultBranch keeps a deleted default branch from being replaced by a guess, which may be a stale one. It remembers across restarts.
func (m *Mirror) keepDefaultBranch(v *View) {
	path := m.dir + ".default"
	text, _ := os.ReadFile(path) // there is none at first
	switch last := strings.TrimSpace(string(text)); {
	case last != "" && v.guessedDefault:
		v.DefaultBranch = last
	case last != v.DefaultBranch && os.MkdirAll(m.dir, 0o700) == nil:
		_ = os.WriteFile(path, []byte(v.DefaultBranch+"\n"), 0o600) // the next fetch tries again
	}
}
