package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/testsite"
)

func mustPass(b *testing.B, build *compiler.Build, err error) *compiler.Build {
	b.Helper()
	if testsite.Must(b, err); len(build.Report().Diagnostics) > 0 {
		b.Fatalf("%.1000s", encode(build.Report()))
	}
	return build
}

// BenchmarkOneMinion compiles and validates 90 states with an empty cache.
func BenchmarkOneMinion(b *testing.B) {
	files, minions := testsite.Site(), testsite.Fleet(1)
	for b.Loop() {
		build, err := new(compiler.Compiler).Build(b.Context(), files.Release(""), minions, compiler.Options{KeepPlans: true}, nil)
		mustPass(b, build, err)
	}
}

// BenchmarkFleet checks 10,000 minions with an empty cache.
func BenchmarkFleet(b *testing.B) {
	files, minions := testsite.Site(), testsite.Fleet(10_000)
	for b.Loop() {
		build, err := new(compiler.Compiler).Build(b.Context(), files.Release(""), minions, compiler.Options{WholeTree: true}, nil)
		mustPass(b, build, err)
	}
}

// BenchmarkPush rebuilds 10,000 minions as a server does.
func BenchmarkPush(b *testing.B) {
	files, minions := testsite.Site(), testsite.Fleet(10_000)
	var c compiler.Compiler
	build, err := c.Build(b.Context(), files.Release(""), minions, serverOptions, nil)
	mustPass(b, build, err)
	for _, push := range [][2]string{{"one role", "states/db/service.sls"}, {"unread file", "states/README.md"}} {
		b.Run(push[0], func(b *testing.B) {
			for b.Loop() {
				files[push[1]] += fmt.Sprintf("extra%d: test.nop\n", len(files[push[1]]))
				build, err = c.Build(b.Context(), files.Release(""), minions, serverOptions, build)
				mustPass(b, build, err)
			}
		})
	}
}

// BenchmarkRequisites shows that the time for each state stays level as a highstate grows.
func BenchmarkRequisites(b *testing.B) {
	for _, version := range []int{3006, 3008} {
		for _, count := range []int{5_000, 50_000} {
			var sls strings.Builder
			sls.WriteString("last: {test.nop: [require: [cmd: 's*']]}\n")
			for i := range count {
				fmt.Fprintf(&sls, "s%d:\n  cmd.run:\n    - name: run %[1]d\n    - watch_in: [test: last]\n", i)
				if i+1 < count {
					fmt.Fprintf(&sls, "    - require: [cmd: s%d, cmd: run %d]\n", i+1, (i+count)/2+1-(i+count)/2/(count-1))
				}
			}
			b.Run(fmt.Sprintf("%d/%d states", version, count), func(b *testing.B) {
				for b.Loop() {
					build, err := new(compiler.Compiler).Build(b.Context(), oneSLS(sls.String(), "").Release(""), []compiler.Minion{web1}, compiler.Options{SaltVersion: version}, nil)
					mustPass(b, build, err)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/state")
			})
		}
	}
}
