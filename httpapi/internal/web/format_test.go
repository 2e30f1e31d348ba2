package web

import (
	"math/rand/v2"
	"net/url"
	"testing"
)

func TestFiguresAndSentences(t *testing.T) {
	for got, want := range map[string]string{
		seconds(0.9996): "1.0 s", seconds(0.9994): "999 ms", seconds(0.0012): "1.2 ms",
		sentence("it ended."): "It ended.", sentence("did you mean 'a'?"): "Did you mean 'a'?", sentence("it began"): "It began.",
		shorten(3, "яяяя"): "яяя…", shorten(4, "яяяя"): "яяяя",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestThePreviousPageLeavesNoGap(t *testing.T) {
	random, weights := rand.New(rand.NewPCG(1, 2)), make([]int, 2000)
	for i := range weights {
		weights[i] = random.IntN(pageBytes / (1 + i/10))
	}
	at := func(address string) paged[int] {
		query, _ := url.ParseQuery(address[1:])
		return pageOf(&view{query: query}, weights, 50, func(weight *int) int { return *weight })
	}
	for page := at("?from=1999"); page.Back != ""; page = at(page.Back) {
		if before := at(page.Back); before.Last < page.First || before.First >= page.First {
			t.Fatalf("before the page from %d comes %d to %d", page.First, before.First, before.Last)
		}
	}
}
