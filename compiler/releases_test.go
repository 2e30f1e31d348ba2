package compiler_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/internal/verify"
)

// TestReleases compiles the cases in which Salt's releases differ, and those with rendered files, under each release.
func TestReleases(t *testing.T) {
	cases, _ := filepath.Glob("../testdata/releases/*.txtar")
	if len(cases) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range cases {
		text, err := os.ReadFile(path)
		testsite.Must(t, err)
		files, _ := testsite.Parse(string(text))
		for _, release := range []string{"3006.29", "3007.16", "3008.4"} {
			t.Run(fmt.Sprint(filepath.Base(path), "/", release), func(t *testing.T) {
				var score score
				if score.compare(t, loadFolder(t, files), release, files["want-"+release[:4]+".json"]); score.plans == 0 {
					t.Error("nothing is recorded")
				}
			})
		}
	}
}

// recording is what tools/saltref/record.py writes for one minion.
type recording struct {
	States   json.RawMessage `json:"states"`
	RunOrder []string        `json:"run_order"`
	Pillar   any             `json:"pillar"`
	Errors   []string        `json:"errors"`
	LeftOut  string          `json:"left_out"`
	Files    []struct {
		ID, Path, Text, Error string
		LeftOut               string `json:"left_out"`
	} `json:"files"`
}

// score counts what was compared, what of that was equal, and what could not be recorded.
type score struct{ plans, samePlans, plansLeftOut, files, sameFiles, filesLeftOut int }

func (s *score) compare(t *testing.T, in inputs, release, recorded string) {
	t.Helper()
	b := in.build(t, func(o *compiler.Options) { o.FollowRelease(release); o.KeepTexts = true })
	for id, want := range decode[map[string]recording](t, []byte(recorded)) {
		if want.LeftOut != "" {
			s.plansLeftOut++
			continue
		}
		p, err := b.Plan(id).Decode()
		testsite.Must(t, err)
		s.plans++
		if difference := planDifference(t, p, want); difference != "" {
			t.Errorf("%s: %s", id, difference)
			continue
		}
		s.samePlans++
		s.compareFiles(t, id, b.RenderedFiles(id), want)
	}
}

func planDifference(t *testing.T, p *plan.Plan, want recording) string {
	printed := string(want.States)
	if want.Errors != nil {
		printed = encode(want.Errors)
	}
	switch v := (verify.Files{SLS: func(_, sls string) string { return sls }}).Compare("", p, printed); {
	case v.Outcome != verify.Same:
		return fmt.Sprintf("%s: %s", v.Outcome, strings.Join(v.Details, "\n"))
	case want.Errors != nil:
	case !slices.Equal(p.RunOrder, want.RunOrder):
		return fmt.Sprintf("it runs\n%q, want\n%q", p.RunOrder, want.RunOrder)
	case !reflect.DeepEqual(decode[any](t, p.Pillar), want.Pillar):
		return fmt.Sprintf("its pillar is\n%s, want\n%s", p.Pillar, encode(want.Pillar))
	}
	return ""
}

func (s *score) compareFiles(t *testing.T, id string, texts map[[2]string]*string, want recording) {
	t.Helper()
	for _, file := range want.Files {
		if file.LeftOut != "" {
			s.filesLeftOut++
			continue
		}
		s.files++
		switch text, deployed := texts[[2]string{file.ID, file.Path}]; {
		case !deployed:
			t.Errorf("%s: %s of '%s' is not deployed", id, file.Path, file.ID)
		case text != nil && file.Error != "":
			t.Errorf("%s: %s is rendered, but Salt says: %s", id, file.Path, file.Error)
		case text == nil && file.Error == "":
			t.Errorf("%s: %s is not rendered", id, file.Path)
		case text != nil && *text != file.Text:
			t.Errorf("%s: %s differs: %s", id, file.Path, firstDifference(*text, file.Text))
		default:
			s.sameFiles++
		}
	}
}

func firstDifference(got, want string) string {
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	at = max(at-30, 0)
	return fmt.Sprintf("%.150q, want %.150q", got[at:], want[at:])
}
