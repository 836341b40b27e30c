package held

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/remote"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/transport"
)

var errDown = errors.New("the link is down")

// finalError is a failure to use a holder that replacing the holder would not mend.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// use returns an environment on the connection in s. If the holder is waiting for a
// login, it makes one first.
func (b *Broker) use(
	ctx context.Context, s slot, target transport.Target, r Request, h hello,
) (envs.ExecutionEnv, Status, error) {
	for {
		env, status, err := s.open(ctx, target, r, h)
		if err != resume.ErrNeedsLogin {
			return env, status, err
		}
		if err := b.lendLogin(ctx, s, r); err != nil {
			return nil, status, finalError{err}
		}
	}
}

// open returns an environment on the connection in s, or [resume.ErrNeedsLogin].
func (s slot) open(
	ctx context.Context, target transport.Target, r Request, h hello,
) (envs.ExecutionEnv, Status, error) {
	conn, status, err := s.dial(ctx, h)
	if err != nil {
		return nil, status, err
	}
	if status.NeedsLogin {
		conn.Close()
		return nil, status, resume.ErrNeedsLogin
	}

	l := newLink(conn)
	var stream net.Conn = l
	if h.Resumes {
		stream = patient(l)
	}
	opts := remote.Options{ID: "ssh:" + target.Name(), Dir: target.Dir}
	if status.Unattended {
		opts.Another = r.Another
	}
	env, err := remote.New(ctx, stream, opts)
	if err != nil {
		return nil, status, err
	}
	l.watch(resume.MonitorOf(env), target.Name(), r)
	if !status.Down && !status.Doubtful {
		return env, status, nil
	}

	err = awaitHost(ctx, env, r.NoWait)
	if err == nil {
		return env, status, nil
	}
	env.Close()
	if l.gaveUp() != nil {
		return nil, status, finalError{stillDown(target.Name(), l.gaveUp())}
	}
	return nil, status, err
}

// awaitHost waits until the host answers. So a command is not sent to a worker that
// turns out to be gone, nor left to start long after its client has given up.
func awaitHost(ctx context.Context, env envs.ExecutionEnv, noWait bool) error {
	probing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go resume.MonitorOf(env).Follow(probing, func(status resume.Status) {
		switch {
		case status.NeedsLogin:
			stop(resume.ErrNeedsLogin)
		case status.Down && noWait:
			stop(errDown)
		}
	})

	_, _ = env.Stat(probing, "/", envs.StatOptions{}) // Even an error shows that the host answers.
	switch cause := context.Cause(probing); {
	case ctx.Err() != nil:
		return finalError{context.Cause(ctx)}
	case cause == resume.ErrNeedsLogin:
		return cause
	}
	return env.Err()
}

func stillDown(target string, why error) error {
	err := fmt.Errorf("%s: the held connection has lost its link, so nothing was done: %w", target, why)
	err = hint.With(err, "its holder keeps trying; --resume waits for longer, and awf disconnect ends it")
	return &envs.Error{Kind: envs.ErrConnectionLost, Err: err}
}
