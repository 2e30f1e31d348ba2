package gitfs

import (
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Description is what people know a commit by.
type Description struct {
	// Subject is the message's first paragraph, on one line. Author is a name, without an address.
	Subject, Author string
	// At is when it was committed.
	At time.Time
}

const maxDescribed = 200

// Describe reads a commit. One that Merge made up has no description.
func (v *View) Describe(id string) (Description, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.merged[plumbing.NewHash(id)] != nil {
		return Description{}, nil
	}
	commit, err := object.GetCommit(v.storage, plumbing.NewHash(id))
	if err != nil {
		return Description{}, err
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(strings.ReplaceAll(commit.Message, "\r", "")), "\n\n")
	return Description{oneLine(subject), oneLine(commit.Author.Name), commit.Committer.When.UTC()}, nil
}

func oneLine(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > maxDescribed {
		runes = append(runes[:maxDescribed-1], '…')
	}
	return string(runes)
}
