package engine

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/internal/resume"
)

func TestAClockStandsStillDuringAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := resume.NewMonitor()
		start := time.Now()
		expired := make(chan time.Duration)
		c := startClock(time.Minute, func() { expired <- time.Since(start) })
		go c.skipOutages(t.Context(), link)

		time.Sleep(time.Second)
		link.Set(resume.Status{Down: true})
		synctest.Wait()
		c.pause()
		c.resume() // The end of a question does not end the outage.
		time.Sleep(time.Hour)
		link.Set(resume.Status{})
		if took := <-expired; took != time.Hour+time.Minute {
			t.Errorf("it expired after %v", took)
		}
	})
}
