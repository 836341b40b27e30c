package resume

import (
	"testing"
	"time"
)

// TestAFullLinkIsNotAnnouncedAsLost plays what a download at 1 Mbit/s looks like. When a
// deep queue drops a packet, nothing arrives until its repeat has passed the whole queue.
func TestAFullLinkIsNotAnnouncedAsLost(t *testing.T) {
	const bytesPerTick = 12_500
	tests := []struct {
		name           string
		download, idle time.Duration
		want           time.Duration
	}{
		{name: "no download", idle: time.Second, want: silenceLimit},
		{name: "during a download", download: 5 * time.Second, want: longestLag},
		{name: "after a download", download: time.Hour, idle: 20 * time.Second, want: silenceLimit},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			h := health{patience: 1, minPatience: 1}
			h.revive()
			a := activity{linked: true, heard: true}
			for range test.download / tick {
				a.moved += bytesPerTick
				h.count(a)
			}
			for range test.idle / tick {
				h.count(a)
			}

			a.heard = false
			for !h.down() && h.silence < time.Minute {
				h.count(a)
			}
			if h.silence != test.want {
				t.Errorf("the link was announced as lost after %v, not %v", h.silence, test.want)
			}
		})
	}
}
