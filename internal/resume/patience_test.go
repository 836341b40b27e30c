package resume

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestATimeoutDoesNotCountAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMonitor()
		start := time.Now()
		ctx, cancel := m.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		time.Sleep(20 * time.Second)
		m.Set(Status{Down: true})
		time.Sleep(time.Hour)
		m.Set(Status{})
		<-ctx.Done()
		if took := time.Since(start); took != time.Hour+time.Minute || context.Cause(ctx) != context.DeadlineExceeded {
			t.Errorf("it ended after %v with %v", took, context.Cause(ctx))
		}
	})
}

func TestCleaningUpEndsOnlyWhenCancelledDuringAnOutage(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		for _, down := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				m := NewMonitor()
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				lasting, stop := m.Outlast(ctx)
				defer stop()
				if cancelled {
					cancel()
				}
				m.Set(Status{Down: down})
				synctest.Wait()
				if (lasting.Err() != nil) != (cancelled && down) {
					t.Errorf("cancelled %v, down %v: %v", cancelled, down, lasting.Err())
				}
			})
		}
	}
}
