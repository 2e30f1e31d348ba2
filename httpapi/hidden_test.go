package httpapi

import (
	"strings"
	"testing"
)

func TestAHealthyMinionsPageIsHealthyWithItsSecretsHidden(t *testing.T) {
	h := serve(t, files{
		"states/top.sls":   "base:\n  '*': [users]\n  'I@role:web': [web]\n",
		"states/users.sls": "{% for name in pillar.users %}\nuser-{{ name }}: {test.nop: [word: {{ pillar.credentials.split(':')[1] }}]}\n{% endfor %}\n",
		"states/web.sls":   "nginx: pkg.installed\n",
		"pillar/top.sls":   smallSite["pillar/top.sls"],
		"pillar/own.sls":   "credentials: 'admin:Xk29fj'\n",
	}, "")
	_, err := h.Import(t.Context(), "pillar", strings.NewReader("{web1: {role: web, users: [annette, bob]}, db1: {role: db, users: []}}"))
	must(t, err)
	h.holds("/v1/plans/web1", `"status":"ok"`)
	page := h.visitor(adminToken).open("minion?id=web1").body
	contains(t, page, "nginx")
	if strings.Count(page, "user-(hidden ") < 2 || strings.Contains(page, "annette") || strings.Contains(page, "Xk29fj") {
		t.Errorf("the page is %s", page)
	}
	h.holds("/v1/minions/web1/graph", `"status":"ok"`)
}
