package builds

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/wake"
)

func TestASlowBuildGivesWayButEndsAtLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &Lane{Wake: wake.New(), TakesTurns: true}
		// Base is pushed to at the start of each of dev's builds, which take a minute.
		slow := func(ctx context.Context) error {
			l.Supersede(map[string]records.Pointer{"base": {}}, true)
			select {
			case <-time.After(time.Minute):
				return nil
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		tries := 1
		for ; tries < 10 && errors.Is(l.Run(t.Context(), "dev", slow), ErrSuperseded); tries++ {
			if order := l.InTurn([]string{"dev", "qa", "base"}, "base"); !slices.Equal(order, []string{"base", "qa", "dev"}) {
				t.Errorf("the order is %v", order)
			}
			if err := l.Run(t.Context(), "base", func(context.Context) error { return nil }); err != nil {
				t.Error(err)
			}
		}
		if tries != 6 {
			t.Errorf("it takes %d tries", tries)
		}
	})
}
