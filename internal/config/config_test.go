package config

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

const withSecrets = `
gitfs_password: global-s3cret
gitfs_remotes:
  - https://u:url-s3cret@git.example.com/a.git
  - https://git.example.com/b.git:
      - password: &shared own-s3cret
      - root: /states/
ext_pillar:
  - git:
      - __env__ https://git.example.com/p.git:
          - password: *shared
  - vault: path=x
mine: {mode: 0644, flag: yes, none: , quoted: 'yes'}
saltern:
  data_dir: dir-s3cret
`

func TestTemplatesSeeNoCredentials(t *testing.T) {
	c, err := Parse(withSecrets, "/etc")
	testsite.Must(t, err)
	const want = "ext_pillar:\n    - vault: path=x\nmine: {mode: 0644, flag: yes, none: null, quoted: 'yes'}\nstate_top_saltenv: base\n"
	if c.Salt != want {
		t.Errorf("templates see\n%s", c.Salt)
	}
	if got := []string{c.Remotes[0].Password, c.Remotes[1].Password, c.Remotes[1].Root, c.GitPillar[0][0].Password, c.GitPillar[0][0].Branch}; strings.Join(got, " ") != "global-s3cret own-s3cret states own-s3cret __env__" {
		t.Errorf("got %q", got)
	}
}

func TestMistakesNameTheirLineAndCause(t *testing.T) {
	const staged = "file_roots: {base: [salt]}\nsaltern: {saltenvs: {base: {rollout: "
	const roots = "file_roots: {base: [s]}\n"
	for text, want := range map[string]string{
		"":                                       "neither file_roots nor gitfs_remotes",
		"- a":                                    "must be a mapping",
		roots + "a:\n  b: c\n  - d":              "line 4",
		"gitfs_remote: [x]":                      "line 1: there is no setting 'gitfs_remote'; did you mean 'gitfs_remotes'?",
		roots + roots:                            "line 2: file_roots is given twice",
		roots + "saltern: {poll_intervall: 1s}":  "did you mean 'poll_interval'?",
		roots + "saltern: {poll_interval: soon}": "poll_interval must be a duration",
		roots + "saltern: {listen: 4580}":        "listen must be an address and a port",
		roots + "saltern:\nlisten: ':1'":         "listen belongs under saltern",
		staged + "{stages: []}}}}":               "needs from 1 to 20 stages",
		staged + "{stages: [{count: 1, percent: 5}]}}}}":                 "exactly one of canaries, target, count, percent",
		staged + "{stages: [percent: 150]}}}}":                           "percent must be a whole number from 1 to 100",
		staged + "{stages: [{count: 1, approvel: yes}]}}}}":              "did you mean 'approval'",
		staged + "{silent: few, stages: [count: 1]}}}}":                  "silent must be a whole number, or a percentage",
		roots + "saltern: {saltenvs: {'prod*': {}}}":                     "a saltenv's name, not a pattern",
		roots + "saltern: {notify: [url: 'https://example.com']}":        "is signed, and needs secret",
		roots + "saltern: {notify: [{format: slack, url: example.com}]}": "starts with https://",
		roots + "saltern: {notify: [{format: slack, events: [held]}]}":   "there is no event 'held'",
		roots + "saltern: {salt_version: 3005}":                          "one of 3006, 3007, 3008, grains",
		roots + "saltern: {severity: {yaml-typ: off}}":                   "did you mean 'yaml-type'?",
		roots + "top_file_merging_strategy: all":                         "must be one of merge, same, merge_all",
		"gitfs_remotes: https://x":                                       "gitfs_remotes must be a list",
		"gitfs_remotes:\n  - https://x:\n    root: a":                    "its settings indented",
		"gitfs_remotes:\n  - https://x:\n      - rot: a":                 "line 3: there is no setting 'rot' for a remote; did you mean 'root'?",
		"gitfs_remotes: [x: [password_env: SALTERN_UNSET]]":              "SALTERN_UNSET is not set",
		roots + "a: &a [*a]":                                             "limit",
	} {
		if _, err := Parse(text, t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(withSecrets, ""), "\x00") + "\x00"
	dir := testsite.Files{"clean": withSecrets, "windows": "\ufeff" + strings.ReplaceAll(strings.TrimSpace(withSecrets), "\n", "\r\n"), "utf16": utf16}.WriteTo(t, t.TempDir())
	want, err := Load(filepath.Join(dir, "clean"))
	testsite.Must(t, err)
	for _, name := range []string{"windows", "utf16"} {
		got, err := Load(filepath.Join(dir, name))
		testsite.Must(t, err)
		if got.Path = want.Path; !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v", name, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(withSecrets)
	f.Add("file_roots: {base: s}\ngitfs_saltenv: [a: [ref: b]]\ngitfs_remotes: [x]\nsaltern: {keep_for: 1h, severity: {limit: note}}")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		// These read beyond the text.
		if strings.Contains(text, "_file") {
			t.Skip()
		}
		if c, err := Parse(text, dir); err == nil && strings.Contains("\n"+c.Salt, "\nsaltern:") {
			t.Fatalf("templates see\n%s", c.Salt)
		}
	})
}
