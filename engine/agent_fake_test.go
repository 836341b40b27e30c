package engine

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"path"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/wfaproto"
)

// A fakeMachine runs agents as Go functions and gives them in-memory sockets, because real
// processes and sockets would keep synctest's clock from advancing. The tests of cmd/awf
// cover the real ones.
type fakeMachine struct {
	envs.ExecutionEnv // nil, so that any other method panics

	t        *testing.T
	closed   context.Context
	close    context.CancelFunc
	programs sync.Map // from an agent's key to its func(*fakeTurn)
	sockets  sync.Map // from an agent's directory to its *pipeListener
}

func (m *fakeMachine) Info() envs.Info                        { return envs.Info{TempDir: "/tmp"} }
func (m *fakeMachine) Scope(string) envs.ExecutionEnv         { return m }
func (m *fakeMachine) Done() <-chan struct{}                  { return m.closed.Done() }
func (m *fakeMachine) Err() error                             { return m.closed.Err() }
func (m *fakeMachine) Helper(context.Context) (string, error) { return "/bin/helper", nil }

func (m *fakeMachine) Mkdir(context.Context, string, envs.MkdirOptions) error            { return nil }
func (m *fakeMachine) Write(context.Context, string, io.Reader, envs.WriteOptions) error { return nil }

func (m *fakeMachine) Close() error {
	m.close()
	return nil
}

func (m *fakeMachine) Listen(_ context.Context, _, address string) (net.Listener, error) {
	listener := &pipeListener{conns: make(chan net.Conn)}
	m.sockets.Store(path.Dir(address), listener)
	return listener, nil
}

func (m *fakeMachine) Exec(ctx context.Context, cmd envs.Command, opts envs.ExecOptions) (envs.Result, error) {
	launcher, isTurn := cmd.Env["AWF_WFA"]
	if !isTurn {
		return envs.Result{}, nil
	}
	prompt, err := io.ReadAll(opts.Stdin)
	if err != nil {
		return envs.Result{}, err
	}
	socket, _ := m.sockets.Load(path.Dir(path.Dir(launcher)))
	program, _ := m.programs.Load(cmd.Argv[len(cmd.Argv)-1])
	turn := &fakeTurn{
		t:      m.t,
		ctx:    ctx,
		socket: socket.(*pipeListener),
		callID: cmd.Env["AWF_CALL_ID"],
		first:  cmd.Env["AWF_TURN"] == "1",
		prompt: string(prompt),
		stderr: opts.Stderr,
	}
	program.(func(*fakeTurn))(turn)
	var result envs.Result
	result.Code = turn.exitCode
	return result, context.Cause(ctx)
}

type pipeListener struct {
	conns chan net.Conn
	once  sync.Once
}

func (l *pipeListener) Addr() net.Addr { return nil }

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.conns) })
	return nil
}

func (l *pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// A fakeTurn is what an agent's program sees of one turn.
type fakeTurn struct {
	t        *testing.T
	ctx      context.Context
	socket   *pipeListener
	callID   string
	first    bool
	prompt   string
	exitCode int
	stderr   io.Writer
}

// wfa sends a request, and checks that it is refused with wantCode, or accepted if that is "".
func (turn *fakeTurn) wfa(request wfaproto.Request, wantCode string) wfaproto.Response {
	turn.t.Helper()
	near, far := net.Pipe()
	defer near.Close()
	turn.socket.conns <- far

	request.Version = wfaproto.Version
	request.CallID = turn.callID
	if err := json.NewEncoder(near).Encode(request); err != nil {
		turn.t.Error(err)
	}
	var response wfaproto.Response
	if err := json.NewDecoder(near).Decode(&response); err != nil {
		turn.t.Error(err)
	}

	code := ""
	if response.Refusal != nil {
		code = response.Code
	}
	if code != wantCode {
		turn.t.Errorf("wfa %s: the refusal is %+v; want %q", request.Command, response.Refusal, wantCode)
	}
	return response
}

func (turn *fakeTurn) wantInPrompt(text string) {
	turn.t.Helper()
	if !strings.Contains(turn.prompt, text) {
		turn.t.Errorf("the prompt lacks %q:\n%s", text, turn.prompt)
	}
}

func request(command, name, text string) wfaproto.Request {
	return wfaproto.Request{Command: command, Name: name, Input: wfaproto.Input{Text: text}}
}

func resultRequest(text string) wfaproto.Request { return request(wfaproto.Result, "", text) }

func questionRequest(to, text string) wfaproto.Request {
	r := request(wfaproto.Send, to, text)
	r.Await = true
	return r
}

// A fakeRun is a run on a fakeMachine, with one holder.
type fakeRun struct {
	*Run
	t       *testing.T
	machine *fakeMachine
	port    *Port
	// logged holds the lines of the run's log.
	logged []string
}

// runOnFakeClock runs workflow in a synctest bubble. It returns the result and the events
// that the holder received.
func runOnFakeClock(t *testing.T, workflow func(*fakeRun)) (result Result, published []Event) {
	synctest.Test(t, func(t *testing.T) {
		r := &fakeRun{t: t, machine: &fakeMachine{t: t}}
		r.machine.closed, r.machine.close = context.WithCancel(t.Context())
		holder := func(port *Port) (func(Event), func()) {
			r.port = port
			return func(e Event) { published = append(published, e) }, nil
		}
		result = Execute(t.Context(), func(_ context.Context, run *Run) (json.RawMessage, error) {
			r.Run = run
			workflow(r)
			return nil, nil
		}, Options{
			Root:    t.TempDir(),
			Open:    func(context.Context, Destination) (envs.ExecutionEnv, error) { return r.machine, nil },
			Holders: []Holder{holder},
			OnEvent: func(e Event) {
				if e.Type == EventLog {
					r.logged = append(r.logged, e.Text)
				}
			},
		})
	})
	return result, published
}

func (r *fakeRun) must(errs ...error) {
	r.t.Helper()
	if err := errors.Join(errs...); err != nil {
		r.t.Fatal(err)
	}
}

func (r *fakeRun) agent(key string, tools map[string]*Tool, program func(*fakeTurn)) *Agent {
	r.machine.programs.Store(key, program)
	agent, err := r.Agent(key, AgentOptions{Command: []string{key}, Tools: tools})
	r.must(err)
	return agent
}

// wantOutcome runs an operation, and checks how it ends and how long it takes.
func (r *fakeRun) wantOutcome(agent *Agent, timeout time.Duration, kind OutcomeKind, took time.Duration) Outcome {
	r.t.Helper()
	start := time.Now()
	outcome, err := agent.Run(r.t.Context(), "the task", OperationOptions{Timeout: timeout})
	if err != nil || outcome.Kind != kind || time.Since(start) != took {
		r.t.Errorf("got %+v, %v after %v; want %s after %v", outcome, err, time.Since(start), kind, took)
	}
	return outcome
}
