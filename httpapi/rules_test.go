package httpapi

import "testing"

func TestTheGateFollowsTheTeamsRules(t *testing.T) {
	const managed = "/a:\n  file.managed:\n    - contents: a\n"
	h := serve(t, files{
		"states/top.sls": "base: {'*': [app]}", "states/app.sls": managed,
		"pillar/top.sls": "base: {'*': [app]}", "pillar/app.sls": "port: 80\n",
	}, `rules: [{name: needs-mode, message: it has no mode, states: file.managed, require: "'mode' in state"}],
		pillar_schemas: [{target: 'web*', schema: {properties: {port: {type: integer}}}}]`)
	// The first release breaks the rule already, which holds nothing that follows.
	served := h.Push(files{"pillar/app.sls": "port: 81\n"})
	h.expect("base", served, "")

	h.Push(files{"states/app.sls": managed + "/b:\n  file.managed:\n    - contents: b\n", "saltern.yaml": "saltern: {severity: {needs-mode: off}}\n"})
	h.expect("base", served, "errors")
	h.holds("/v1/report", `"code":"needs-mode","file":"states/app.sls","line":5`)

	h.Push(files{"states/app.sls": managed, "pillar/app.sls": "port: eighty\n"})
	h.expect("base", served, "errors")
	h.holds("/v1/report", `the pillar key 'port' has the type string, but must be integer`)

	h.expect("base", h.Push(files{"pillar/app.sls": "port: eighty  # saltern: ignore=pillar-schema\n"}), "")
}
