package held

import (
	"context"

	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/remote"
	"github.com/awf/awf/transport"
)

// UseExisting calls use with a connection that is held now, and never logs in or waits
// through an outage. Once ctx is done it hangs up without waiting for the host, so it is
// only for calls that change nothing.
func UseExisting(ctx context.Context, target string, opts transport.Options, use func(envs.ExecutionEnv) error) error {
	parsed, err := transport.ParseTarget(target)
	if err != nil {
		return err
	}
	s, err := slotOf(parsed.Name(), connflags.FlagsOf(opts))
	if err != nil {
		return err
	}
	conn, status, err := s.dial(ctx, hello{Purpose: toUse})
	if err != nil {
		return err
	}
	if status.Down {
		conn.Close()
		return errDown
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	env, err := remote.New(ctx, conn, remote.Options{ID: "ssh:" + parsed.Name(), Dir: parsed.Dir})
	if err != nil {
		return err
	}
	defer env.Close()
	return use(env)
}
