package taskview

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"sync"

	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/tty"
)

// replayed is the most past output that a viewer is sent.
const replayed = 256 << 10

// queries matches the escape sequences that make a terminal answer, and the bell. If
// they were replayed, the terminal would type its answers into whatever the task runs.
var queries = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[(?:[>=?]?[0-9;]*(?:[cn]|\$p)|>[0-9]*q|\?u|1[1-9]t|2[01]t)` +
		`|\x1b\][0-9a-z;]*\?(?:\x07|\x1b\\)` +
		`|\x1bP[$+]q[^\x1b]*\x1b\\|\x07`)
})

// errGap stops the reading of a log that has been cut ahead of the viewer.
var errGap = errors.New("some output is gone")

// mirror makes the user's terminal show what a task's does. Where the task's screen is not to
// be had, as from the supervisor of an earlier awf, it replays the end of the log.
type mirror struct {
	id      string
	console foreground.Console
	out     io.Writer
	// modes follows what has been written to out.
	modes tty.Modes
	// drawn says that the user's terminal has been given the task's screen.
	drawn bool
	// next is the offset of the output to show next. What lies before replayEnd is the past.
	next, replayEnd int64
	// midLine says that a replay is about to start, perhaps inside an escape sequence.
	midLine bool
}

func newMirror(task envs.Task, console foreground.Console, out io.Writer) *mirror {
	next := max(task.OutputSize-replayed, 0)
	return &mirror{id: task.ID, console: console, out: out, next: next, replayEnd: task.OutputSize, midLine: next > 0}
}

// follow shows the task until it ends. It can be called again with another connection.
func (m *mirror) follow(ctx context.Context, env envs.ExecutionEnv) (envs.Task, error) {
	for {
		hasScreen, err := m.catchUp(ctx, env)
		if err != nil {
			return envs.Task{}, err
		}
		opts := envs.ReadTaskOptions{From: m.next, Follow: true}
		task, err := env.ReadTask(ctx, m.id, opts, func(offset int64, data []byte) error {
			if hasScreen && offset > m.next {
				return errGap
			}
			return m.show(offset, data)
		})
		if !errors.Is(err, errGap) {
			return task, err
		}
		m.drawn = false
	}
}

// catchUp attaches to the task, and draws its screen unless the user's is only a little behind.
func (m *mirror) catchUp(ctx context.Context, env envs.ExecutionEnv) (hasScreen bool, err error) {
	size := m.console.Size()
	if size == (envs.TerminalSize{}) {
		return false, nil
	}
	screen, err := env.AttachTask(ctx, m.id, size)
	if err != nil {
		return false, nil // If it is more than the screen that is missing, reading the log reports it.
	}
	m.replayEnd = screen.Next
	m.midLine = false
	if m.drawn && screen.Next-m.next <= replayed {
		return true, nil
	}
	m.drawn = true
	m.next = screen.Next
	return true, m.write(append([]byte(m.modes.Reset()), screen.Drawing...))
}

// show passes on a piece of the log.
func (m *mirror) show(offset int64, data []byte) error {
	m.next = offset + int64(len(data))
	split := int(min(max(m.replayEnd-offset, 0), int64(len(data))))
	past, fresh := data[:split], data[split:]
	if m.midLine {
		past = past[bytes.IndexByte(past, '\n')+1:]
		m.midLine = false
	}
	return m.write(append(queries().ReplaceAll(past, nil), fresh...))
}

func (m *mirror) write(output []byte) error {
	_, err := io.MultiWriter(&m.modes, m.out).Write(output)
	return err
}
