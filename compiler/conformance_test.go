package compiler_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/internal/testsite"
)

// recorded is what real Salt gave one minion. Without States, only the order is compared.
type recorded struct {
	States   []map[string]any `json:"states"`
	RunOrder []string         `json:"run_order"`
	Pillar   any              `json:"pillar"`
	Errors   []string         `json:"errors"`
	LeftOut  string           `json:"left_out"`
}

var label = regexp.MustCompile(`(?m)^diagnostic: (?:none|only-needs|(error|warning) (\S+):(\d+)(?:-(\d+))?(?: (\S+))?)$`)

func TestConformance(t *testing.T) {
	cases, _ := filepath.Glob("../testdata/conformance/*/*.txtar")
	if len(cases) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range cases {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			testsite.Must(t, err)
			files, comment := testsite.Parse(string(text))
			in := loadFolder(t, files)
			labels, b := label.FindAllStringSubmatch(comment, -1), in.build(t, func(*compiler.Options) {})
			mayFail := slices.ContainsFunc(labels, func(l []string) bool { return l[1] != "" })
			for id, want := range decode[map[string]recorded](t, []byte(files["want.json"])) {
				if want.LeftOut == "" {
					comparePlan(t, id, want, b.Plan(id), mayFail)
				}
			}
			for _, l := range labels {
				compareDiagnostics(t, l, b.Report())
			}
			sameBuilds(t, b, in.build(t, func(o *compiler.Options) { o.NoCache = true }))
			in.compareOtherCompiles(t, b)
			in.compareRestored(t)
		})
	}
}

type inputs struct {
	release *compiler.Release
	minions []compiler.Minion
	options compiler.Options
}

func loadFolder(t *testing.T, files testsite.Files) inputs {
	t.Helper()
	return loadDir(t, files.WriteTo(t, t.TempDir()))
}

func loadDir(t *testing.T, dir string) inputs {
	t.Helper()
	c, err := config.Load(filepath.Join(dir, "saltern.yaml"))
	testsite.Must(t, err)
	paths := inventory.Files{Grains: filepath.Join(dir, "inventory.json")}
	if _, err := os.Stat(filepath.Join(dir, "facts.json")); err == nil {
		paths.Facts = filepath.Join(dir, "facts.json")
	}
	loaded, err := inventory.Load(paths)
	testsite.Must(t, err)
	state, err := site.New(c, "").Fetch(t.Context())
	testsite.Must(t, err)
	release, err := state.Release("")
	testsite.Must(t, err)
	return inputs{release, loaded.Minions, c.CompilerOptions()}
}

func (in inputs) build(t *testing.T, change func(*compiler.Options)) *compiler.Build {
	t.Helper()
	in.options.KeepPlans, in.options.WholeTree = true, true
	change(&in.options)
	b, err := new(compiler.Compiler).Build(t.Context(), in.release, in.minions, in.options, nil)
	testsite.Must(t, err)
	return b
}

// compareOtherCompiles holds an agent's compile and an explanation's to the same states in the same order.
func (in inputs) compareOtherCompiles(t *testing.T, b *compiler.Build) {
	t.Helper()
	forRuns := in.build(t, func(o *compiler.Options) { o.OneRun = true })
	for _, m := range in.minions {
		usual, err := b.Plan(m.ID).Decode()
		testsite.Must(t, err)
		run, err := forRuns.Plan(m.ID).Decode()
		testsite.Must(t, err)
		// A run stops at a call, and so may not come to the mistake. It gets no stand-ins for gpg blocks.
		if slices.Contains(codesOf(usual.Diagnostics), diag.Encrypted) {
			continue
		}
		if (run.Status != usual.Status && (run.Status != plan.Incomplete || usual.Status != plan.Failed)) || !slices.Equal(run.RunOrder, usual.RunOrder) {
			t.Errorf("for a run, %s is %s with %q", m.ID, run.Status, run.RunOrder)
		}
		trace, err := new(compiler.Compiler).Trace(t.Context(), in.release, m, in.options)
		testsite.Must(t, err)
		fits := func(s plan.State, tag string) bool { return strings.Contains(tag, "_|-"+s.ID+"_|-"+s.Name+"_|-") }
		if g := trace.Graph; g.Status != usual.Status || (g.Status == plan.OK && !slices.EqualFunc(g.States, usual.RunOrder, fits)) {
			t.Errorf("traced, %s is %s with %v", m.ID, g.Status, g.States)
		}
		for _, s := range trace.Graph.States {
			if all, err := trace.ExplainAll(s.ID); err != nil || len(all[0].Chain) == 0 {
				t.Errorf("%s is explained as %v, %v", s.ID, all, err)
			}
		}
	}
}

