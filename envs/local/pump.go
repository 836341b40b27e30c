package local

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/awf/awf/envs/internal/buffer"
	"github.com/awf/awf/envs/internal/fault"
)

// pipeSize is the most that one read from a pipe usually yields.
const pipeSize = 64 << 10

// A pump moves one of a command's outputs to its sink, at the sink's pace.
//
// It cannot wait for EOF, which a child of the command may put off for ever; nor
// can it stop after a delay, as exec.Cmd.WaitDelay does, which loses output
// under a slow reader. Instead, once the command has exited, it delivers exactly
// what the pipe holds at that moment.
type pump struct {
	source *os.File
	sink   io.WriteCloser
	// delivered receives nil after the last byte, or why ctx cut the output short.
	delivered chan error
}

func (p *pump) start(ctx context.Context, m *machine) {
	p.delivered = make(chan error, 1)
	go func() {
		sourceEnded, err := p.deliver()
		cut := fault.Done(ctx)
		if err == nil && cut == nil {
			p.sink.Close()
		}
		// A command that is being stopped, and whatever one leaves behind, must
		// not block on a full pipe or die of a broken one.
		if !sourceEnded && (err == nil || cut != nil) {
			m.discard(p.source)
		} else {
			p.source.Close()
		}
		p.delivered <- cut
	}()
}

// drain tells the pump that the command has exited.
func (p *pump) drain() {
	_ = p.source.SetReadDeadline(time.Unix(1, 0)) // fails only if the pump is done
}

// deliver copies the command's output. Its error is the sink's.
func (p *pump) deliver() (sourceEnded bool, err error) {
	chunk := buffer.Get(pipeSize)
	defer chunk.Release()
	var source io.Reader = p.source
	for {
		n, readErr := source.Read(chunk.Bytes)
		if n > 0 {
			if _, err := p.sink.Write(chunk.Bytes[:n]); err != nil {
				return false, err
			}
		}
		if errors.Is(readErr, os.ErrDeadlineExceeded) {
			_ = p.source.SetReadDeadline(time.Time{})
			source = io.LimitReader(p.source, pendingBytes(p.source))
		} else if readErr != nil {
			return source == io.Reader(p.source), nil
		}
	}
}

// discard reads source to its end, or to the environment's, and closes it.
func (m *machine) discard(source *os.File) {
	m.background.Go(func() {
		defer source.Close()
		defer context.AfterFunc(m.life, func() { source.Close() })()
		for {
			if _, err := io.Copy(io.Discard, source); !errors.Is(err, os.ErrDeadlineExceeded) {
				return
			}
			_ = source.SetReadDeadline(time.Time{})
		}
	})
}
