package httpapi

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

// splitSite has two saltenvs in its top file, and pillar in a repository of its own. All three have a web.sls.
type splitSite struct {
	*harness
	pillar *testsite.Repo
}

func serveSplitSite(t *testing.T, own string) splitSite {
	t.Helper()
	t.Parallel()
	pillar := testsite.NewRepo(t)
	commitAs(t, pillar, "Pillar Author", "Add pillar", files{"top.sls": "base:\n  '*': [web]\n", "web.sls": "port: 80\n"})
	h := prepare(t, files{
		"top.sls":    "base:\n  'web*': [web]\nstaging:\n  'db*': [web]\n",
		"web.sls":    "of-base:\n  test.nop:\n    - port: {{ pillar.port }}\n",
		"shared.txt": "shared\n",
	}, fmt.Sprintf("gitfs_remotes: [REPO]\next_pillar: [git: [main %s]]\n", pillar.Bare), own)
	h.PushBranch("staging", files{"web.sls": "# staging\nof-staging:\n  file.managed:\n    - name: /shared\n    - source: salt://shared.txt?saltenv=base\n"})
	h.start()
	h.sync()
	return splitSite{h, pillar}
}

func commitAs(t *testing.T, r *testsite.Repo, author, message string, changed files) string {
	changed.WriteTo(t, r.Work)
	r.Git("add", "-A")
	r.Git("commit", "-q", "--author", author+" <author@example.com>", "-m", message)
	r.Git("push", "-q", "origin", "HEAD")
	return r.Git("rev-parse", "HEAD")
}

func (h *harness) commitsOf(release string) (lines []string) {
	h.t.Helper()
	commits, err := h.Commits(h.t.Context(), "", release)
	must(h.t, err)
	for _, c := range commits {
		lines = append(lines, fmt.Sprint(c.Repository, " ", c.ID, " ", c.Subject, " by ", c.Author, " ", c.Saltenvs, c.Pillarenvs))
	}
	return lines
}

func TestAReleaseNamesEveryCommit(t *testing.T) {
	s := serveSplitSite(t, "promote: manual")
	first := s.pillar.Git("rev-parse", "HEAD")
	second := commitAs(t, s.pillar, "Other Author", "Move the\nport\n\nThe body is left out.", files{"web.sls": "port: 81\n"})
	s.sync()
	states := []string{
		s.Bare + " " + s.Git("rev-parse", "main") + " change by test [base] []",
		s.Bare + " " + s.Git("rev-parse", "staging") + " change by test [staging] []",
	}
	wantHead := append(slices.Clone(states), s.pillar.Bare+" "+second+" Move the port by Other Author [] [base]")
	for release, want := range map[string][]string{"": append(states, s.pillar.Bare+" "+first+" Add pillar by Pillar Author [] [base]"), s.env("base").HeadRelease: wantHead} {
		if got := s.commitsOf(release); !slices.Equal(got, want) {
			t.Errorf("the release %q has\n%s\nwant\n%s", release, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}

	// A store of an earlier version has no such records. The present commits get theirs at the next fetch.
	head := s.env("base").HeadRelease
	s.stop()
	d, err := store.Open(s.storeAndKey())
	must(t, err)
	keys, err := d.Keys(records.OriginPrefix)
	must(t, errors.Join(err, d.WriteAll(records.Deletions(keys)), d.Close()))
	s.start()
	s.sync()
	if got := s.commitsOf(head); !slices.Equal(got, wantHead) || s.env("base").HeadRelease != head {
		t.Errorf("after an upgrade the head has %q", got)
	}
}

func TestADiagnosticSaysWhichOfSeveralFilesOfOneNameItIsIn(t *testing.T) {
	s := serveSplitSite(t, "")
	check := func(want diag.Place) {
		t.Helper()
		s.sync()
		report, err := s.Report(t.Context(), "")
		must(t, err)
		if !slices.ContainsFunc(report.Diagnostics, func(d diag.Diagnostic) bool {
			d.Column = 0
			// Pillar's lines are never shown, and the states' always.
			return d.Place == want && (d.Source == "") == (want.Repository != "")
		}) {
			t.Errorf("got %+v, want one at %+v", report.Diagnostics, want)
		}
	}
	s.PushBranch("staging", files{"web.sls": strings.ReplaceAll(brokenWeb, "\n", "\r\n")})
	check(diag.Place{File: "web.sls", Line: 3, Saltenv: "staging"})
	contains(t, s.env("base").Hold.Detail, "web.sls:3 (saltenv staging)")
	s.pillar.Push(files{"web.sls": "port: {{ absent }}\n"})
	check(diag.Place{File: "web.sls", Line: 1, Repository: s.pillar.Bare})
}
