package httpapi

import (
	"io"
	"net/http"
	"strings"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

// granted lets only a token with a grant through. A join token's role is all that it needs.
func granted(flag string, has func(*api.Token) bool, handle func(*call) error) func(*call) error {
	return func(c *call) error {
		if c.token.Role != api.RoleJoin && !has(c.token) {
			return api.Problemf(http.StatusForbidden, "the token %s lacks this grant; make one with `saltern token create NAME --role master %s`", c.token.Name, flag)
		}
		c.w.Header().Set("Cache-Control", "no-store")
		return handle(c)
	}
}

func withPillarGrant(handle func(*call) error) func(*call) error {
	return granted("--pillar", func(t *api.Token) bool { return t.ReadsPillar }, handle)
}

func withEnrolGrant(handle func(*call) error) func(*call) error {
	return granted("--enrol", func(t *api.Token) bool { return t.Enrols }, handle)
}

// envs is the status, which is also what a master's backend asks for at each update.
func (s *server) envs(c *call) error {
	// Modules from before the parameter are known by their client.
	if c.param("master") != "" || strings.HasPrefix(c.r.UserAgent(), "Python-urllib/") {
		if c.token.Role == api.RoleMaster || c.token.Role == api.RoleFileserver {
			s.p.NoteMaster(c.token, c.param("master"), c.param("pillar") == "true")
		}
	}
	return s.status(c)
}

func (s *server) pillar(c *call) error {
	return c.json(s.p.Pillar(c.param("saltenv"), c.param("release")))
}

func (s *server) pillarTree(c *call) (*pipeline.PillarTree, error) {
	return s.p.PillarTree(c.param("saltenv"), c.param("release"), c.vars["snapshot"])
}

func (s *server) pillarFiles(c *call) error {
	tree, err := s.pillarTree(c)
	if err != nil {
		return err
	}
	return c.json(object{"files": tree.Files()}, nil)
}

func (s *server) pillarBlob(c *call) error {
	tree, err := s.pillarTree(c)
	if err != nil {
		return err
	}
	content, err := tree.Open(c.vars["sha256"])
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	header := c.w.Header()
	header["Content-Type"], header["X-Content-Type-Options"], c.streaming = octetStreams, noSniff, true
	_, err = io.Copy(c.w, content)
	return err
}
