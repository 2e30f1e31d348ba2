package pyworker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

func TestTheIdentityFollowsWhatPythonCanImport(t *testing.T) {
	dir := testsite.Files{"lib/salt/a.py": "1", "elsewhere/b.py": "1"}.WriteTo(t, t.TempDir())
	testsite.Must(t, os.Symlink(filepath.Join(dir, "elsewhere"), filepath.Join(dir, "lib", "linked")))
	testsite.Must(t, os.Symlink(dir, filepath.Join(dir, "elsewhere", "loop")))
	p := &Pool{python: installation{Path: []string{filepath.Join(dir, "lib"), filepath.Join(dir, "absent.zip")}}}
	for name, counts := range map[string]bool{"lib/salt/a.py": true, "lib/new.py": true, "elsewhere/b.py": true, "lib/salt/__pycache__/a.pyc": false} {
		before := p.Identity()
		if (testsite.Files{name: "22"}).WriteTo(t, dir); (p.Identity() != before) != counts {
			t.Errorf("%s: counting is not %t", name, counts)
		}
	}
}

func TestAJobThatStopsItselfIsRecognised(t *testing.T) {
	if !strings.Contains(source("saltern_worker/main"), ranTooLong) {
		t.Error("the worker has other words for it")
	}
}
