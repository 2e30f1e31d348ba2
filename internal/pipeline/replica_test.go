package pipeline

import (
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/testsite"
)

var must = testsite.Must

func openSmall(t *testing.T) (*Pipeline, *testsite.Repo) {
	repo := testsite.NewRepo(t)
	repo.Push(testsite.Files{"motd.txt": "one\n"})
	c, err := config.Parse("gitfs_remotes: ['"+repo.Bare+"']\n", t.TempDir())
	must(t, err)
	p, err := Open(t.Context(), c, "secret", slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { must(t, p.Close()) })
	return p, repo
}

func TestALaggingReplicaCannotGetRoundTheGate(t *testing.T) {
	p, repo := openSmall(t)
	for saltenv, isUnlisted := range map[string]bool{"base": false, repo.Git("rev-parse", "HEAD"): true} {
		var answer holderAnswer
		must(t, json.Unmarshal(p.answerReplica(t.Context(), records.Put("", errandForHolder{"unlisted", saltenv}).Value), &answer))
		if answer.Problem != nil || (answer.Release != nil) != isUnlisted {
			t.Errorf("%s gives %v and the release %+v", saltenv, answer.Problem, answer.Release)
		}
	}
}
