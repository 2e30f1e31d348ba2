package judge

import (
	"context"
	"slices"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// WithCompileTurn runs a compile on request, once a core is free for it.
func (j *Judge) WithCompileTurn(ctx context.Context, run func() error) error {
	select {
	case j.compiling <- struct{}{}:
		defer func() { <-j.compiling }()
		return run()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// AwaitVerdicts returns once these heads, or later ones, have been judged.
func (j *Judge) AwaitVerdicts(ctx context.Context, envs ...*records.Env) error {
	judged := func(s *saltenvs.State) bool {
		return !slices.ContainsFunc(envs, func(e *records.Env) bool {
			now := s.Envs[e.Name]
			return now != nil && now.Judged < e.Moves && now.Head != now.Served
		})
	}
	if s := j.Saltenvs.Now(); len(s.Failures) > 0 && !judged(s) {
		j.Active.Wake.Raise()
		j.Idle.Wake.Raise()
	}
	_, err := j.Saltenvs.Await(ctx, judged)
	return err
}
