package version

import (
	"strings"
	"testing"
)

func TestProgramsAreToldApart(t *testing.T) {
	padding, id := strings.Repeat("x", 1<<16), "Go\x00\x00"+strings.Repeat(strings.Repeat("a", 20)+"/", 3)+strings.Repeat("b", 19)
	seen := map[string]bool{}
	for i, program := range []string{padding + "1", padding + "2", id + "1" + padding, id + "2" + padding} {
		got, err := identify(strings.NewReader(program))
		if err != nil || seen[got] {
			t.Errorf("program %d has the identity of another: %v", i, err)
		}
		seen[got] = true
	}
	rest := strings.NewReader(id + "1" + padding)
	if _, err := identify(rest); err != nil || rest.Len() == 0 {
		t.Errorf("a program with a build ID is read to its end: %v", err)
	}
}
