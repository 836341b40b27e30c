package taskview

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"sync"
	"sync/atomic"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

const (
	detachKey = 0x1c // Ctrl-\
	// replayed is how much output an attaching viewer is shown again.
	replayed = 256 << 10
)

// queries matches what makes a terminal answer. Replayed, they would have it type
// the answers into whatever runs now.
var queries = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[(?:[>=?]?[0-9;]*(?:[cn]|\$p)|>[0-9]*q|\?u|1[1-9]t|2[01]t)|\x1b\][0-9a-z;]*\?(?:\x07|\x1b\\)|\x1bP[$+]q[^\x1b]*\x1b\\|\x07`)
})

// viewer is a task's terminal, as [foreground.Attach] wants it.
type viewer struct {
	*Host
	id     string
	screen *io.PipeReader
	keys   chan []byte
	// live is the environment that output now comes from, and size the console's.
	live atomic.Pointer[envs.ExecutionEnv]
	size atomic.Pointer[envs.TerminalSize]
}

// Attach connects the user's terminal to a task's, until either is done.
func (h *Host) Attach(ctx context.Context, id string) error {
	var task envs.Task
	v := &viewer{Host: h, id: id, keys: make(chan []byte, 1024)}
	if err := h.Once(ctx, func(env envs.ExecutionEnv) error {
		v.live.Store(&env)
		s, err := env.TaskOutput(ctx, id, envs.TaskOutputOptions{})
		if task = s.Task; err == nil && (!task.Terminal || task.State == envs.TaskDone) {
			err = hint.With(fmt.Errorf("task %s is not a running terminal", id), "see its output with: awf task output -f %s", text.Quote(h.Target, id))
		}
		return err
	}); err != nil {
		return err
	}

	screen, output := io.Pipe()
	v.screen = screen
	viewing, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() { v.sendKeys(viewing) })
	helpers.Go(func() { output.CloseWithError(v.show(viewing, &task, output)) })
	err := foreground.Attach(viewing, foreground.Console{Stdin: h.Stdin, Stdout: h.Stdout, Detach: foreground.DetachKey(detachKey)}, v)
	stop()
	screen.Close()
	helpers.Wait()
	switch {
	case errors.Is(err, foreground.ErrDetached):
		h.say("detached; return with: awf task attach %s", text.Quote(h.Target, id))
		return nil
	case err != nil:
		return err
	}
	return foreground.TaskStatus(h.Target, task)
}

// show replays recent output and follows the rest. It leaves the last state in task.
func (v *viewer) show(ctx context.Context, task *envs.Task, w io.Writer) error {
	next, present := max(task.OutputSize-replayed, 0), task.OutputSize
	midLine := next > 0
	return v.Persist(ctx, func(env envs.ExecutionEnv) (err error) {
		var redraw sync.WaitGroup
		defer redraw.Wait()
		v.live.Store(&env)
		defer v.live.Store(nil)
		if size := v.size.Load(); size != nil {
			redraw.Go(func() { _ = env.ResizeTask(ctx, v.id, *size) }) // reading reports what makes it fail
		}
		*task, err = env.ReadTask(ctx, v.id, envs.ReadTaskOptions{From: next, Follow: true}, func(offset int64, data []byte) error {
			next = offset + int64(len(data))
			old := int(min(max(present-offset, 0), int64(len(data))))
			past := data[:old]
			if midLine {
				past, midLine = past[bytes.IndexByte(past, '\n')+1:], false
			}
			_, err := w.Write(append(queries().ReplaceAll(past, nil), data[old:]...))
			return err
		})
		return err
	})
}

// sendKeys drops what is typed while there is no connection: by the time there is
// one again, it may mean something else.
func (v *viewer) sendKeys(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case typed := <-v.keys:
			for len(v.keys) > 0 && len(typed) < 32<<10 {
				typed = append(typed, <-v.keys...)
			}
			if env := v.live.Load(); env == nil || (*env).TaskInput(ctx, v.id, envs.TaskInput{Data: typed}) != nil {
				for len(v.keys) > 0 {
					<-v.keys
				}
			}
		}
	}
}

func (v *viewer) Stdout() io.ReadCloser { return v.screen }
func (v *viewer) Stdin() io.WriteCloser { return v }
func (v *viewer) Close() error          { return nil }

func (v *viewer) Write(typed []byte) (int, error) {
	select {
	case v.keys <- bytes.Clone(typed):
	default: // megabytes are waiting, and the detach key must still be seen
	}
	return len(typed), nil
}

func (v *viewer) Resize(ctx context.Context, size envs.TerminalSize) error {
	v.size.Store(&size)
	if env := v.live.Load(); env != nil {
		return (*env).ResizeTask(ctx, v.id, size)
	}
	return nil
}

// KeptShell attaches to the login shell of that name, which it starts if none runs.
func (h *Host) KeptShell(ctx context.Context, name string, command envs.Command) error {
	spec := envs.TaskSpec{Label: name, Key: "shell:" + name, Command: command}
	OnTerminal(h.Call, &spec)
	var task envs.Task
	err := h.Once(ctx, func(env envs.ExecutionEnv) (err error) {
		spec.Command.Argv = []string{env.Info().Shell, "-l"}
		if task, err = env.StartTask(ctx, spec); err == nil && task.State == envs.TaskDone {
			if err = env.DiscardTask(ctx, task.ID, envs.DiscardTaskOptions{}); err == nil {
				task, err = env.StartTask(ctx, spec)
			}
		}
		return err
	})
	if err != nil {
		return err
	} else if task.Warning != "" {
		h.say("warning: %s", task.Warning)
	}
	return h.Attach(ctx, task.ID)
}

// OnTerminal gives a task a terminal like the user's.
func OnTerminal(call *cli.Call, spec *envs.TaskSpec) {
	spec.Terminal = new(foreground.Console{Stdin: call.Stdin, Stdout: call.Stdout}.Size())
	if name := os.Getenv("TERM"); name != "" && foreground.IsTerminal(call.Stdin) {
		variables := map[string]string{"TERM": name}
		maps.Copy(variables, spec.Command.Env)
		spec.Command.Env = variables
	}
}
