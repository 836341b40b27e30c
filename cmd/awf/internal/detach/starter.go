package detach

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/unixsock"
)

// Starter is the command that waits for this task to get under way.
type Starter struct {
	// Task is the id of the task that this process runs in.
	Task string

	mu   sync.Mutex
	conn *unixsock.Conn // nil once the starter is released
}

// IsTask reports whether this process is the one that [Start] has started.
func IsTask() bool { return os.Getenv(socketVariable) != "" }

// Serve does the command's work in the task. Until work releases the starter, that gets a
// copy of call's output, and the exit code if work returns.
func Serve(ctx context.Context, call *cli.Call, work func(*Starter) error) error {
	socket := os.Getenv(socketVariable)
	// An awf that this one starts must not take itself for the task.
	if err := os.Unsetenv(socketVariable); err != nil {
		return err
	}
	conn, err := unixsock.Dial(ctx, socket)
	if err != nil {
		return fmt.Errorf("the command that started this task has gone: %w", err)
	}
	defer conn.Close()
	var hello greeting
	if err := conn.Receive(&hello); err != nil {
		return fmt.Errorf("the command that started this task has gone: %w", err)
	}

	s := &Starter{Task: hello.Task, conn: conn}
	call.Stdout = tee{log: call.Stdout, starter: s}
	call.Stderr = tee{log: call.Stderr, starter: s, isStderr: true}
	err = work(s)
	if s.Released() {
		return err
	}

	call.App.Report(call.Stderr, err)
	code := cli.ExitCode(err)
	s.send(message{Exit: &code})
	return cli.Exit(code, nil)
}

// Release lets the starter exit with 0, while the task goes on.
func (s *Starter) Release() { s.send(message{Exit: new(cli.ExitSuccess), GoesOn: true}) }

// Released reports whether the starter has been let go.
func (s *Starter) Released() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn == nil
}

func (s *Starter) send(m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		return
	}
	_ = s.conn.Send(m) // A task outlives a starter that is killed.
	if m.Exit != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// tee writes one stream to the task's log and to the starter.
type tee struct {
	log      io.Writer
	starter  *Starter
	isStderr bool
}

func (t tee) Write(p []byte) (int, error) {
	if t.isStderr {
		t.starter.send(message{Stderr: p})
	} else {
		t.starter.send(message{Stdout: p})
	}
	return t.log.Write(p)
}
