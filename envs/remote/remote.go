// Package remote is the [envs.ExecutionEnv] at the other end of a byte stream
// from package worker.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/scope"
	"github.com/awf/awf/envs/internal/wire"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
)

// Options adjusts [New].
type Options struct {
	// ID is the environment's [envs.Info.ID], by default "ssh:" and the name
	// that the machine gives itself.
	ID string
	// Dir is the working directory, by default home.
	Dir string
	// Another, unless nil, opens a further connection to the same machine without
	// troubling the user. [envs.Copy] uses a few for a large file on a long link.
	Another func(context.Context) (envs.ExecutionEnv, error)
	// Diagnostics returns what the worker last wrote to its stderr, for the
	// error of a lost connection.
	Diagnostics func() string
}

type env struct {
	*scope.State
	client *wire.Client
	lanes  *lanes
}

// New waits for the worker's hello on conn, for at most 60 seconds, and returns
// its environment. ctx covers only that wait.
// The environment owns conn, whose Close must interrupt Read and Write; if New
// fails, it has closed it.
func New(ctx context.Context, conn io.ReadWriteCloser, opts Options) (envs.ExecutionEnv, error) {
	client, info, err := wire.NewClient(ctx, conn)
	if _, named := errors.AsType[*envs.Error](err); named {
		return nil, err
	}
	if err != nil {
		return nil, lost("the worker did not start", err, opts)
	}
	info.ID = cmp.Or(opts.ID, "ssh:"+text.Escape(info.Hostname))
	info.Dir = info.Home

	e := &env{State: scope.New(info, opts.Dir), client: client, lanes: newLanes(opts.Another)}
	client.Run(func(reason error) error {
		if e.Err() == nil {
			e.End(interrupted(info, reason, opts))
		}
		return e.Err()
	})
	return e, nil
}

// interrupted returns the error of a connection that was lost while it was in use.
func interrupted(info envs.Info, reason error, opts Options) error {
	err := lost("connection lost, so what was under way may or may not have happened", reason, opts)
	if info.OS != "windows" {
		return err
	}
	// This is no hint, because callers replace that with advice on what they were doing.
	return fault.New(envs.ErrConnectionLost,
		"%v; a link to Windows cannot be resumed, so start work that must outlast one with schtasks", err)
}

// lost returns the error of a lost connection. It does not wrap reason, because a
// caller that saw io.EOF in it would take what it had read for complete.
func lost(what string, reason error, opts Options) error {
	why := reason.Error()
	// Whether a read or a write notices a hang-up first is chance.
	if errors.Is(reason, io.EOF) || errors.Is(reason, io.ErrUnexpectedEOF) || errors.Is(reason, syscall.EPIPE) {
		why = "the other end hung up"
	}
	if opts.Diagnostics != nil {
		const maxBytes = 4 << 10
		tail := text.Tail([]byte(opts.Diagnostics()), maxBytes, 0)
		if said := strings.TrimSpace(string(tail)); said != "" {
			why += fmt.Sprintf("; it last said: %s", said)
		}
	}
	return fault.New(envs.ErrConnectionLost, "%s (%s)", what, text.Escape(why))
}

func (e *env) Scope(dir string) envs.ExecutionEnv {
	return &env{State: e.Child(dir), client: e.client, lanes: e.lanes}
}

// LinkMonitor is for [resume.MonitorOf].
func (e *env) LinkMonitor() *resume.Monitor { return e.client.Monitor }

func (e *env) Close() error {
	err := e.State.Close()
	if e.IsRoot() {
		e.client.Close()
	}
	return err
}
