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
	for _, way := range [][2]envs.Conn{{a, b}, {b, a}} {
		copies.Go(func() {
			if pump(way[0], way[1]) != nil {
				fail()
			} else {
				ended <- struct{}{}
			}
		})
	}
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

// pump returns only the failure of from. If it is to that fails, what that peer
// said before it left is still on its way in the other direction.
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
		} else if err != nil {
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
