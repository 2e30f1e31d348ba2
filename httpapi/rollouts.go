package httpapi

import (
	"cmp"

	"github.com/saltern/saltern/httpapi/api"
)

// control makes the handler of an operator's action on a saltenv.
func control[T any](act func(by *api.Token, a api.Action) (T, error)) func(*call) error {
	return func(c *call) error {
		action, err := decode[api.Action](c)
		if err != nil {
			return err
		}
		// Every other route takes it there, and acting on base instead would be a nasty surprise.
		action.Saltenv = cmp.Or(action.Saltenv, c.param("saltenv"))
		return c.json(act(c.token, action))
	}
}

func (s *server) rollout(c *call) error { return c.json(s.p.Rollout(c.param("saltenv"))) }

func (s *server) steer(how string) func(*call) error {
	return s.changes(control(func(by *api.Token, a api.Action) (*api.Rollout, error) { return s.p.SteerRollout(by, how, a) }))
}

func (s *server) assign(c *call) error {
	assignment, err := decode[api.Assignment](c)
	if err != nil {
		return err
	}
	minions, err := s.p.Assign(c.r.Context(), c.token.Name, assignment)
	return c.json(object{"minions": minions}, err)
}
