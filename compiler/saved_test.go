package compiler_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/testsite"
)

var savedOptions = compiler.Options{KeepPlans: true, WholeTree: true, Program: "test"}

func save(t testing.TB, b *compiler.Build, since compiler.Mark) []byte {
	t.Helper()
	var out bytes.Buffer
	testsite.Must(t, b.Save(&out, since))
	return out.Bytes()
}

// buildFrom builds with a compiler that knows nothing, as a new process does.
func buildFrom(t testing.TB, release *compiler.Release, minions []compiler.Minion, options compiler.Options, saved ...[]byte) *compiler.Build {
	t.Helper()
	b, err := new(compiler.Compiler).BuildFrom(t.Context(), release, minions, options, compiler.Earlier{Saved: saved})
	testsite.Must(t, err)
	return b
}

func (in inputs) compareRestored(t *testing.T) {
	t.Helper()
	options := in.options
	options.KeepPlans, options.WholeTree, options.Program = true, true, "test"
	first := buildFrom(t, in.release, in.minions, options)
	second := buildFrom(t, in.release, in.minions, options, save(t, first, 0))
	if sameBuilds(t, second, first); second.CountSince(compiler.Restored) > 0 {
		t.Errorf("%d results are not restored", second.CountSince(compiler.Restored))
	}
}

// savedVersions adds what only a saved build has to get right: steps, schedules, top files' targets, files that are never read, and hints.
func savedVersions() map[string][]string {
	all := maps.Clone(versions)
	maps.Copy(all, map[string][]string{
		"states/orch/deploy.sls": {"d: {salt.state: [tgt: 'm*1', sls: jobs.once]}", "d: {salt.state: [tgt: 'I@flag:True', tgt_type: compound, sls: [jobs.once, c]]}", "d: test.nop"},
		"states/jobs/once.sls":   {"{{ pillar.app.port }}: test.nop", "once: {file.managed: [name: /o, source: 'salt://files/statik']}", "once: test.nop"},
		"states/jobs/hourly.sls": {"{{ pillar.motd }}: test.nop", "hourly: test.nop", "include: [jobs.once]"},
		"states/files/static":    {"one", "two", "longer"},
		"states/roles/db.sls":    {"db: {file.managed: [name: /db, source: 'salt://files/static']}", "db: {schedule.present: [function: state.apply, job_args: [jobs.hourly], hours: 1]}"},
	})
	all["states/top.sls"] = append(slices.Clip(all["states/top.sls"]), "base: {'*': [a], 'G@role:db': [roles.db], nobody: [extra.one, extra.tow, 5]}",
		"base:\n  '*': [b]\n{% if grains.role == 'db' %}\n  nobody: [roles.web]\n{% endif %}")
	all["pillar/q.sls"] = append(slices.Clip(all["pillar/q.sls"]), "schedule: {job: {function: state.apply, args: [jobs.hourly], hours: 1}}")
	return all
}

func TestRestoredBuildsEqualCleanOnes(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s, options, restored := newChangingSite(seed, savedVersions()), savedOptions, 0
			options.KeepPlans = seed%2 == 0
			var saved [][]byte
			for range 25 {
				s.change()
				b := buildFrom(t, s.files.Release(""), s.minions, options, saved...)
				restored += len(s.minions) - b.Compiled
				saved = [][]byte{save(t, b, 0)}
				// A server goes on from what it has restored, and saves only what it compiles then.
				if s.random.IntN(2) == 0 {
					s.change()
					later, err := new(compiler.Compiler).Build(t.Context(), s.files.Release(""), s.minions, options, b)
					testsite.Must(t, err)
					b, saved = later, [][]byte{save(t, later, b.Mark()), saved[0]}
				}
				clean := buildFrom(t, s.files.Release(""), s.minions, compiler.Options{KeepPlans: true, WholeTree: true, NoCache: true})
				if options.KeepPlans {
					sameBuilds(t, b, clean)
				} else if got, want := encode(b.Report()), encode(clean.Report()); got != want {
					t.Fatalf("restored, the report is\n%s\nand not\n%s", got, want)
				}
			}
			if restored < 5*len(s.minions) {
				t.Errorf("only %d outcomes are restored", restored)
			}
		})
	}
}

func TestOnlyWhatHasChangedSinceASaveIsCompiled(t *testing.T) {
	files, minions, options, settings := testsite.Site(), testsite.Fleet(70), savedOptions, ""
	var saved []byte
	step := func(what string, compiled int) {
		t.Helper()
		b := buildFrom(t, files.Release(settings), minions, options, saved)
		if saved = save(t, b, 0); b.Compiled != compiled {
			t.Errorf("%s compiles %d minions, not %d", what, b.Compiled, compiled)
		}
	}
	step("the first build", 70)
	step("no change", 0)
	files["states/README.md"] = "text"
	step("a file that no plan reads", 0)
	files["states/db/service.sls"] += "db-extra: test.nop\n"
	step("one role's SLS", 10)
	files["states/time/files/m000010/main.conf"] = "own"
	step("a source that one minion has missed", 1)
	minions[5].Facts = "[]"
	step("one minion's record", 1)
	settings = "test: true"
	step("the settings", 70)
	options.Program = "another"
	step("another program", 70)
	options.Decrypt = func(string) (string, error) { return "", nil }
	step("a gpg key", 70)
	options.NoCache = true
	step("NoCache", 70)
}

func TestATimeOutIsNotSaved(t *testing.T) {
	files := oneSLS("{{ ('a' * 60 ~ '!') | regex_match('(a+)+$') }}", "")
	first := buildFrom(t, files.Release(""), []compiler.Minion{web1}, compiler.Options{Program: "test"})
	if !first.IsTransient(web1.ID) || first.CountSince(0) != 0 {
		t.Errorf("%d results would be saved", first.CountSince(0))
	}
}

