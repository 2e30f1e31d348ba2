package httpapi

import "github.com/saltern/saltern/httpapi/api"

func (s *server) noteRun(c *call) error {
	run, err := decodeLimited[api.Run](s, c)
	if err != nil {
		return err
	}
	return c.done(s.p.NoteRun(c.r.Context(), c.vars["minion"], run))
}

func (s *server) noteMasterRuns(c *call) error {
	given, err := decodeLimited[api.MasterRuns](s, c)
	if err != nil {
		return err
	}
	return c.json(s.p.NoteMasterRuns(c.r.Context(), given.Runs))
}

func (s *server) runs(c *call) error {
	runs, err := s.p.Runs(c.vars["minion"])
	return c.json(object{"runs": runs}, err)
}

func (s *server) failures(c *call) error {
	if err := s.allowCompile(c); err != nil {
		return err
	}
	failures, err := s.p.Failures(c.r.Context(), c.param("saltenv"), c.param("minion"))
	return c.json(object{"failures": failures}, err)
}

func (s *server) drift(c *call) error { return c.json(s.p.Drift(c.param("saltenv"))) }
