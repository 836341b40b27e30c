//go:build unix

package tasks

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/unixsock"
)

// settlePause is the time between tries while a task's supervisor does not answer but its
// lock is not yet free.
const settlePause = 10 * time.Millisecond

// subscribe sends a request whose answer is a stream. The stream is closed when ctx
// ends or hangUp is called.
func (d taskDir) subscribe(ctx context.Context, op string) (stream io.Reader, hangUp func(), err error) {
	conn, err := unixsock.Dial(ctx, d.path(socketFile))
	if err != nil {
		return nil, nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	hangUp = func() {
		stop()
		conn.Close()
	}
	_ = conn.Send(request{Op: op}) // If this fails, so does reading.
	return conn, hangUp, nil
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(settlePause):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// call makes a request of a running task's supervisor, and returns its reply or the error in that.
func (s Store) call(ctx context.Context, id string, r request) (reply, error) {
	dir, task, err := s.find(id)
	if err != nil {
		return reply{}, err
	}
	var conn *unixsock.Conn
	if task.State != envs.TaskDone {
		conn, err = unixsock.Dial(ctx, dir.path(socketFile))
	}
	if conn == nil {
		return reply{}, dir.whyUnreachable(ctx, err)
	}
	defer conn.Close()

	// A request that is sent to a suspended supervisor would be carried out whenever it resumes.
	if !dir.responds(ctx) {
		return reply{}, dir.silenceError("nothing was sent")
	}
	var answer reply
	silent := dir.whileResponsive(ctx, func(ctx context.Context) { _, err = conn.Call(ctx, r, &answer) })
	switch {
	case ctx.Err() != nil:
		return reply{}, ctx.Err()
	case err != nil && silent:
		return reply{}, dir.silenceError("it may yet carry out the request")
	case err != nil && len(r.Data) > 0:
		return reply{}, fault.New(envs.ErrInvalid, "it ended meanwhile, and may have taken some or all of the input")
	case err != nil && r.Op == "attach":
		return reply{}, dir.whyUnreachable(ctx, err)
	case answer.Kind != "":
		return reply{}, fault.New(answer.Kind, "%s", answer.Error)
	}
	return answer, nil
}

// whyUnreachable explains why no request can be made of the task's supervisor.
func (d taskDir) whyUnreachable(ctx context.Context, dialErr error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if task, _ := d.load(); task.State == envs.TaskDone {
		return fault.New(envs.ErrInvalid, "it has ended (%s)", task.Outcome)
	}
	return fault.New(envs.ErrInvalid, "it is ending, or its supervisor cannot be reached: %v", dialErr)
}

// Input implements envs.Tasks.
func (s Store) Input(ctx context.Context, id string, input envs.TaskInput) error {
	if len(input.Data) > maxInput {
		return fault.New(envs.ErrTooLarge, "input is at most %d KiB a call", maxInput>>10)
	}
	// The viewer that attached last may have left, while this one stays.
	if s.agent != "" && isID(id) && s.task(id).hasLostAgent() {
		s.task(id).pointAgent(s.agent)
	}
	_, err := s.call(ctx, id, request{Op: "input", Data: input.Data, EOF: input.EOF})
	return err
}

// Resize implements envs.Tasks.
func (s Store) Resize(ctx context.Context, id string, rows, cols uint16) error {
	_, err := s.call(ctx, id, request{Op: "resize", Rows: rows, Cols: cols})
	return err
}

// Attach implements envs.Tasks.
func (s Store) Attach(ctx context.Context, id string, rows, cols uint16) (envs.TaskScreen, error) {
	answer, err := s.call(ctx, id, request{Op: "attach", Rows: rows, Cols: cols})
	if err != nil {
		return envs.TaskScreen{}, err
	}
	s.task(id).pointAgent(s.agent)
	return envs.TaskScreen{Drawing: answer.Drawing, Next: answer.Next}, nil
}

// Stop implements envs.Tasks.
func (s Store) Stop(ctx context.Context, id string) (envs.Task, error) {
	const maxTries = int(10 * time.Second / settlePause)
	dir, task, err := s.find(id)
	if task.State == envs.TaskDamaged {
		err = nil // it may be running all the same
	}
	for tries := 0; err == nil; tries++ {
		var callErr error
		silent := dir.whileResponsive(ctx, func(ctx context.Context) { callErr = dir.requestStop(ctx) })
		if alive, _ := disk.Locked(dir.path(lockFile)); !alive {
			return dir.load()
		}
		if silent {
			return task, dir.silenceError("the task will be stopped if it resumes")
		}
		err = pause(ctx)
		if tries == maxTries {
			err = fmt.Errorf("its supervisor cannot be reached: %w", callErr)
		}
	}
	return task, err
}

// requestStop asks the supervisor to stop the task, and waits until it hangs up or ctx ends.
func (d taskDir) requestStop(ctx context.Context) error {
	conn, hangUp, err := d.subscribe(ctx, "stop")
	if err != nil {
		return err
	}
	defer hangUp()
	_, _ = io.Copy(io.Discard, conn)
	return nil
}

// An observer looks at a task, and reports whether it has seen enough.
type observer func(taskDir, envs.Task) (enough bool, err error)

// observe calls look at once, when the task ends, and after new output if onOutput is
// set. It returns when the task has ended or look has seen enough.
func (s Store) observe(ctx context.Context, id string, onOutput bool, look observer) (envs.Task, error) {
	var changes io.Reader
	hangUp := func() {}
	defer func() { hangUp() }()
	buf := make([]byte, 64<<10)
	for {
		dir, task, err := s.find(id)
		if err != nil {
			return task, err
		}
		if enough, err := look(dir, task); enough || err != nil || task.State == envs.TaskDone {
			return task, err
		}
		if changes == nil {
			if conn, end, err := dir.subscribe(ctx, "watch"); err == nil {
				changes, hangUp = conn, end
			} else {
				_ = pause(ctx)
			}
		}
		// A watch starts with a byte, so nothing since the look can be missed.
		for changes != nil {
			if _, err := changes.Read(buf); err != nil {
				hangUp()
				changes = nil
				break
			}
			if onOutput {
				break
			}
			_ = pause(ctx) // One read then covers many writes of a task with much output.
		}
		if ctx.Err() != nil {
			return task, ctx.Err()
		}
	}
}
