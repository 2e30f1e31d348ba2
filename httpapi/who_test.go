package httpapi

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/saltern/saltern/compiler/plan"
)

func (h *harness) who(kind, subject, saltenv string) *plan.Reach {
	h.t.Helper()
	h.sync()
	reach, err := h.Who(h.t.Context(), kind, subject, saltenv)
	must(h.t, err)
	return reach
}

func TestNoFileInUseIsSaidToReachNobody(t *testing.T) {
	s := serveSplitSite(t, "promote: always")
	must(t, os.Symlink("real.conf", filepath.Join(s.Work, "link.conf")))
	s.Push(files{
		"web.sls":   "/link:\n  file.managed:\n    - source: salt://link.conf\nsalt-call cp.get_dir salt://tools /opt: cmd.run\n",
		"real.conf": "real\n", "tools/run.sh": "run\n", "_modules/own.py": "# own\n", "old.sls": "old: test.nop\n",
	})
	s.PushBranch("staging", files{"top.sls": "staging:\n  '*': [web, more]\n", "more.sls": "more: test.nop\n", "stale.sls": "stale: test.nop\n"})
	s.pillar.Push(files{"_modules/of_pillar.py": "# of pillar\n", "real.conf": "not of states\n"})
	ofPillar := plan.TreeFile{Name: "real.conf", Repository: s.pillar.Bare, IsPillar: true}

	// First db1 gets staging by base's top file, and then as its own saltenv.
	for _, own := range []string{"base", "staging"} {
		s.assign("db1", own)
		if got := s.who("unreached", "", "base"); !slices.Equal(got.Files, []string{"old.sls"}) || !slices.Equal(got.Unreached, []plan.TreeFile{{Name: "old.sls"}, ofPillar}) {
			t.Errorf("with db1 in %s, base has %+v", own, got)
		}
		if got := s.who("unreached", "", "staging").Files; !slices.Equal(got, []string{"real.conf", "stale.sls"}) {
			t.Errorf("with db1 in %s, staging has %q", own, got)
		}
		if got := s.who("file", "salt://shared.txt", "base"); !slices.Equal(got.Minions, []string{"db1"}) {
			t.Errorf("with db1 in %s, base's shared.txt reaches %+v", own, got)
		}
	}
	if got := s.who("file", "_modules/own.py", "base"); !slices.Equal(got.Minions, []string{"web1"}) || got.Elsewhere != 1 {
		t.Errorf("a module reaches %+v", got)
	}
}
