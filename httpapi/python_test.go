//go:build integration && linux

package httpapi

import (
	"strings"
	"testing"
)

func TestPythonOnAServer(t *testing.T) {
	site := with(smallSite, files{
		"states/_modules/own.py": "def port():\n    return __pillar__['port'] + 1\n",
		"states/web.sls":         "web: {test.nop: [port: {{ salt['own.port']() }}]}",
		"pillar/own.sls":         "#!py\ndef run():\n    return {'port': 40 * 2}\n",
	})
	h := serve(t, site, "python: "+findSalt(t)+"/python")
	good := h.env("base").Served
	h.holds("/v1/report", `"verdict":"passed"`)
	// A node gets pillar from Python, and answers its own calls.
	h.holds("/v1/plans/web1", `"pillar":{"port":80}`)
	h.holds("/v1/plans/web1", `"pending":[{"function":"own.port"`)

	h.Push(files{"states/_modules/own.py": "def port():\n    return __pillar__['prot']\n"})
	h.expect("base", good, "errors")
	h.expect("base", h.Push(site), "")

	// A branch's changed Python is parsed and not run.
	h.PushBranch("raises", files{"states/_modules/own.py": "def port():\n    raise ValueError('it ran')\n"})
	h.PushBranch("broken", files{"states/_modules/own.py": "def port(:\n"})
	h.sync()
	if diff := h.holds("/v1/diff?to=raises", `"file":"states/_modules/own.py","reason":"only its syntax is checked`); strings.Contains(diff.body, "it ran") {
		t.Error(diff.body)
	}
	h.holds("/v1/diff?to=broken", `"code":"python-error","file":"states/_modules/own.py","line":1`)

	h.configure(usualSources, "python_in_pull_requests: true, python: "+findSalt(t)+"/python")
	h.start()
	h.sync()
	h.holds("/v1/diff?to=raises", "it ran")
}
