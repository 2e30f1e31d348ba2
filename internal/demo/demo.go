// Package demo makes a git repository of a small example site, with a forge and a configuration that serves it, and gives it a history.
package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/saltern/saltern/httpapi/api"
)

// BrokenBranch holds a mistake.
const BrokenBranch = "typo"

const configuration = `gitfs_remotes:
  - site.git:
      - root: states
ext_pillar:
  - git:
      - __env__ site.git:
          - root: pillar
saltern:
  listen: %q
  inventory: site/inventory.json
  poll_interval: 2s
  log_level: warn
  saltenvs:
    staging:
      rollout: {stages: [{canaries: 1, soak: 10s}, {percent: 100}]}
  forges:
    - {name: demo, kind: gitea, url: %q, repository: demo/site, remote: site.git, token: unused}
`

// Demo is the example site with all that a server needs for it.
type Demo struct {
	*Site
	// Config is the path of saltern.yaml.
	Config string
	forge  *http.Server
}

// Make lays the demo out in an empty folder, and starts its forge.
func Make(dir, listen string) (d *Demo, err error) {
	d = &Demo{Config: filepath.Join(dir, "saltern.yaml")}
	if d.Site, err = newSite(dir); err != nil {
		return nil, err
	}
	var forgeURL string
	if d.forge, forgeURL, err = serveForge(d.Remote); err != nil {
		return nil, err
	}
	if err = os.WriteFile(d.Config, fmt.Appendf(nil, configuration, listen, forgeURL), 0o600); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close stops the forge.
func (d *Demo) Close() error { return d.forge.Close() }

var history = []change{
	{"Add a user, with a mistake", "pillar/common.sls", "  deploy: {}\n", "  deploy: {}\n  monitor:\n"},
	{"Mend the new user", "pillar/common.sls", "  monitor:\n", "  monitor: {shell: /usr/sbin/nologin}\n"},
	{"Move the web servers' port", "pillar/web.sls", "8080", "8443"},
}

const madeUp = "this run is made up for the demo"

// Play pushes the site's history to its server, reports some made-up runs, and leaves two pull requests, one with a mistake, and a rollout that has halted.
func (s *Site) Play(ctx context.Context, server *api.Client) error {
	var served []string
	sync := func() error {
		status, err := server.Sync(ctx)
		if err == nil {
			served = append(served, status.Envs[0].ServedRelease)
		}
		return err
	}
	err := sync()
	for i := 0; err == nil && i < len(history); i++ {
		err = errors.Join(s.apply(history[i]), sync())
	}
	if err != nil {
		return err
	}
	latest := served[len(served)-1]
	for minion, run := range map[string]api.Run{
		"web1": {Outcome: api.RunSucceeded, Release: latest, Succeeded: 9, Changed: 2},
		"web2": {Outcome: api.RunSucceeded, Release: served[0], Succeeded: 8},
		"db1": {Outcome: api.RunFailed, Release: latest, Succeeded: 6, Failed: 1, States: []api.StateResult{
			{ID: "postgresql", Function: "service.running", SLS: "db", Failed: true, Comment: "Job for postgresql.service failed"},
		}},
	} {
		run.Reason, run.Seconds = madeUp, 2.5
		err = errors.Join(err, server.NoteRun(ctx, minion, run))
	}
	check := func() error { _, err := server.Report(ctx, BrokenBranch); return err }
	return errors.Join(err,
		s.propose(BrokenBranch, change{"Misspell a requisite", "states/web/init.sls", "file: nginx-config", "file: nginx-conf"}),
		s.propose("workers", change{"Double nginx's workers", "states/web/files/nginx.conf", "grains.num_cpus", "grains.num_cpus * 2"}),
		s.playRollout(ctx, server),
		check(),
	)
}
