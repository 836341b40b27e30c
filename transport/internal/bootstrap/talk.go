package bootstrap

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/awf/awf/internal/text"
)

// Talk calls speak, which speaks a protocol such as SFTP with peer, and then ends peer. Closing
// toPeer only sends EOF. An error includes the start of what peer wrote on stderr.
func Talk(ctx context.Context, peer Process, speak func(toPeer io.WriteCloser) error) error {
	stop := context.AfterFunc(ctx, func() { peer.Close() })
	defer stop()

	var stderr []byte
	var draining sync.WaitGroup
	draining.Go(func() {
		stderr, _ = io.ReadAll(io.LimitReader(peer.Stderr(), maxShown))
		_, _ = io.Copy(io.Discard, peer.Stderr())
	})

	err := speak(stdinCloser{Process: peer})
	finish(peer)
	peer.Close()
	draining.Wait()

	if err != nil && len(stderr) > 0 {
		return fmt.Errorf("%w; the host printed: %s", err, text.Escape(strings.TrimSpace(string(stderr))))
	}
	return err
}

// stdinCloser is a process whose Close only sends EOF.
type stdinCloser struct{ Process }

func (c stdinCloser) Close() error { return c.CloseWrite() }
