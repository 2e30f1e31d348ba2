package compiler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/testsite"
)

// step writes one state or reaction, whose first argument is on line 3.
func step(function string, arguments ...string) string {
	return "a:\n  " + function + ":\n    - " + strings.Join(arguments, "\n    - ") + "\n"
}

// onMaster is a tree with the file m.sls, and job.sls, which only web minions can render.
func onMaster(text string) string {
	return "-- states/m.sls --\n" + text + "-- states/job.sls --\n{{ pillar.release }}: test.nop\n" +
		"-- pillar/top.sls --\nbase: {'web*': [data]}\n-- pillar/data.sls --\nrelease: r1\n"
}

func atLine(code string, line int) string { return fmt.Sprintf("%s m.sls:%d", code, line) }

const jobFails = "jinja-undefined job.sls:1"

func TestOrchestrations(t *testing.T) {
	state := func(arguments ...string) string { return onMaster(step("salt.state", arguments...)) }
	function := func(arguments ...string) string { return onMaster(step("salt.function", arguments...)) }
	runner := func(arguments ...string) string { return onMaster(step("salt.runner", arguments...)) }
	misleads := atLine("misleading-target", 3)
	tryExamples(t, map[string]example{
		"it is right":                   {state("tgt: 'web*'", "sls: job"), "", ""},
		"it fails for one minion":       {state("tgt: '*'", "sls: [app, job]"), jobFails, "error false pillar has no key 'release'; set the key, or give a default: .get('release', ...); [db1]"},
		"the step gives the pillar":     {state("tgt: '*'", "sls: app,job", "pillar: {release: r2}"), "", ""},
		"it gives unknown pillar":       {state("tgt: '*'", "sls: job", "pillar: {{ pillar.extra | json }}"), "", ""},
		"it gives an unknown value":     {state("tgt: '*'", "sls: job", "pillar: {release: {{ pillar.r }}}"), "", ""},
		"it gives other pillar":         {state("tgt: '*'", "sls: job", "pillar: {other: {{ pillar.r }}}"), jobFails, "[db1]"},
		"a target by pillar":            {state("tgt: 'not I@release:r1'", "tgt_type: compound", "sls: job"), jobFails, "[db1]"},
		"an unknown target":             {state("tgt: {{ pillar.hosts }}", "sls: job"), "", ""},
		"for some answers":              {onMaster("{% if pillar.go %}\n" + step("salt.state", "tgt: '*'", "sls: job") + "{% endif %}\n"), jobFails, "warning true"},
		"after a refresh":               {onMaster("saltutil.refresh_pillar:\n  salt.function: [tgt: '*']\n" + step("salt.state", "tgt: '*'", "sls: job")), jobFails, "warning true"},
		"through a function":            {function("name: state.apply", "tgt: db1", "arg: [job]"), jobFails, "[db1]"},
		"a missing SLS":                 {state("tgt: nobody", "sls: jbo"), atLine("sls-missing", 4), "did you mean 'job'?"},
		"a partly known SLS":            {state("tgt: nobody", "sls: gone.{{ pillar.x }}"), atLine("sls-missing", 4), ""},
		"another saltenv":               {state("tgt: '*'", "sls: job", "saltenv: dev"), atLine("unknown-saltenv", 4), "warning"},
		"a missing top file":            {state("tgt: '*'", "top: other.sls"), atLine("source-missing", 4), ""},
		"nothing to apply":              {state("tgt: '*'"), atLine("missing-argument", 2), "sls, highstate or top"},
		"a stop on purpose":             {onMaster("{% if pillar.stop %}\n" + step("salt.state", "tgt: '*'", "failhard: true") + "{% endif %}\n"), "", ""},
		"two things to apply":           {state("tgt: '*'", "highstate: true", "sls: job"), atLine("ignored", 5), ""},
		"pillar as a list":              {state("tgt: '*'", "sls: job", "pillar: [release: r2]"), atLine("invalid-argument", 5), ""},
		"an old name for tgt_type":      {state("tgt: 'web*'", "sls: job", "expr_form: glob"), atLine("misspelt-argument", 5), "tgt_type"},
		"a grain as a glob":             {state("tgt: 'os:Debian'", "sls: job"), misleads, "tgt_type: grain"},
		"a list as a glob":              {state("tgt: [web1, db1]", "sls: job"), misleads, "tgt_type: list"},
		"names as a glob":               {state("tgt: web1,db1", "sls: job"), misleads, "tgt_type: list"},
		"a partly known compound":       {state("tgt: 'G@role:{{ pillar.role }}'", "sls: job"), misleads, "tgt_type: compound"},
		"a prefix in a grain":           {state("tgt: 'G@os:Debian'", "tgt_type: grain", "sls: job"), misleads, "compound"},
		"a glob in a list":              {state("tgt: ['web*']", "tgt_type: list", "sls: job"), misleads, "glob"},
		"a nodegroup as a glob":         {state("tgt: edge", "sls: job") + "-- saltern.yaml --\nnodegroups: {edge: 'web*'}\n", misleads, "tgt_type: nodegroup"},
		"a type that does not exist":    {state("tgt: 'os:Debian'", "tgt_type: grains", "sls: job"), atLine("invalid-argument", 4), "did you mean 'grain'?"},
		"hosts of a roster":             {state("tgt: '*'", "ssh: true", "sls: job"), "", ""},
		"a misspelt function":           {function("name: service.restrat", "tgt: '*'"), atLine("execution-call", 3), "restart"},
		"a function's argument":         {function("name: cmd.run", "tgt: '*'"), atLine("execution-call", 3), "needs the argument 'cmd'"},
		"an argument outside kwarg":     {function("name: cmd.run", "tgt: '*'", "arg: [ls]", "cwd: /"), atLine("ignored", 6), "under kwarg"},
		"a keyword as text":             {function("name: cmd.run", "tgt: '*'", "arg: ['cmd=ls']"), "", ""},
		"a misspelt runner":             {runner("name: manage.stauts"), atLine("execution-call", 3), "did you mean 'status'?"},
		"a runner's argument":           {runner("name: state.orch", "mods: app", "target: x"), atLine("execution-call", 3), "takes no argument 'target'"},
		"a missing orchestration":       {runner("name: state.orchestrate", "arg: [gone]"), atLine("sls-missing", 4), ""},
		"the tree's own runner":         {runner("name: manage.sweep") + "-- states/_runners/manage.py --\ndef sweep():\n    pass\n", "", ""},
		"a runner from elsewhere":       {runner("name: ceph.check"), "", ""},
		"a wheel function":              {onMaster(step("salt.wheel", "name: key.delete")), atLine("execution-call", 3), "needs the argument 'match'"},
		"parallel runners":              {onMaster(step("salt.parallel_runners", "runners: {b: [name: manage.dwon]}")), atLine("execution-call", 3), "'down'"},
		"it waits for a minion's state": {state("tgt: 'web*'", "sls: job", "require: [test: deployed]") + "-- states/b.sls --\ndeployed: test.nop\n", atLine("requisite-missing", 5), "own states"},
		"it waits for another's step":   {state("tgt: 'web*'", "sls: job", "require: [salt: first]") + "-- states/b.sls --\nfirst:\n  salt.runner: [name: test.arg]\n", "", ""},
		"the master's options":          {state("tgt: {{ opts.interface }}{{ opts['worker_threads'] }}", "sls: job"), "", ""},
		"it has no event":               {state("tgt: {{ data.id }}", "sls: job"), atLine("jinja-undefined", 3), "only a reactor"},
	})
}

