// Package mcpserver offers environments to a coding agent, as tools of the Model
// Context Protocol.
package mcpserver

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/cmd/awf/internal/syncs"
	"github.com/awf/awf/envs"
)

// callLimit is how long a call may wait. Clients give up on a call after a minute.
const callLimit = 45 * time.Second

// dueKey is the key under which a call's context holds when its result is due.
type dueKey struct{}

// timeLeft returns how much longer a call may wait, after connecting has had its share.
func timeLeft(ctx context.Context) time.Duration {
	due, _ := ctx.Value(dueKey{}).(time.Time)
	return max(time.Until(due), time.Millisecond)
}

// Options says what to serve.
type Options struct {
	// Targets are all that the tools can reach. The first is the default.
	Targets []string
	// Open connects to one of them. It must not prompt.
	Open func(ctx context.Context, target string) (envs.ExecutionEnv, error)
	// IsHeld, unless nil, reports whether Open would need no login.
	IsHeld func(ctx context.Context, target string) bool
	// BeginFlush, unless nil, starts to flush the syncs that lead to one of them.
	BeginFlush func(ctx context.Context, target string) *syncs.Flush
	// Dir is where relative paths start on each, by default the environment's.
	Dir string
	// ReadOnly offers only the tools that change nothing.
	ReadOnly bool
	// Version is awf's.
	Version string
}

type server struct {
	Options
	protocol *mcp.Server
	hosts    []*host

	// writing holds a lock for each path that has been written or edited.
	writing sync.Map
	// announcing makes only one of several parallel calls carry a notification.
	announcing sync.Mutex
	// awaited holds the keys of the tasks whose end a call is about to report itself.
	awaited sync.Map
	// pushed holds the ids of the tasks whose end has been pushed to the client.
	pushed sync.Map
	copies copyJobs
	// lateEnds holds the ends of commands whose calls an outage has cut short.
	lateEnds lateEnds
	// background counts the work that goes on between calls. It ends when the hosts are closed.
	background sync.WaitGroup
}

// Serve speaks the protocol until in ends or ctx is done. It connects to a target
// when a tool first needs it.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	s := &server{Options: opts}
	for _, target := range opts.Targets {
		s.hosts = append(s.hosts, newHost(target, opts, s.startFollowing))
	}
	// Closing the hosts ends the calls under way, which the session waits for.
	disconnect := sync.OnceFunc(s.disconnect)
	defer disconnect()
	defer context.AfterFunc(ctx, disconnect)()

	s.protocol = mcp.NewServer(&mcp.Implementation{Name: "awf", Version: opts.Version}, &mcp.ServerOptions{
		Instructions: instructions(opts),
	})
	s.protocol.AddReceivingMiddleware(s.finishResults)
	s.offerTools()

	// With a level to begin with, a client that never sets one still hears of the ends of tasks.
	state := &mcp.ServerSessionState{LogLevel: "info"}
	session, err := s.protocol.Connect(ctx, newLineConn(in, out), &mcp.ServerSessionOptions{State: state})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { session.Close() })()
	err = session.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *server) offerTools() {
	offer(s, "read", reads,
		"Read a text file as numbered lines, or look at an image.", read)
	offer(s, "write", destroys,
		"Create or replace a file, and create its parents. To change part of one, use edit.", s.write)
	offer(s, "edit", destroys,
		"Replace text in a file. It must match exactly once, unless all is set. Line ends are kept. "+
			"For several changes to one file, use edits. The result shows the changed lines.", s.edit)
	offer(s, "ls", reads,
		"List a directory.", list)
	offer(s, "glob", reads,
		"Find paths by a pattern such as **/*.go.", glob)
	offer(s, "grep", reads,
		"Search the content of files for a regular expression (RE2). It can also list or count by file.", grep)
	offerCommand(s, "bash",
		"Run a bash command, with no input. Each call is a new shell: cd and variables do not carry over, "+
			"so use cwd. After 45 s it goes on as a task. What it starts with & runs on, but its later "+
			"output is dropped. For a server, use bash_bg.", s.bash)
	offerCommand(s, "bash_bg",
		"Start a bash command as a task that outlives the connection. "+
			"A later result reports its end: do not poll.", s.bashInBackground)
	offer(s, "task_list", reads,
		"List tasks, newest first.", listTasks)
	offer(s, "task_output", reads,
		"Get a task's state and output. It can wait for the end, or for a line.", s.taskOutput)
	offer(s, "task_input", destroys,
		"Write to a task's input. No newline is added.", taskInput)
	offer(s, "task_stop", destroys,
		"Stop a task and all its processes.", stopTask)
	offer(s, "task_discard", destroys,
		"Stop a task and take it off the list.", discardTask)
	offer(s, "fetch", destroys,
		"Make an HTTP request from the machine, where localhost is the machine itself.", fetch)
	register(s, "copy", destroys,
		"Copy a file or a directory, within a machine or between two. After 45 s it goes on in the background.", s.copy)
	register(s, "environments", reads,
		"List the machines that env can name.", s.environments)
}

