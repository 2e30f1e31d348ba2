package httpapi

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/textfile"
)

type object = map[string]any

func (s *server) ready(c *call) error {
	if !s.p.Ready() {
		return api.Problemf(http.StatusServiceUnavailable, "the first release is still being built")
	}
	return c.text("text/plain; charset=utf-8", []byte("ready\n"))
}

func (s *server) status(c *call) error { return c.json(s.p.Status(), nil) }

func (s *server) sync(c *call) error {
	ctx, cancel := s.patient(c)
	defer cancel()
	if err := s.p.Sync(ctx); err != nil {
		return err
	}
	return s.status(c)
}

func (s *server) report(c *call) error {
	ctx, cancel := s.patient(c)
	defer cancel()
	return c.json(s.p.Judge.Report(ctx, c.param("saltenv")))
}

func (s *server) history(c *call) error {
	history, err := s.p.History(c.param("saltenv"))
	return c.json(object{"history": history, "builds": s.p.Builds(c.param("saltenv"))}, err)
}

func (s *server) audit(c *call) error {
	limit, err := strconv.Atoi(cmp.Or(c.param("limit"), "100"))
	if err != nil || limit < 1 || limit > records.MaxEvents {
		return api.Problemf(http.StatusBadRequest, "limit must be a number from 1 to %d", records.MaxEvents)
	}
	events, err := s.p.Audit(limit)
	return c.json(object{"events": events}, err)
}

func (s *server) minions(c *call) error { return c.json(object{"minions": s.p.Minions()}, nil) }
func (s *server) minion(c *call) error  { return c.json(s.p.Minion(c.vars["minion"])) }

func (s *server) patchMinion(c *call) error {
	// Each change costs a compile.
	if c.token.Role == api.RoleMinion {
		if err := s.allowCompile(c); err != nil {
			return err
		}
	}
	patch, err := decode[api.MinionPatch](c)
	if err != nil {
		return err
	}
	return c.json(s.p.Patch(c.token, c.vars["minion"], patch))
}

func (s *server) removeMinion(c *call) error {
	return c.done(s.p.Remove(c.token.Name, c.vars["minion"]))
}

func (s *server) importMinions(c *call) error {
	kind, known := map[string]inventory.Kind{"": inventory.Grains, "grains": inventory.Grains, "pillar": inventory.Pillar}[c.param("kind")]
	if !known {
		return api.Problemf(http.StatusBadRequest, "kind must be grains or pillar")
	}
	text, err := c.body(maxImport)
	if err != nil {
		return err
	}
	if text, err = textfile.Decode(text); err != nil {
		return api.Problemf(http.StatusBadRequest, "cannot read the %s: %v", kind, err)
	}
	return c.json(s.p.Import(c.token.Name, kind, text))
}

func (s *server) tokens(c *call) error { return c.json(object{"tokens": s.p.Tokens()}, nil) }

func (s *server) createToken(c *call) error {
	token, err := decode[api.Token](c)
	if err != nil {
		return err
	}
	c.w.Header().Set("Cache-Control", "no-store")
	return c.json(s.p.CreateToken(c.token.Name, token))
}

func (s *server) revokeToken(c *call) error {
	return c.done(s.p.Auth.Revoke(c.token.Name, c.vars["name"]))
}

func (s *server) backup(c *call) error {
	if c.w.Header()["Content-Type"] = octetStreams; c.r.Method == http.MethodHead {
		return nil
	}
	c.streaming = true
	return s.p.Backup(c.token.Name, c.w)
}