func TestReactors(t *testing.T) {
	reactor := func(function string, arguments ...string) string { return onMaster(step(function, arguments...)) }
	const sender = "tgt: {{ data['id'] }}"
	setting := func(entries string) string { return "-- saltern.yaml --\nreactor:\n" + entries + "\n" }
	tryExamples(t, map[string]example{
		"it is right":               {reactor("local.state.apply", sender, "args: [mods: job, pillar: {tag: {{ tag }}}]"), "", ""},
		"it fails for one minion":   {reactor("cmd.state.sls", "tgt: '*'", "arg: [job]"), jobFails, "[db1]"},
		"a missing SLS":             {reactor("local.state.apply", sender, "kwarg: {mods: gone}"), atLine("sls-missing", 4), ""},
		"a missing orchestration":   {reactor("runner.state.orchestrate", "mods: gone"), atLine("sls-missing", 3), ""},
		"no target":                 {reactor("local.test.ping", "ret: mysql"), atLine("missing-argument", 2), "tgt"},
		"a compound as a glob":      {reactor("local.test.ping", "tgt: 'web* and G@os:Debian'"), atLine("misleading-target", 3), "tgt_type"},
		"a misspelt client":         {reactor("loacl.test.ping", sender), atLine("unknown-function", 2), "'local'"},
		"a misspelt function":       {reactor("local.state.aply", sender), atLine("execution-call", 2), "'apply'"},
		"a wheel's argument":        {reactor("wheel.key.accept", "args: [minion: x]"), atLine("execution-call", 2), "'minion'"},
		"an argument astray":        {reactor("local.state.apply", sender, "mods: job"), atLine("ignored", 4), "under args"},
		"positional under args":     {reactor("local.cmd.run", sender, "args: [ls]"), atLine("invalid-argument", 4), ""},
		"positional for a caller":   {reactor("caller.cmd.run", "args: [ls]"), "", ""},
		"both styles":               {reactor("local.cmd.run", sender, "args: [cmd: ls]", "arg: [ls]"), atLine("ignored", 5), ""},
		"a requisite":               {reactor("local.test.ping", sender, "require: [local: b]"), atLine("ignored", 4), "orchestration"},
		"an include":                {onMaster("include: [app]\n" + step("local.test.ping", sender)), atLine("sls-structure", 1), ""},
		"under a condition":         {onMaster("{% if data.act == 'pend' %}\n" + step("wheel.key.acept", "match: x") + "{% endif %}\n"), atLine("execution-call", 3), "warning true"},
		"deployed to the master":    {"/srv/m.sls:\n  file.managed: [source: 'salt://m.sls']\n" + reactor("local.state.aply", sender), atLine("execution-call", 2), ""},
		"named, with a state":       {reactor("pkg.installed", "name: vim") + setting("  - start: [salt://m.sls]"), atLine("unknown-function", 2), "local.state.apply"},
		"named by its path":         {reactor("cmd.run", "name: ls") + setting("  - start: /srv/salt/m.*"), atLine("unknown-function", 2), ""},
		"named and missing":         {setting("  - start:\n    - salt://gone.sls"), "source-missing saltern.yaml:3", ""},
		"named elsewhere":           {setting("  - start: [/srv/reactor/a.sls]"), "", ""},
		"a setting without hyphens": {setting("  start: [salt://app.sls]"), "ignored saltern.yaml:2", ""},
	})
}

