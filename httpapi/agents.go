package httpapi

import "github.com/saltern/saltern/httpapi/api"

func (s *server) enrol(c *call) error {
	enrolment, err := decode[api.Enrolment](c)
	if err != nil {
		return err
	}
	return c.json(s.p.Enrol(c.token, enrolment))
}

func (s *server) mine(c *call) error {
	query, err := decodeLimited[api.MineQuery](s, c)
	if err != nil {
		return err
	}
	c.w.Header().Set("Cache-Control", "no-store")
	return c.json(s.p.Mine(c.r.Context(), c.vars["minion"], query))
}

func (s *server) export(c *call) error {
	export, err := decode[api.Export](c)
	if err != nil {
		return err
	}
	return c.json(s.p.Export(c.token.Name, export))
}

// decodeLimited reads the body of a request that counts towards its token's compile_rate.
func decodeLimited[T any](s *server, c *call) (v T, err error) {
	if err := s.allowCompile(c); err != nil {
		return v, err
	}
	return decode[T](c)
}
