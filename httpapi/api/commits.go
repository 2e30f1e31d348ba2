package api

import (
	"context"
	"time"
)

// Commit is one that a release is compiled from. Of a release that an earlier version stored, only the first remote's ID may be known.
type Commit struct {
	// Repository is a URL without credentials.
	Repository string    `json:"repository"`
	ID         string    `json:"id"`
	Subject    string    `json:"subject"`
	Author     string    `json:"author"`
	At         time.Time `json:"at,omitzero"`
	// Saltenvs and Pillarenvs name what it gives files to.
	Saltenvs   []string `json:"saltenvs,omitempty"`
	Pillarenvs []string `json:"pillarenvs,omitempty"`
}

// Commits lists those of a saltenv's served release, or of the head or earlier release that is named.
func (c *Client) Commits(ctx context.Context, saltenv, release string) ([]Commit, error) {
	answer, err := decode[struct{ Commits []Commit }](c.get(ctx, "/v1/commits", "saltenv", saltenv, "release", release))
	return answer.Commits, err
}