// failing is a tree with an error that quotes pillar.
var failing = oneSLS("a: {file.managed: [name: /a, source: 'salt://{{ pillar.word }}']}", "word: pineapple")

func TestASavedBuildHoldsNothingInTheClear(t *testing.T) {
	b := buildFrom(t, failing.Release(""), []compiler.Minion{web1}, savedOptions)
	if !strings.Contains(encode(b.Report()), "pineapple") {
		t.Fatal("the report does not quote pillar")
	}
	for _, text := range []string{"pineapple", "Debian", "file.managed", "app.sls", "there is no"} {
		if bytes.Contains(save(t, b, 0), []byte(text)) {
			t.Errorf("%q is in the clear", text)
		}
	}
}

func TestDamageToASavedBuildIsAMiss(t *testing.T) {
	release, minions := failing.Release(""), []compiler.Minion{web1}
	want := buildFrom(t, release, minions, savedOptions)
	saved := save(t, want, 0)
	for at := 0; at < len(saved); at += 3 {
		flipped := slices.Clone(saved)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, saved[:at]} {
			sameBuilds(t, buildFrom(t, release, minions, savedOptions, damaged), want)
		}
	}
}

func FuzzSavedBuild(f *testing.F) {
	release, minions := failing.Release(""), []compiler.Minion{web1}
	want := buildFrom(f, release, minions, savedOptions)
	f.Add(save(f, want, 0))
	f.Fuzz(func(t *testing.T, saved []byte) {
		sameBuilds(t, buildFrom(t, release, minions, savedOptions, saved), want)
	})
}

var hiding = compiler.Options{WholeTree: true, HideSecrets: true, Program: "test", StandIns: compiler.StandIns{Keys: compiler.SecretKeys}}

func buildSides(t *testing.T, before, after testsite.Files, minions []compiler.Minion, earlier compiler.Earlier) (old, now *compiler.Build, diff string) {
	t.Helper()
	old, now, err := new(compiler.Compiler).BuildSides(t.Context(), compiler.Side{Release: before.Release(""), Options: hiding}, compiler.Side{Release: after.Release(""), Options: hiding}, minions, earlier)
	testsite.Must(t, err)
	d, err := now.Diff(t.Context(), old)
	testsite.Must(t, err)
	return old, now, encode(d)
}

func checkedBuild(t *testing.T, files testsite.Files, minions []compiler.Minion) *compiler.Build {
	t.Helper()
	return buildFrom(t, files.Release(""), minions, compiler.Options{WholeTree: true, HideSecrets: true, KeepPlans: true, Deployable: true})
}

func TestADiffIsTheSameWhereverItsOutcomesComeFrom(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := newChangingSite(seed, savedVersions())
			var last *compiler.Build
			var saved []byte
			for range 20 {
				before := maps.Clone(s.files)
				s.change()
				_, _, want := buildSides(t, before, s.files, s.minions, compiler.Earlier{})
				checked := checkedBuild(t, []testsite.Files{before, s.files}[s.random.IntN(2)], s.minions)
				for i, earlier := range []compiler.Earlier{{Checked: checked}, {Saved: [][]byte{saved}}, {Build: last, Checked: checked}} {
					old, _, got := buildSides(t, before, s.files, s.minions, earlier)
					if last = old; got != want {
						t.Fatalf("from source %d the diff is\n%s\nand not\n%s", i, got, want)
					}
				}
				saved = save(t, last, 0)
			}
		})
	}
}

func TestADiffCompilesOnlyWhatTheChangeReaches(t *testing.T) {
	before, minions := testsite.Site(), testsite.Fleet(70)
	before["states/time/service.sls"] += "broken: {file.managed: [name: /b, source: 'salt://gone']}\n"
	after := maps.Clone(before)
	after["states/db/service.sls"] += "db-extra: test.nop\n"
	cold, _, want := buildSides(t, before, after, minions, compiler.Earlier{})
	if !slices.ContainsFunc(cold.Report().Diagnostics, func(d diag.Diagnostic) bool { return d.IsError() && len(d.Minions) == 70 }) {
		t.Fatal("not every minion has an error")
	}
	// Each worker of the checked build has its own note of the error, and one minion is compiled for each.
	checked := buildFrom(t, before.Release(""), minions, compiler.Options{WholeTree: true, HideSecrets: true, Program: "test"})
	checked = buildFrom(t, before.Release(""), minions, compiler.Options{WholeTree: true, HideSecrets: true, Program: "test"}, save(t, checked, 0))
	for name, earlier := range map[string]compiler.Earlier{"saved": {Saved: [][]byte{save(t, cold, 0)}}, "checked": {Checked: checked}} {
		if old, now, got := buildSides(t, before, after, minions, earlier); old.Compiled > 11 || now.Compiled != 10 || got != want {
			t.Errorf("from a %s build, the sides compile %d and %d minions, and the diff is %s", name, old.Compiled, now.Compiled, got)
		}
	}
}

func TestADiffDoesNotQuoteASecretFromTheCheckedBuild(t *testing.T) {
	files := oneSLS("a: {file.managed: [name: /a, source: 'salt://{{ pillar.password | base64_encode }}']}", "password: pineapple")
	const encoded = "cGluZWFwcGxl"
	checked := checkedBuild(t, files, diffFleet)
	if !strings.Contains(encode(checked.Report()), encoded) {
		t.Fatal("the checked build does not quote it")
	}
	if _, _, diff := buildSides(t, files, files, diffFleet, compiler.Earlier{Checked: checked}); strings.Contains(diff, encoded) {
		t.Errorf("the diff is %s", diff)
	}
}
