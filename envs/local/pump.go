package local

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/buffer"
	"github.com/awf/awf/internal/proc"
)

// pipeSize is the most that one read from a pipe usually yields.
const pipeSize = 64 << 10

// A source is our end of a command's output: a pipe or a terminal.
//
// Waiting for its usual EOF could take for ever, because a child of the command may
// keep the other end open. Giving up after a delay, as exec.Cmd.WaitDelay does, would
// lose output under a slow reader. Drain avoids both.
type source interface {
	io.ReadCloser
	// Drain, called once the command has exited, makes Read report EOF after what
	// has been written so far. Reading on yields what its children write later.
	Drain()
}

// A pump moves one of a command's outputs to its sink, at the sink's pace.
type pump struct {
	source source
	sink   io.WriteCloser
	// preface goes to the sink first.
	preface string
	// delivered receives nil after the last byte, or why ctx cut the output short.
	delivered chan error
}

func (p *pump) start(ctx context.Context, m *machine) {
	p.delivered = make(chan error, 1)
	go func() {
		sinkErr := p.deliver()
		interrupted := fault.Done(ctx)
		if sinkErr == nil && interrupted == nil {
			p.sink.Close()
		}
		// A command that is being stopped, and whatever one leaves behind, must
		// not block on a full pipe or die of a broken one.
		if sinkErr == nil || interrupted != nil {
			m.discard(p.source, sinkErr != nil)
		} else {
			p.source.Close()
		}
		p.delivered <- interrupted
	}()
}

// deliver copies the command's output. Its error is the sink's.
func (p *pump) deliver() error {
	if p.preface != "" {
		if _, err := io.WriteString(p.sink, p.preface); err != nil {
			return err
		}
	}
	chunk := buffer.Get(pipeSize)
	defer chunk.Release()
	for {
		n, readErr := p.source.Read(chunk.Bytes)
		if n > 0 {
			if _, err := p.sink.Write(chunk.Bytes[:n]); err != nil {
				return err
			}
		}
		if readErr != nil {
			return nil
		}
	}
}

// discard reads from in the background until nobody holds its other end or the environment
// is closed, and then closes it. If the command's own output is undelivered, the first
// EOF is only the one that Drain causes, so discard reads past it.
func (m *machine) discard(from source, undelivered bool) {
	m.background.Go(func() {
		defer from.Close()
		stop := context.AfterFunc(m.lifetime, func() { from.Close() })
		defer stop()

		if undelivered {
			_, _ = io.Copy(io.Discard, from)
		}
		_, _ = io.Copy(io.Discard, from)
	})
}

// outputPipe is the source for a command without a terminal.
type outputPipe struct {
	file *os.File
	// pending is what the pipe held when Read learned of Drain.
	pending io.Reader
}

// Drain wakes Read with a deadline in the past. Setting that fails only after Close.
func (p *outputPipe) Drain() { _ = p.file.SetReadDeadline(time.Unix(1, 0)) }

func (p *outputPipe) Close() error { return p.file.Close() }

func (p *outputPipe) Read(b []byte) (int, error) {
	if p.pending == nil {
		n, err := proc.PipeData(p.file).Read(b)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		_ = p.file.SetReadDeadline(time.Time{})
		p.pending = io.LimitReader(proc.PipeData(p.file), proc.PendingBytes(p.file))
	}
	n, err := p.pending.Read(b)
	if err != nil {
		p.pending = nil
	}
	return n, err
}
