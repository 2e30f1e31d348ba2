package httpapi

func (s *server) commits(c *call) error {
	r, err := s.p.Judge.LookUp(c.param("saltenv"), c.param("release"))
	if err != nil {
		return err
	}
	commits, err := s.p.Commits(r.ID)
	return c.json(object{"release": r.ID, "commits": commits}, err)
}
