package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"path"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/unixsock"
	"github.com/awf/awf/internal/wfaproto"
)

// An agentDir is an agent's directory on its machine, which holds its socket and the
// launcher that calls it. It is valid only as long as the connection that made it.
type agentDir struct {
	env      envs.ExecutionEnv
	path     string
	launcher string // the script that the agent runs as wfa
	helper   string // awf's own program on that machine
	server   *unixsock.Server
}

// maxParentLength bounds the path of the directory that holds an agentDir. It leaves room
// in a socket's address, and keeps the launcher's path short enough for an agent to type.
const maxParentLength = 60

// ensureDir returns the agent's directory in env, making it if need be.
func (a *Agent) ensureDir(ctx context.Context, env envs.ExecutionEnv) (*agentDir, error) {
	if a.dir != nil && a.dir.env.Err() == nil {
		return a.dir, nil
	}
	if a.dir != nil {
		// The old worker may not have noticed the lost connection yet, and may still be
		// running the last turn.
		a.dir.server.Close()
		if err := removeAgentDir(ctx, env, a.dir.path); err != nil {
			return nil, err
		}
		a.dir = nil
	}

	a.opts.Env.conn.use.addAgent()
	helper, err := env.Helper(ctx)
	if err != nil {
		return nil, err
	}
	// The temporary directory may be mounted noexec. The helper's own directory never is.
	for _, parent := range []string{env.Info().TempDir, "/tmp", path.Dir(helper)} {
		// claude's rule that allows the launcher is a pattern, which has no quoting.
		if len(parent) > maxParentLength || a.opts.Harness == "claude" && text.Quote(parent) != parent {
			continue
		}
		a.dir, err = a.makeDir(ctx, env, parent, helper)
		if err == nil || ctx.Err() != nil || env.Err() != nil {
			break
		}
	}
	return a.dir, err
}

func randomName() string { return strings.ToLower(rand.Text()[:8]) }

func (a *Agent) makeDir(ctx context.Context, env envs.ExecutionEnv, parent, helper string) (*agentDir, error) {
	d := &agentDir{env: env, path: path.Join(parent, "awf-"+randomName()), helper: helper}
	d.launcher = path.Join(d.path, randomName(), "wfa")
	socket := path.Join(d.path, randomName())

	// The directory is logged first, so that a later attempt can remove it if this one is killed.
	placed := Event{Type: EventAgentPlaced, Agent: a.key, Name: d.path, Destination: &a.opts.Env.conn.to}
	if err := a.run.journal.commit(placed); err != nil {
		return nil, err
	}
	// The socket is the agent's identity, so its name must not be found by listing.
	if err := env.Mkdir(ctx, d.path, envs.MkdirOptions{Mode: 0o300}); err != nil {
		return nil, err
	}

	script := fmt.Sprintf("#!/bin/sh\nexec %s \"$@\"\n", text.Quote(helper, "helper:wfa", socket))
	executable := envs.WriteOptions{How: envs.WriteNew, Mode: 0o500}
	if err := env.Write(ctx, d.launcher, strings.NewReader(script), executable); err != nil {
		return nil, err
	}
	// Running the launcher once shows whether this file system allows programs.
	probe := envs.Command{Argv: []string{d.launcher, "help"}, Dir: "/"}
	if _, err := env.Exec(ctx, probe, envs.ExecOptions{}); err != nil {
		return nil, err
	}

	listener, err := env.Listen(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	monitored := monitoredListener{Listener: listener, monitor: resume.MonitorOf(env)}
	d.server = unixsock.Serve(&a.run.agentConns, monitored, wfaproto.MaxRequest, a.serve)
	return d, nil
}

// monitoredListener tells the server of outages, which a request must be able to wait through.
type monitoredListener struct {
	net.Listener
	monitor *resume.Monitor
}

func (l monitoredListener) LinkMonitor() *resume.Monitor { return l.monitor }

// removeAgentDir stops any turn that still runs from an agent's directory, and removes it.
func removeAgentDir(ctx context.Context, env envs.ExecutionEnv, dir string) error {
	helper, err := env.Helper(ctx)
	if err != nil {
		return err
	}
	remove := envs.Command{Argv: []string{helper, "helper:evict", dir}, Dir: "/"}
	result, err := env.Exec(ctx, remove, envs.ExecOptions{})
	if err == nil && !result.OK() {
		err = fmt.Errorf("cannot remove %s: %s", dir, strings.TrimSpace(string(result.Stderr)))
	}
	return err
}
