package tasks

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/unixsock"
)

// settlePause paces the only waits that poll: the moments in which a task's
// supervisor has gone but its lock is not yet free.
const settlePause = 10 * time.Millisecond

// call sends a request to the supervisor. The connection ends with ctx or hangUp.
func (d taskDir) call(ctx context.Context, r request) (conn net.Conn, hangUp func(), err error) {
	if conn, err = unixsock.Dial(ctx, d.path(socketFile)); err != nil {
		return nil, nil, err
	}
	unlink := context.AfterFunc(ctx, func() { conn.Close() })
	_ = json.NewEncoder(conn).Encode(r) // if this fails, so does reading
	return conn, func() { unlink(); conn.Close() }, nil
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(settlePause):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// ask makes a request of a running task that gets a reply.
func (s Store) ask(ctx context.Context, id string, r request) error {
	dir, task, err := s.find(id)
	if err != nil {
		return err
	}
	var answer reply
	if task.State != envs.TaskDone {
		conn, hangUp, err := dir.call(ctx, r)
		if err == nil {
			defer hangUp()
			if json.NewDecoder(conn).Decode(&answer) != nil && len(r.Data) > 0 && ctx.Err() == nil {
				return failure(envs.ErrInvalid, "it ended meanwhile, and may have taken some or all of the input")
			}
		} else if task, _ = dir.load(); task.State != envs.TaskDone && ctx.Err() == nil {
			return failure(envs.ErrInvalid, "it is ending, or its supervisor cannot be reached: %v", err)
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case task.State == envs.TaskDone:
		return failure(envs.ErrInvalid, "it has ended (%s)", task.Outcome)
	case answer.Kind != "":
		return failure(answer.Kind, "%s", answer.Error)
	}
	return nil
}

// Input implements envs.Tasks.
func (s Store) Input(ctx context.Context, id string, input envs.TaskInput) error {
	if len(input.Data) > maxInput {
		return failure(envs.ErrTooLarge, "input is at most %d KiB a call", maxInput>>10)
	}
	return s.ask(ctx, id, request{Op: "input", Data: input.Data, EOF: input.EOF})
}

// Resize implements envs.Tasks.
func (s Store) Resize(ctx context.Context, id string, rows, cols uint16) error {
	return s.ask(ctx, id, request{Op: "resize", Rows: rows, Cols: cols})
}

// Stop implements envs.Tasks.
func (s Store) Stop(ctx context.Context, id string) (envs.Task, error) {
	const patience = int(10 * time.Second / settlePause)
	dir, task, err := s.find(id)
	if task.State == envs.TaskDamaged {
		err = nil // it may be running all the same
	}
	for tries := 0; err == nil; tries++ {
		conn, hangUp, callErr := dir.call(ctx, request{Op: "stop"})
		if callErr == nil {
			_, _ = io.Copy(io.Discard, conn)
			hangUp()
		}
		if alive, _ := disk.Locked(dir.path(lockFile)); !alive {
			task, err = dir.load()
			break
		} else if err = pause(ctx); tries == patience {
			err = fmt.Errorf("its supervisor cannot be reached: %w", callErr)
		}
	}
	return task, err
}

// observe calls look with the task now, at its end, and if asked after new output,
// until look has had enough.
func (s Store) observe(ctx context.Context, id string, onOutput bool, look func(taskDir, envs.Task) (enough bool, err error)) (envs.Task, error) {
	var changes net.Conn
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
			if conn, end, err := dir.call(ctx, request{Op: "watch"}); err == nil {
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
			} else if onOutput {
				break
			} else {
				_ = pause(ctx) // let a chatty task's news pile up
			}
		}
		if ctx.Err() != nil {
			return task, ctx.Err()
		}
	}
}
