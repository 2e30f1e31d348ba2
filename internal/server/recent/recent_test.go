package recent

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestMissesAtOnceLoadOnceAndOldValuesGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache Cache[int, int]
		var group sync.WaitGroup
		loads := 0
		get := func(key int) {
			if got, _ := cache.Get(key, 2, func() (int, int, error) { loads++; time.Sleep(time.Second); return -key, 1, nil }); got != -key {
				t.Errorf("%d gives %d", key, got)
			}
		}
		for range 10 {
			group.Go(func() { get(1) })
		}
		group.Wait()
		for _, key := range []int{2, 3, 1, 4, 5, 6, 2} {
			get(key)
		}
		if loads != 7 {
			t.Errorf("it loads %d times", loads)
		}
	})
}
