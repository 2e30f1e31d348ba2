package httpapi

import (
	"net/http"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
	"github.com/saltern/saltern/internal/report"
)

func (s *server) trace(c *call) (*compiler.Trace, error) {
	if err := s.allowCompile(c); err != nil {
		return nil, err
	}
	t, _, err := s.p.Judge.Trace(c.r.Context(), c.vars["minion"], c.param("saltenv"), c.param("release"))
	return t, err
}

func (s *server) explain(c *call) error {
	t, err := s.trace(c)
	if err != nil {
		return err
	}
	var all []plan.Explanation
	if all, err = t.ExplainAll(c.param("state")); err != nil {
		return pipeline.AsProblem(http.StatusNotFound, err)
	}
	return c.json(object{"states": all}, nil)
}

func (s *server) graph(c *call) error {
	write, known := map[string]func(*plan.Graph) string{"": nil, "json": nil, "dot": report.DOT, "mermaid": report.Mermaid}[c.param("format")]
	if !known {
		return api.Problemf(http.StatusBadRequest, "format must be json, dot or mermaid")
	}
	t, err := s.trace(c)
	if err != nil {
		return err
	}
	if write == nil {
		return c.json(t.Graph, nil)
	}
	return c.text("text/plain; charset=utf-8", []byte(write(&t.Graph)))
}

func (s *server) who(c *call) error {
	if err := s.allowCompile(c); err != nil {
		return err
	}
	ctx, cancel := s.patient(c)
	defer cancel()
	return c.json(s.p.Judge.Who(ctx, c.param("saltenv"), compiler.Question{Kind: c.param("kind"), Subject: c.param("subject")}))
}
