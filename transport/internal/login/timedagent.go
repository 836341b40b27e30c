package login

import (
	"io"
	"sync/atomic"
	"time"
)

// humanDelay is longer than an agent takes to sign, and shorter than a person takes.
const humanDelay = 200 * time.Millisecond

// timedAgent is a connection to an SSH agent that notes a slow answer. Slowness is
// the only sign that a key needed a touch or a confirmation from the user.
type timedAgent struct {
	io.ReadWriter
	asked time.Time
	slow  *atomic.Bool
}

func (a *timedAgent) Write(p []byte) (int, error) {
	a.asked = time.Now()
	return a.ReadWriter.Write(p)
}

func (a *timedAgent) Read(p []byte) (int, error) {
	n, err := a.ReadWriter.Read(p)
	if time.Since(a.asked) > humanDelay {
		a.slow.Store(true)
	}
	return n, err
}