// effect is the worst that a tool can do to a machine.
type effect int

const (
	reads effect = iota
	destroys
)

// place is the part of every tool's input that picks a machine.
type place struct {
	Env string `json:"env,omitempty" jsonschema:"the machine; by default the first that environments lists"`
}

func (p place) target() string { return p.Env }

// offer registers a tool that works on the one machine that its input names.
func offer[In interface{ target() string }](
	s *server, name string, does effect, description string,
	run func(context.Context, envs.ExecutionEnv, In) (mcp.Content, error),
) {
	register(s, name, does, description, func(ctx context.Context, in In) (mcp.Content, error) {
		env, err := s.connect(ctx, in.target())
		if err != nil {
			return nil, err
		}
		return run(ctx, env, in)
	})
}

// register adds a tool, unless it can change something and the server is read-only. If
// run returns an error, its content is ignored and the error becomes the result.
func register[In any](
	s *server, name string, does effect, description string,
	run func(context.Context, In) (mcp.Content, error),
) {
	if s.ReadOnly && does != reads {
		return
	}
	tool := &mcp.Tool{
		Name:        name,
		Description: description,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: does == reads, DestructiveHint: new(does == destroys)},
	}
	handle := func(ctx context.Context, req *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		ctx, end := beginCall(ctx)
		defer end(nil)
		content, err := runInTime(ctx,
			func() (mcp.Content, error) { return run(ctx, in) },
			func(elapsed time.Duration) { reportProgress(ctx, req, elapsed) })
		if outage := outageOf(ctx, err); outage != nil {
			content = say("%s", outage.explain(does))
		} else if err != nil {
			content = say("%s", explain(err))
		}
		return &mcp.CallToolResult{Content: []mcp.Content{content}, IsError: err != nil}, nil, nil
	}
	mcp.AddTool(s.protocol, tool, handle)
}

// finishResults caps the size of every result and adds the notifications. It is middleware
// so that it also sees the SDK's validation errors, which repeat input of any size.
func (s *server) finishResults(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if call, ok := req.(*mcp.CallToolRequest); ok {
			ctx = sizedFor(ctx, call.ClientInfo())
		}
		size := sizeOf(ctx)
		reply, err := next(ctx, method, req)
		result, ok := reply.(*mcp.CallToolResult)
		if !ok || result == nil {
			return reply, err
		}
		for _, content := range result.Content {
			if t, ok := content.(*mcp.TextContent); ok {
				t.Text = clip(t.Text, size.pageBytes+noteBytes, pageLines+noteLines)
			}
		}
		if ended := s.notifications(ctx, size.notifications); len(ended) > 0 {
			result.Content = append(result.Content, say("%s", strings.Join(ended, "\n")))
		}
		return result, err
	}
}
