package validate_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/testsite"
)

// A mark asks for a diagnostic on its own line, or at the place that follows it.
var mark = regexp.MustCompile(`# (error|warning): ([a-z-]+)(?: at (\S+))?`)

// secret is in the pillar of the cases, and must be in no diagnostic.
const secret = "hunter22"

// Each file under cases/ in an archive is compiled alone as states/app.sls, beside the archive's other files.
// It must give the errors and warnings that it marks, and no others.
func TestMarkedCases(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	if len(archives) == 0 {
		t.Fatal("there are no cases")
	}
	for _, archive := range archives {
		text, err := os.ReadFile(archive)
		testsite.Must(t, err)
		all, _ := testsite.Parse(string(text))
		for name, sls := range all {
			if !strings.HasPrefix(name, "cases/") {
				continue
			}
			t.Run(strings.TrimSuffix(filepath.Base(archive), ".txtar")+"/"+filepath.Base(name), func(t *testing.T) {
				files := maps.Clone(all)
				files["states/app.sls"], files["states/top.sls"] = sls, "base: {'*': [app]}"
				files["pillar/top.sls"], files["pillar/data.sls"] = "base: {'*': [data]}", cmp.Or(all["pillar/"+filepath.Base(name)], "password: "+secret)
				if got, want := found(t, files, strings.Contains(name, "windows")), marked(sls); !slices.Equal(got, want) {
					t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
			})
		}
	}
}

func marked(sls string) (want []string) {
	for i, line := range strings.Split(sls, "\n") {
		for _, m := range mark.FindAllStringSubmatch(line, -1) {
			want = append(want, fmt.Sprint(cmp.Or(m[3], fmt.Sprint("app.sls:", i+1)), " ", m[1], " ", m[2]))
		}
	}
	slices.Sort(want)
	return want
}

func found(t *testing.T, files testsite.Files, windows bool) (got []string) {
	minion := compiler.Minion{ID: "web1", Grains: `{"id": "web1", "kernel": "Linux"}`}
	if windows {
		minion.Grains = `{"id": "web1", "kernel": "Windows"}`
	}
	b, err := new(compiler.Compiler).Build(t.Context(), files.Release(""), []compiler.Minion{minion}, compiler.Options{}, nil)
	testsite.Must(t, err)
	for _, d := range b.Report().Diagnostics {
		if shown := fmt.Sprintf("%+v", d); strings.Contains(shown, secret) {
			t.Errorf("the secret is in %s", shown)
		}
		if d.Severity != diag.Note && d.Code != diag.NeedsFact {
			got = append(got, fmt.Sprint(filepath.Base(d.File), ":", d.Line, " ", d.Severity, " ", d.Code))
			t.Logf("%d: %s", d.Line, d.Message)
		}
	}
	slices.Sort(got)
	return got
}

// BenchmarkRun has ten times the states in its second run, and should take about ten times as long.
func BenchmarkRun(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		sls := fmt.Sprintf(`{%% for i in range(%d) %%}
/srv/{{ i }}/file: {file.managed: [contents: a, user: late]}
/srv/{{ i }}: {file.directory: [clean: true, require: [file: '/srv/{{ i }}/file']]}
same-{{ i }}: {file.managed: [name: /etc/same, contents: a]}
{%% endfor %%}
late: user.present`, count)
		release := testsite.Files{"states/top.sls": "base: {'*': [app]}", "states/app.sls": sls}.Release("")
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				_, err := new(compiler.Compiler).Build(b.Context(), release, []compiler.Minion{{ID: "web1"}}, compiler.Options{}, nil)
				testsite.Must(b, err)
			}
		})
	}
}
