package outbox

import (
	"context"
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/forge"
)

// ToForge returns a Poster's Send for a forge.
func ToForge(writer forge.Forge) func(context.Context, *Post) error {
	return (&forgeSender{writer, map[int64]int64{}}).send
}

type forgeSender struct {
	writer forge.Forge
	// comments holds our comment's id on each pull request.
	comments map[int64]int64
}

func (s *forgeSender) send(ctx context.Context, p *Post) error {
	switch {
	case p.Status != nil:
		return s.writer.SetStatus(ctx, *p.Status)
	case p.Check != nil:
		return s.writer.AddCheck(ctx, *p.Check)
	}
	// After any failure the id is looked up again: the comment may have been deleted, or made though the answer was lost.
	id, known := s.comments[p.Pull]
	if delete(s.comments, p.Pull); !known {
		comments, err := s.writer.Comments(ctx, p.Pull)
		if err != nil {
			return err
		}
		marker, _, _ := strings.Cut(p.Comment, "\n")
		if i := slices.IndexFunc(comments, func(c forge.Comment) bool { return strings.HasPrefix(c.Body, marker) }); i >= 0 {
			id = comments[i].ID
		}
	}
	id, err := s.writer.PutComment(ctx, p.Pull, forge.Comment{ID: id, Body: p.Comment})
	if err == nil {
		s.comments[p.Pull] = id
	} else if known && forge.IsRefused(err) {
		return s.send(ctx, p)
	}
	return err
}
