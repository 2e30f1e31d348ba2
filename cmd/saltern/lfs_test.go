//go:build integration

package main

import (
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

func TestLFS(t *testing.T) {
	checkClone(t, "sha1", func(origin *testsite.Repo, clone string) {
		cloned("", "lfs install --local", "lfs track *.txt", "add --renormalize .", "add -A", "commit -qm track")(origin, clone)
		testsite.Files{"salt/motd.txt": "two\n"}.WriteTo(t, clone)
		origin.Git("-C", clone, "commit", "-qam", "change")
	})
}
