package wire

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/envs"
)

// carriedLink is a link whose carrier is down until a given time.
type carriedLink struct {
	net.Conn
	backAt time.Time
}

func (l carriedLink) LinkDown() bool { return time.Now().Before(l.backAt) }

func TestSilenceDoesNotCountWhileTheCarrierIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		go func() {
			write(far, header{Kind: kindHello, Number: Version, Body: must(encoding.Marshal(envs.Info{}))}, nil)
			_, _ = io.Copy(io.Discard, far)
		}()
		link := carriedLink{Conn: near, backAt: time.Now().Add(5 * time.Minute)}
		_, err := roundTrip(connect(t, link), echo, "")
		wantError(t, err, "nothing was heard")
		if link.LinkDown() {
			t.Error("the connection ended during the outage")
		}
	})
}
