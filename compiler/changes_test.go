package compiler_test

import (
	"fmt"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/testsite"
)

func TestASaltenvIsListedOnlyWhileItIsRead(t *testing.T) {
	const fromDev = "/a: {file.managed: [source: 'salt://x?saltenv=dev']}\n"
	files := testsite.Files{"states/top.sls": "base: {'web*': [web], 'db*': [db]}", "states/x": "", "states/web.sls": fromDev, "states/db.sls": fromDev}
	var shared compiler.Compiler
	var b *compiler.Build
	for _, step := range []struct{ file, text, want string }{
		{"x", "", "[base dev] false"},
		{"web.sls", "a: test.nop", "[base dev] false"},
		{"web.sls", "b: test.nop", "[base dev] false"},
		{"db.sls", "a: test.nop", "[base] false"},
		{"db.sls", fromDev, "[base dev] false"},
	} {
		files["states/"+step.file] = step.text
		release := files.Release("")
		release.Saltenv, release.States.Names = "base", []string{"base", "dev"}
		var err error
		b, err = shared.Build(t.Context(), release, diffFleet, compiler.Options{Incremental: true, WholeTree: true, Saltenvs: []string{"base"}}, b)
		testsite.Must(t, err)
		if names, all := b.Saltenvs(); fmt.Sprint(names, all) != step.want {
			t.Errorf("after %s becomes %q, the build lists %v, %v", step.file, step.text, names, all)
		}
	}
}
