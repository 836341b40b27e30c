package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/singleflight"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
)

// redialFor is how long one call tries to replace a connection that is lost for good.
const redialFor = 15 * time.Second

// host is one target and the connection to it.
type host struct {
	name string
	link *redial.Link[*connection]
	// dialing lets parallel calls share one attempt to connect.
	dialing singleflight.Group

	// tasksChanged wakes the follower of the host's tasks.
	tasksChanged chan struct{}
	// mayHaveEnds says that the host may have ends of tasks that no result has reported.
	mayHaveEnds atomic.Bool
}

// connection is an environment, with a scope of it in the server's working directory.
type connection struct {
	envs.ExecutionEnv
	scope envs.ExecutionEnv
	// life ends when the connection is closed.
	life context.Context
	end  context.CancelFunc
}

func (c *connection) Close() error {
	c.end()
	return c.ExecutionEnv.Close()
}

func (c *connection) monitor() *resume.Monitor { return resume.MonitorOf(c.ExecutionEnv) }

// newHost returns a host that has not connected yet. Each of connected is told of every new connection.
func newHost(name string, server Options, connected ...func(*host, *connection)) *host {
	h := &host{name: name, tasksChanged: make(chan struct{}, 1)}
	dial := func(ctx context.Context) (*connection, error) {
		env, err := server.Open(ctx, name)
		if err != nil {
			return nil, err
		}
		conn := &connection{ExecutionEnv: env, scope: env.Scope(server.Dir)}
		conn.life, conn.end = context.WithCancel(context.Background())
		for _, tell := range connected {
			tell(h, conn)
		}
		return conn, nil
	}
	opts := redial.Options{Lost: envs.ErrConnectionLost, Name: name, GiveUp: redialFor}
	if server.IsHeld != nil {
		opts.Held = func(ctx context.Context) bool { return server.IsHeld(ctx, name) }
	}
	h.link = redial.New(dial, opts)
	return h
}

// startFollowing follows the tasks of a new connection. The first result asks for ends by itself, so
// that it reports those that came while nobody was connected.
func (s *server) startFollowing(h *host, conn *connection) {
	if s.ReadOnly || conn.Info().OS == "windows" { // Windows has no tasks.
		return
	}
	h.mayHaveEnds.Store(true)
	s.background.Go(func() { s.followTasks(h, conn) })
}

// host returns the host that a tool's env names, or nil.
func (s *server) host(name string) *host {
	i := slices.IndexFunc(s.hosts, func(h *host) bool { return name == "" || h.name == name })
	if i < 0 {
		return nil
	}
	return s.hosts[i]
}

// connected returns the environment if it is connected, or nil. It never dials.
func (h *host) connected() envs.ExecutionEnv {
	if conn, live := h.link.Current(); live {
		return conn.scope
	}
	return nil
}

// isDown reports whether the host is connected, but its link is being resumed.
func (h *host) isDown() bool {
	conn, live := h.link.Current()
	if !live {
		return false
	}
	status, _ := conn.monitor().Status()
	return status.Down
}

// connect returns the environment that a tool's env names, once its link is up. The
// context must come from [beginCall].
func (s *server) connect(ctx context.Context, name string) (envs.ExecutionEnv, error) {
	h := s.host(name)
	if h == nil {
		return nil, fmt.Errorf("%q is not a machine of this server; set env to one of: %s",
			name, strings.Join(s.Targets, ", "))
	}
	for {
		conn, err := h.dial(ctx)
		if err != nil {
			return nil, err
		}
		if err := h.awaitLink(ctx, conn); err != nil {
			return nil, err
		}
		if conn.Err() == nil {
			go h.limitOutages(ctx, conn.monitor())
			return conn.scope, nil
		}
	}
}

// dial returns the connection, and makes a new one if the worker is gone. An attempt that
// outlasts the call goes on, or else a slow link could never be connected.
func (h *host) dial(ctx context.Context) (*connection, error) {
	if conn, live := h.link.Current(); live {
		return conn, nil
	}
	attempt := h.dialing.DoChan("", func() (any, error) { return h.link.Conn(context.WithoutCancel(ctx)) })
	select {
	case result := <-attempt:
		return h.dialed(result.Val.(*connection), result.Err)
	case <-time.After(timeLeft(ctx)):
		return nil, fmt.Errorf("awf is still connecting to %s, so nothing ran. Repeat the call", h.name)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// dialed words the outcome of an attempt to connect.
func (h *host) dialed(conn *connection, err error) (*connection, error) {
	if err != nil {
		// The error is not wrapped. If it kept the kind of a lost connection, explain would
		// say that the call may have run.
		return nil, errors.New("cannot connect, so nothing ran: " + withHint(err) +
			"\nThis server cannot ask for a password or confirm a host key. " +
			"Ask the user to run: awf connect " + text.Quote(h.name))
	}
	return conn, nil
}

func (s *server) disconnect() {
	var closing sync.WaitGroup
	for _, h := range s.hosts {
		closing.Go(h.link.Close)
	}
	closing.Wait()
	s.copies.stopAll()
	s.background.Wait()
}

type environmentsInput struct {
	Env string `json:"env,omitempty" jsonschema:"one machine to connect to and describe"`
}

func (s *server) environments(ctx context.Context, in environmentsInput) (mcp.Content, error) {
	if in.Env != "" {
		env, err := s.connect(ctx, in.Env)
		if err != nil {
			return nil, err
		}
		return say("%s: %s", in.Env, describe(env.Info())), nil
	}
	p := newPage(ctx)
	for _, h := range s.hosts {
		state := "not connected yet; any tool connects to it"
		if env := h.connected(); env != nil {
			state = describe(env.Info())
		}
		if h.isDown() {
			state += "; the link is down, and awf is reconnecting"
		}
		p.add(h.name + ": " + state)
	}
	return p.end("No machines.", "There are more; ask the user for their names."), nil
}

func describe(i envs.Info) string {
	description := fmt.Sprintf("%s@%s, %s/%s, working in %s", i.User, i.Hostname, i.OS, i.Arch, i.Dir)
	if i.OS == "windows" {
		description += "; the tool bash uses " + i.Shell + ", and nothing can run in the background"
	}
	return description
}
