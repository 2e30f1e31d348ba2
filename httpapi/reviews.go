package httpapi

import (
	"errors"
	"net/http"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/report"
)

func (s *server) diff(c *call) error {
	format := c.param("format")
	if format != "" && format != "json" && format != "text" && format != "markdown" {
		return api.Problemf(http.StatusBadRequest, "format must be json, text or markdown")
	}
	if err := s.allowCompile(c); err != nil {
		return err
	}
	ctx, cancel := s.patient(c)
	defer cancel()
	switch d, err := s.p.Judge.Diff(ctx, c.param("saltenv"), c.param("from"), c.param("to")); {
	case err == nil && format == "text":
		return c.text("text/plain; charset=utf-8", []byte(report.Style{}.Diff(d)))
	case err == nil && format == "markdown":
		return c.text("text/markdown; charset=utf-8", []byte(report.Markdown(d, "", 0)))
	default:
		return c.json(d, err)
	}
}

// hook answers at once. Whatever the event, the server only looks at git and the forge again.
func (s *server) hook(c *call) error {
	_ = http.NewResponseController(c.w).SetReadDeadline(time.Now().Add(30 * time.Second)) // without one, the limit on size still holds
	ok, err := s.p.Hook(c.vars["name"], c.r.Header, http.MaxBytesReader(c.w, c.r.Body, forge.MaxDelivery))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return api.Problemf(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB", forge.MaxDelivery>>20)
	}
	if !ok {
		return api.Problemf(http.StatusBadRequest, "no webhook of this name has a secret that fits the delivery's signature")
	}
	if err != nil {
		return err
	}
	c.w.WriteHeader(http.StatusAccepted)
	return nil
}

// review is what a status links to. A browser has no token, so the link itself is the secret.
func (s *server) review(c *call) error {
	text, err := s.p.Reviews.Text(c.vars["id"])
	if err != nil {
		return err
	}
	header := c.w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Robots-Tag", "noindex")
	return c.text("text/plain; charset=utf-8", []byte(text))
}
