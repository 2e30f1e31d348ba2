package httpapi

import (
	"net/url"
	"sync"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

func (s *server) plan(c *call) error {
	poller, err := c.poller()
	// An agent has just sent its grains.
	if c.token.Role == api.RoleMinion && poller.wait == 0 {
		s.freshen(c)
	}
	var p *pipeline.Plan
	for again := err == nil; again && err == nil; {
		p, err = s.p.Plan(c.r.Context(), c.vars["minion"], c.param("saltenv"), c.param("release"), func() error { return s.allowCompile(c) })
		if err == nil {
			again, err = s.again(c, &poller, p.ETag, p.Promoted, p.Changed)
		}
	}
	if err != nil || c.unchanged(p.ETag, p.Release) {
		return err
	}
	return c.writePlan(p)
}

func (s *server) compile(c *call) error {
	request, err := decodeLimited[api.PlanRequest](s, c)
	if err != nil {
		return err
	}
	s.freshen(c)
	p, err := s.p.Compile(c.r.Context(), c.vars["minion"], request)
	if err != nil {
		return err
	}
	c.w.Header().Set("Saltern-Release", p.Release)
	for _, name := range p.Matched {
		c.w.Header().Add("Saltern-Saltenv", url.QueryEscape(name))
	}
	return c.writePlan(p)
}

var planBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *call) writePlan(p *pipeline.Plan) error {
	buffer := planBuffers.Get().(*[]byte)
	defer planBuffers.Put(buffer)
	*buffer = append(p.Encoded().AppendJSON((*buffer)[:0]), '\n')
	// A plan holds pillar.
	c.w.Header().Set("Cache-Control", "no-store")
	return c.text("application/json", *buffer)
}
