package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/unixsock"
	"github.com/awf/awf/internal/wfaproto"
)

// A desk is an agent's directory on its machine, with its socket and its launcher.
// It is good for one connection.
type desk struct {
	env                   envs.ExecutionEnv
	dir, launcher, helper string
	server                *unixsock.Server
}

// maxParent leaves room in a socket's address, and keeps the launcher's path short
// enough for an agent to type.
const maxParent = 60

// sit returns the agent's desk in env, making it if need be.
func (a *Agent) sit(ctx context.Context, env envs.ExecutionEnv) (*desk, error) {
	if a.desk != nil && a.desk.env.Err() == nil {
		return a.desk, nil
	} else if a.desk != nil {
		// The worker that lost us may not know yet, and still run the last turn.
		a.desk.server.Close()
		if err := removeAgent(ctx, env, a.desk.dir); err != nil {
			return nil, err
		}
		a.desk = nil
	}
	helper, err := env.Helper(ctx)
	if err != nil {
		return nil, err
	}
	// The temporary directory may not allow programs. The helper's own does.
	for _, parent := range []string{env.Info().TempDir, "/tmp", path.Dir(helper)} {
		// claude's rule that allows the launcher is a pattern, which has no quoting.
		if len(parent) > maxParent || a.opts.Harness == "claude" && text.Quote(parent) != parent {
			continue
		}
		if a.desk, err = a.makeDesk(ctx, env, parent, helper); err == nil || ctx.Err() != nil || env.Err() != nil {
			break
		}
	}
	return a.desk, err
}

func randomName() string { return strings.ToLower(rand.Text()[:8]) }

func (a *Agent) makeDesk(ctx context.Context, env envs.ExecutionEnv, parent, helper string) (*desk, error) {
	d := &desk{env: env, dir: path.Join(parent, "awf-"+randomName()), helper: helper}
	socket := path.Join(d.dir, randomName())
	d.launcher = path.Join(d.dir, randomName(), "wfa")
	if err := a.run.journal.commit(Event{Type: EventAgentPlaced, Agent: a.key, Name: d.dir, Destination: &a.opts.Env.conn.to}); err != nil {
		return nil, err
	}
	// The socket is the agent's identity, so its name must not be found by listing.
	if err := env.Mkdir(ctx, d.dir, envs.MkdirOptions{Mode: 0o300}); err != nil {
		return nil, err
	}
	script := fmt.Sprintf("#!/bin/sh\nexec %s \"$@\"\n", text.Quote(helper, "helper:wfa", socket))
	if err := env.Write(ctx, d.launcher, strings.NewReader(script), envs.WriteOptions{How: envs.WriteNew, Mode: 0o500}); err != nil {
		return nil, err
	}
	if _, err := env.Exec(ctx, envs.Command{Argv: []string{d.launcher, "help"}, Dir: "/"}, envs.ExecOptions{}); err != nil {
		return nil, err
	}
	listener, err := env.Listen(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	d.server = unixsock.Serve(&a.run.agentConns, listener, wfaproto.MaxRequest, a.serve)
	return d, nil
}

// removeAgent stops whatever turn runs at the desk in dir, and removes the desk.
func removeAgent(ctx context.Context, env envs.ExecutionEnv, dir string) error {
	helper, err := env.Helper(ctx)
	if err != nil {
		return err
	}
	result, err := env.Exec(ctx, envs.Command{Argv: []string{helper, "helper:evict", dir}, Dir: "/"}, envs.ExecOptions{})
	if err == nil && !result.OK() {
		err = fmt.Errorf("cannot remove %s: %s", dir, strings.TrimSpace(string(result.Stderr)))
	}
	return err
}
