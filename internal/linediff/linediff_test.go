package linediff

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestALineThatIsNotNewHasTheTextOfItsOrigin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := func() (all []string) {
		for range random.IntN(12) {
			all = append(all, strconv.Itoa(random.IntN(6)))
		}
		return all
	}
	kept := 0
	for range 2000 {
		before, after := lines(), lines()
		hunks := Hunks(strings.Join(before, "\r\n"), strings.Join(after, "\n"))
		for i, text := range after {
			origin := Origin(hunks, i+1)
			if origin == 0 {
				continue
			}
			if kept++; before[origin-1] != text {
				t.Fatalf("from %q to %q, line %d comes of %d", before, after, i+1, origin)
			}
		}
	}
	if kept == 0 {
		t.Fatal("every line was new")
	}
}
