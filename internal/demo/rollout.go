package demo

import (
	"context"
	"errors"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/saltern/saltern/httpapi/api"
)

// StagedBranch has minions of its own, and a rollout that has halted.
const StagedBranch = "staging"

// playRollout pushes a change that no check can fault, and reports that it fails on the canary.
func (s *Site) playRollout(ctx context.Context, server *api.Client) error {
	onBranch := func(create bool, changes ...change) error {
		err := s.work.Checkout(&git.CheckoutOptions{Branch: plumbing.NewBranchReferenceName(StagedBranch), Create: create})
		for _, c := range changes {
			err = errors.Join(err, s.apply(c))
		}
		_, failure := server.Sync(ctx)
		return errors.Join(err, failure, s.work.Checkout(&git.CheckoutOptions{Branch: plumbing.Main}))
	}
	err := onBranch(true,
		change{"Give the saltenv its own top file", "states/top.sls", "base:", "{{ saltenv }}:"},
		change{"Give the saltenv its own pillar", "pillar/top.sls", "base:", "{{ saltenv }}:"})
	for _, id := range []string{"staging1", "staging2", "staging3"} {
		grains := []byte(`{"id": "` + id + `", "os": "Debian", "os_family": "Debian", "role": "web", "num_cpus": 2, "mem_total": 2048}`)
		_, notAdded := server.PatchMinion(ctx, id, api.MinionPatch{Grains: grains, Saltenv: new(StagedBranch)})
		_, notEnrolled := server.CreateToken(ctx, api.Token{Role: api.RoleMinion, Minion: id})
		err = errors.Join(err, notAdded, notEnrolled)
	}
	if err = errors.Join(err, onBranch(false, change{"Pin nginx's version", "states/web/init.sls", "pkg.installed: []", "pkg.installed:\n    - version: 1.99.0"})); err != nil {
		return err
	}
	r, err := awaitRollout(ctx, server, "running")
	if err == nil {
		err = server.NoteRun(ctx, r.Stages[0].Minions[0], api.Run{
			Outcome: api.RunFailed, Reason: madeUp, Release: r.Release, Succeeded: 6, Failed: 2, Seconds: 4.1,
			States: []api.StateResult{
				{ID: "nginx", Function: "pkg.installed", SLS: "web", Failed: true, Comment: "Version '1.99.0' for 'nginx' was not found"},
				{ID: "nginx-config", Function: "file.managed", SLS: "web", Failed: true, Blocked: true, Comment: "One or more requisite failed: web.nginx"},
			},
		})
	}
	if err == nil {
		_, err = awaitRollout(ctx, server, "halted")
	}
	return err
}

func awaitRollout(ctx context.Context, server *api.Client, state string) (*api.Rollout, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ; time.Sleep(20 * time.Millisecond) {
		if r, err := server.Rollout(ctx, StagedBranch); err != nil || r.State == state {
			return r, err
		}
	}
}