// decode keeps numbers as they are written, since 1 and 1.0 differ.
func decode[T any](t testing.TB, text []byte) (v T) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.UseNumber(); len(text) > 0 {
		testsite.Must(t, decoder.Decode(&v))
	}
	return v
}

func encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

var requisiteKey = regexp.MustCompile(`^(require|watch|onchanges|onfail|prereq|prerequired|listen|use)(_in|_any|_all)?$`)

// normalize drops what carries no meaning: float noise in order, and the order within a requisite.
func normalize(states []map[string]any) {
	for _, state := range states {
		for key, v := range state {
			if list, ok := v.([]any); ok && requisiteKey.MatchString(key) {
				slices.SortFunc(list, func(a, b any) int { return strings.Compare(encode(a), encode(b)) })
			}
		}
		if order, ok := state["order"].(json.Number); ok {
			number, _ := order.Float64()
			state["order"] = math.Round(number*1e8) / 1e8
		}
	}
}

func comparePlan(t *testing.T, id string, want recorded, encoded *plan.Encoded, mayFail bool) {
	t.Helper()
	switch {
	case encoded.Status == plan.Failed && (want.Errors != nil || mayFail):
		return
	case want.Errors != nil:
		t.Fatalf("%s is %s, but Salt says: %s", id, encoded.Status, want.Errors[0])
	case encoded.Status != plan.OK:
		t.Fatalf("%s is %s: %+v", id, encoded.Status, encoded.Diagnostics)
	}
	got := decode[recorded](t, encoded.AppendJSON(nil))
	if !slices.Equal(got.RunOrder, want.RunOrder) {
		t.Errorf("%s runs\n%q, want\n%q", id, got.RunOrder, want.RunOrder)
	}
	normalize(got.States)
	if normalize(want.States); want.States != nil && (!reflect.DeepEqual(got.States, want.States) || !reflect.DeepEqual(got.Pillar, want.Pillar)) {
		t.Errorf("%s has\n%s\n%s, want\n%s\n%s", id, encode(got.States), encode(got.Pillar), encode(want.States), encode(want.Pillar))
	}
}

func compareDiagnostics(t *testing.T, label []string, report *diag.Report) {
	t.Helper()
	severity, file, word := diag.Severity(label[1]), label[2], label[5]
	first, _ := strconv.Atoi(label[3])
	last, _ := strconv.Atoi(label[4])
	fits := func(d diag.Diagnostic) bool {
		places := append([]diag.Place{d.Place}, d.Related[:min(len(d.Related), 3)]...)
		return (d.Severity == severity || d.Severity == diag.Error) && strings.Contains(d.Message+" "+d.Hint, word) &&
			slices.ContainsFunc(places, func(p diag.Place) bool { return p.File == file && p.Line >= first && p.Line <= max(first, last) })
	}
	onlyNeeds := strings.HasSuffix(label[0], "only-needs")
	quiet := (!onlyNeeds || report.Verdict != diag.Passed) && !slices.ContainsFunc(report.Diagnostics, func(d diag.Diagnostic) bool {
		return d.Severity != diag.Note && (!onlyNeeds || !strings.HasPrefix(string(d.Code), "needs-"))
	})
	if (severity == "" && !quiet) || (severity != "" && !slices.ContainsFunc(report.Diagnostics, fits)) {
		t.Errorf("want %s, got %s", label[0], encode(report.Diagnostics))
	}
}

// sameBuilds compares reports and plans byte for byte.
func sameBuilds(t *testing.T, got, want *compiler.Build) {
	t.Helper()
	if a, b := encode(got.Report()), encode(want.Report()); a != b {
		t.Fatalf("with reuse the report is\n%s\nand without it\n%s", a, b)
	}
	for m := range want.Minions() {
		if a, b := got.Plan(m.ID).AppendJSON(nil), want.Plan(m.ID).AppendJSON(nil); !bytes.Equal(a, b) {
			t.Fatalf("with reuse %s gets\n%s\nand without it\n%s", m.ID, a, b)
		}
	}
}
