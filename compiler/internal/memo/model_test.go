package memo

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/saltern/saltern/compiler/internal/value"
)

// A program reads and changes a minion's pillar, and what it does next depends on what it has read.
// The model is the same programs on a door that shares nothing.

func runProgram(d *Door, seed uint64) string {
	transcript := ""
	for range 4 {
		random := rand.New(rand.NewPCG(seed, uint64(len(transcript))))
		pillar, key := d.Dict(Pillar), string(rune('a'+random.IntN(3)))
		var seen Value
		switch random.IntN(8) {
		case 0:
			seen = []Value{pillar.Has(key), !pillar.Has(key) && pillar.MayHaveMore()}
		case 1:
			seen, _ = d.Path(Pillar, key+":x", ":")
		case 2:
			seen, _ = d.Fact(key)
		case 3:
			if inner, ok := pillar.At(key).(*value.Dict); ok {
				inner.Set("x", random.IntN(2))
			}
		case 4:
			if random.IntN(6) == 0 {
				seen = pillar.Len()
			}
		default:
			seen, _ = pillar.Lookup(key)
		}
		if pair, ok := seen.([]Value); ok {
			seen = value.NewList(pair)
		}
		transcript += string(value.Compact.Append(nil, seen))
	}
	return transcript
}

func randomPillar(random *rand.Rand) *value.Dict {
	pillar := value.NewDict(3)
	for _, key := range []string{"a", "b", "c"} {
		switch random.IntN(5) {
		case 0:
			pillar.Set(key, value.DictOf("x", random.IntN(2)))
		case 1:
			pillar.Set(key, value.NewDict(0))
		case 2:
			pillar.Set(key, &value.Unknown{})
		case 3:
			pillar.Set(key, random.IntN(2))
		}
	}
	if random.IntN(3) == 0 {
		return value.Opened(pillar)
	}
	return pillar
}

func TestSharingChangesNoResult(t *testing.T) {
	var tables Tables
	random, hits := rand.New(rand.NewPCG(1, 2)), 0
	for minion := range 2000 {
		pillar, facts := randomPillar(random), map[string]Value{string(rune('a' + random.IntN(3))): random.IntN(2)}
		var shared, model Door
		shared.Start(fmt.Sprint(minion), facts, true)
		model.Start(fmt.Sprint(minion), facts, false)
		shared.SetData(nil, pillar, nil)
		model.SetData(nil, pillar, nil)
		for range 5 {
			program := random.Uint64N(12)
			got, reused := shared.Share(tables.For(value.Sum{program}), func() Outcome { return Outcome{Result: runProgram(&shared, program)} })
			if want := runProgram(&model, program); got != want {
				t.Fatalf("minion %d gets %s from program %d, want %s", minion, got, program, want)
			}
			if reused {
				hits++
			}
		}
		if len(shared.FactsUsed) != len(model.FactsUsed) {
			t.Fatalf("minion %d used the facts %q, want %q", minion, shared.FactsUsed, model.FactsUsed)
		}
	}
	if hits < 3000 {
		t.Errorf("only %d results were reused", hits)
	}
}
