package httpapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/saltern/saltern/httpapi/api"
)

// changes makes a handler one that a replica runs only on current data, and again if another replica's change gets in between.
func (s *server) changes(handle func(*call) error) func(*call) error {
	return func(c *call) error {
		if err := s.p.CatchUp(c.r.Context()); err != nil {
			return err
		}
		return s.p.Insist(c.r.Context(), func() error {
			// Catching up may have brought the token's end.
			if err := s.authenticate(c); err != nil {
				return err
			}
			return handle(c)
		})
	}
}

// freshen catches a replica up if that is quick, and reports whether it did. A balancer may have sent the client's last request to another.
func (s *server) freshen(c *call) bool {
	if !s.p.IsReplica() {
		return false
	}
	ctx, cancel := context.WithTimeout(c.r.Context(), time.Second)
	defer cancel()
	return s.p.CatchUp(ctx) == nil
}

// mayBeLag reports whether a refusal could come of a token, a minion or a release that is new.
func mayBeLag(c *call, err error) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && (problem.Status == http.StatusNotFound || (problem.Status == http.StatusUnauthorized && c.r.Header["Authorization"] != nil))
}
