package survey

import (
	"testing"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/testsite"
)

// Whatever a checkout holds, the roots of the configuration that is written can be read back.
func FuzzLook(f *testing.F) {
	f.Add("base:\n  'G@roles:web and L@a,b':\n    - match: compound\n    - app\n", "nodegroups: {a: b}\n", "{% import_yaml '/srv/salt/a.yaml' as a %}")
	f.Add("\ufeffdev:\r\n  web[1-3]*:\r\n    - app\r\n", "ext_pillar: [git: [x]]\n", "include: [a.b]")
	f.Fuzz(func(t *testing.T, top, master, sls string) {
		dir := testsite.Files{"salt/top.sls": top, "etc/master": master, "other dir: #1/app/init.sls": sls}.WriteTo(t, t.TempDir())
		s, err := Look(dir)
		testsite.Must(t, err)
		if len(s.Minions()) == 0 {
			t.Error("no minion is made up")
		}
		s.Settings = ""
		c, err := config.Parse(s.Config(""), dir)
		if err != nil || len(c.FileRoots) == 0 {
			t.Errorf("%v in\n%s", err, s.Config(""))
		}
	})
}