func TestSchedules(t *testing.T) {
	job := func(arguments ...string) string {
		return step("schedule.present", append([]string{"function: state.apply", "hours: 1"}, arguments...)...) + onMaster("")
	}
	tryExamples(t, map[string]example{
		"a state's job":       {job("job_args: [job]"), jobFails, "[db1]"},
		"with pillar":         {job("job_kwargs: {mods: job, pillar: {release: r2}}"), "", ""},
		"a missing SLS":       {job("job_args: [gone]"), "sls-missing app.sls:5", "[db1 web1]"},
		"switched off":        {job("job_args: [gone]", "enabled: false"), "", ""},
		"a job in pillar":     {"-- pillar/data.sls --\nschedule:\n  a:\n    function: state.sls\n    args: [gone]\n", "sls-missing pillar/data.sls:4", ""},
		"a job of the master": {"-- saltern.yaml --\nschedule:\n  a:\n    function: state.orchestrate\n    args: [gone]\n", "sls-missing saltern.yaml:4", ""},
	})
}

func TestWhatIsAppliedFollowsEachPush(t *testing.T) {
	files := example{tree: onMaster(step("salt.state", "tgt: 'web*'", "sls: job"))}.files()
	var c compiler.Compiler
	var before *compiler.Build
	for _, push := range []struct {
		changed  testsite.Files
		newError bool
	}{
		{nil, false},
		{testsite.Files{"states/m.sls": step("salt.state", "tgt: '*'", "sls: job")}, true},
		{testsite.Files{"states/app.sls": "b: test.nop"}, false},
		{testsite.Files{"pillar/top.sls": "base: {'*': [data]}"}, false},
		{testsite.Files{"states/job.sls": "{{ pillar.version }}: test.nop"}, true},
		{testsite.Files{"states/m.sls": ""}, false},
	} {
		for name, text := range push.changed {
			files[name] = text
		}
		options := compiler.Options{WholeTree: true, KeepPlans: true}
		b, err := c.Build(t.Context(), files.Release(""), exampleFleet, options, before)
		testsite.Must(t, err)
		sameBuilds(t, b, checked(t, files, "", exampleFleet...))
		if p := b.Plan("db1"); p.Status != plan.OK || len(p.Diagnostics) > 0 {
			t.Errorf("after %v the highstate has %s", push.changed, encode(p.Diagnostics))
		}
		if before != nil && (len(b.Regressions(before).Errors) > 0) != push.newError {
			t.Errorf("%v brings %s", push.changed, encode(b.Regressions(before)))
		}
		before = b
	}
}

func TestWhoCountsWhatStepsApply(t *testing.T) {
	files := example{tree: onMaster(step("salt.state", "tgt: 'web*'", "sls: job")) +
		"-- states/r.sls --\n" + step("local.state.apply", "tgt: {{ data.id }}", "arg: [greet]") +
		"-- states/greet.sls --\ninclude: [motd]\n-- states/motd.sls --\nb: test.nop\n-- states/old.sls --\nc: test.nop\n"}.files()
	for q, want := range map[compiler.Question]plan.Reach{
		{Kind: "sls", Subject: "job"}:  {Minions: []string{"web1"}},
		{Kind: "state", Subject: "r1"}: {Minions: []string{"web1"}},
		{Kind: "sls", Subject: "motd"}: {Unverified: []string{"db1", "web1"}},
		{Kind: "unreached"}:            {Files: []string{"states/old.sls"}},
	} {
		got, err := new(compiler.Compiler).Who(t.Context(), files.Release(""), exampleFleet, compiler.Options{}, q, func() (*compiler.Build, error) {
			return checked(t, files, "", exampleFleet...), nil
		})
		testsite.Must(t, err)
		if !slices.Equal(got.Minions, want.Minions) || !slices.Equal(got.Unverified, want.Unverified) || !slices.Equal(got.Files, want.Files) {
			t.Errorf("%v gives %+v", q, got)
		}
	}
}
