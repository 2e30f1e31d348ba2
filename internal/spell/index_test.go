package spell

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestAnIndexAnswersAsAFullPassDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string {
		letters := make([]byte, random.IntN(9))
		for i := range letters {
			letters[i] = "abcA/"[random.IntN(5)]
		}
		return string(letters)
	}
	for range 100 {
		candidates := make([]string, random.IntN(100))
		for i := range candidates {
			candidates[i] = word()
		}
		index := NewIndex(candidates)
		for range 50 {
			name, limit := word(), random.IntN(4)
			if got, want := index.Within(name, limit)+" "+index.Hint(name), Within(name, candidates, limit)+" "+Hint(name, candidates); got != want {
				t.Fatalf("%q within %d of %q gives %q, want %q", name, limit, candidates, got, want)
			}
		}
	}
}

func TestAnIndexComparesFewCandidatesInFull(t *testing.T) {
	var paths []string
	for i := range 5000 {
		paths = append(paths, fmt.Sprintf("app/new/file%d.conf", i))
	}
	index := NewIndex(paths)
	for _, name := range []string{"app/old/file1234.conf", "app/now/file1234.conf"} {
		if near := index.near(name, 2); len(near) > 50 {
			t.Errorf("%s is compared with %d paths", name, len(near))
		}
	}
}
