package taskview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
)

const detachKey = 0x1c // Ctrl-\

// viewer is a task's terminal, as [foreground.Attach] wants it.
type viewer struct {
	*Host
	id      string
	console foreground.Console
	screen  *io.PipeReader
	// viewing ends when the viewer leaves.
	viewing context.Context
	// live is the environment that output comes from. It is nil while there is no connection.
	live atomic.Pointer[envs.ExecutionEnv]
	// size is that of the user's terminal. It is sent again after each reconnection.
	size atomic.Pointer[envs.TerminalSize]
}

// FindTerminal is [Host.Find], except that a label means the newest running terminal that has
// it, if there is one. So no task that cannot be attached to hides one that can.
func (h *Host) FindTerminal(ctx context.Context, name string) (string, error) {
	var tasks []envs.Task
	err := h.Once(ctx, func(env envs.ExecutionEnv) (err error) {
		tasks, err = env.ListTasks(ctx, "")
		return err
	})
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(tasks, func(task envs.Task) bool { return task.ID == name }) {
		return name, nil
	}
	for _, task := range slices.Backward(tasks) {
		if task.Label == name && task.Terminal && task.State == envs.TaskRunning {
			return task.ID, nil
		}
	}
	return h.Find(ctx, name)
}

// Attach connects the user's terminal to a task's, until either is done.
func (h *Host) Attach(ctx context.Context, id string) error {
	var task envs.Task
	viewing, stop := context.WithCancel(ctx)
	defer stop()
	v := &viewer{Host: h, id: id, viewing: viewing}
	err := h.Once(ctx, func(env envs.ExecutionEnv) error {
		v.live.Store(&env)
		s, err := env.TaskOutput(ctx, id, envs.TaskOutputOptions{})
		if err != nil {
			return err
		}
		task = s.Task
		if !task.Terminal || task.State == envs.TaskDone {
			return hint.With(fmt.Errorf("task %s is not a running terminal", id),
				"see its output with: awf task output -f %s", text.Quote(h.Target, id))
		}
		return nil
	})
	if err != nil {
		return err
	}

	screen, output := io.Pipe()
	v.screen = screen
	v.console = foreground.Console{
		Stdin:      h.Stdin,
		Stdout:     h.Stdout,
		Detach:     foreground.DetachEither(foreground.DetachKey(detachKey), foreground.DetachTilde()),
		DetachHint: `Ctrl-\ detaches`,
		Link:       resume.NewMonitor(),
	}
	if v.console.HasBanner() {
		unmute := h.Link.Mute()
		defer unmute()
	}
	var helpers sync.WaitGroup
	helpers.Go(func() { output.CloseWithError(v.show(viewing, &task, output)) })
	err = foreground.Attach(viewing, v.console, v)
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

// show draws the task's screen and follows its output. It leaves the last state in task.
func (v *viewer) show(ctx context.Context, task *envs.Task, w io.Writer) error {
	mirror := newMirror(*task, v.console, w)
	// A task outlives even its worker, so a connection that cannot resume is replaced.
	return v.Persist(ctx, func(env envs.ExecutionEnv) (err error) {
		var redraw sync.WaitGroup
		defer redraw.Wait()
		release := v.use(ctx, env)
		defer release()
		if size := v.size.Load(); size != nil {
			// Whatever makes this fail also fails ReadTask, which reports it.
			redraw.Go(func() { _ = env.ResizeTask(ctx, v.id, *size) })
		}
		*task, err = mirror.follow(ctx, env)
		return err
	})
}

// use sends keys to env and shows the status of its link, until release is called.
func (v *viewer) use(ctx context.Context, env envs.ExecutionEnv) (release func()) {
	link := resume.MonitorOf(env)
	unmute := func() {}
	if v.console.HasBanner() {
		unmute = link.Mute()
	}
	v.live.Store(&env)
	v.console.Link.Set(resume.Status{})
	ctx, stop := context.WithCancel(ctx)
	var follower sync.WaitGroup
	follower.Go(func() { link.Follow(ctx, v.console.Link.Set) })

	return func() {
		stop()
		follower.Wait()
		v.live.Store(nil)
		if env.Err() != nil {
			v.console.Link.Set(resume.Status{Down: true})
		}
		unmute()
	}
}

func (v *viewer) Stdout() io.ReadCloser { return v.screen }
func (v *viewer) Stdin() io.WriteCloser { return v }
func (v *viewer) Close() error          { return nil }

// Write passes typed input to the task, and waits while the connection resumes. It drops
// what is typed between two connections, because the keys before it may have been lost.
func (v *viewer) Write(typed []byte) (int, error) {
	if env := v.live.Load(); env != nil && len(typed) > 0 {
		// The output reports whatever makes this fail.
		_ = (*env).TaskInput(v.viewing, v.id, envs.TaskInput{Data: typed})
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
		task, err = startUnlessRunning(ctx, env, spec)
		return err
	})
	if err != nil {
		return err
	}

	if task.Warning != "" {
		h.say("warning: %s", task.Warning)
	}
	return h.Attach(ctx, task.ID)
}

// startUnlessRunning returns the task that has spec's key. It starts one if there is
// none, or if that task has ended.
func startUnlessRunning(ctx context.Context, env envs.Tasks, spec envs.TaskSpec) (envs.Task, error) {
	task, err := env.StartTask(ctx, spec)
	if err != nil || task.State != envs.TaskDone {
		return task, err
	}
	if err := env.DiscardTask(ctx, task.ID, envs.DiscardTaskOptions{}); err != nil {
		return task, err
	}
	return env.StartTask(ctx, spec)
}

// OnTerminal gives a task a terminal like the user's.
func OnTerminal(call *cli.Call, spec *envs.TaskSpec) {
	console := foreground.Console{Stdin: call.Stdin, Stdout: call.Stdout}
	spec.Terminal = new(console.Size())
	spec.TerminalSettings = console.Settings()
	if name := os.Getenv("TERM"); name != "" && foreground.IsTerminal(call.Stdin) {
		variables := map[string]string{"TERM": name}
		maps.Copy(variables, spec.Command.Env)
		spec.Command.Env = variables
	}
}
