package forward

import (
	"context"
	"io"
	"sync"

	"github.com/awf/awf/envs"
)

const chunkSize = 64 << 10

// splice copies both ways until both have ended, and closes the connections. An
// EOF is passed on as a half-close, and a failure as a reset.
func splice(ctx context.Context, a, b envs.Conn) {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	var copies sync.WaitGroup
	defer copies.Wait()

	ended := make(chan struct{}, 2)
	copyOneWay := func(to, from envs.Conn) {
		if err := pump(to, from); err != nil {
			fail()
			return
		}
		ended <- struct{}{}
	}
	copies.Go(func() { copyOneWay(a, b) })
	copies.Go(func() { copyOneWay(b, a) })

	for range 2 {
		select {
		case <-ended:
		case <-ctx.Done():
			reset(a)
			reset(b)
			return
		}
	}
	a.Close()
	b.Close()
}

// pump copies one direction, and returns an error only if reading fails. A failed write
// is not an error: what that peer sent before it left may still be on its way in the
// other direction, and a reset would lose it.
func pump(to, from envs.Conn) error {
	chunk := make([]byte, chunkSize)
	for {
		n, err := from.Read(chunk)
		if n > 0 {
			if _, err := to.Write(chunk[:n]); err != nil {
				return nil
			}
		}
		if err == io.EOF {
			to.CloseWrite()
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// reset closes conn so that a TCP peer cannot take half a stream for the whole.
func reset(conn envs.Conn) {
	if tcp, ok := conn.(interface{ SetLinger(seconds int) error }); ok {
		_ = tcp.SetLinger(0) // fails only if conn is closed already
	}
	conn.Close()
}
