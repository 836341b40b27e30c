// Package detach runs the present command again, as a task of this machine.
//
// The command that the user typed is the starter. It shows what the task prints, on the same
// streams, until the task releases it or ends. So a command can fail in front of the user
// while it sets out, and go on alone once it is under way.
package detach

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/unixsock"
)

const (
	// socketVariable tells the task where its starter listens.
	socketVariable = "AWF_STARTER_SOCKET"
	// tidyLimit bounds the removal of a task that did not get under way.
	tidyLimit = 10 * time.Second
)

// greeting is the one line that the starter sends.
type greeting struct{ Task string }

// message is a line that the task sends.
type message struct {
	Stdout, Stderr []byte
	// Exit, unless nil, is the code with which the starter is to exit.
	Exit *int
	// GoesOn says that the task keeps running after that.
	GoesOn bool
}

// Start runs this process's command line as a task, in the same directory and with the same
// variables, but with no terminal. There the command must call [Serve]. Spec gives the task's
// label, owner and cap on its log. A task that does not release its starter is deleted.
func Start(ctx context.Context, call *cli.Call, spec envs.TaskSpec) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "awf-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "starter")
	listener, err := unixsock.Listen(socket)
	if err != nil {
		return err
	}
	defer listener.Close()

	here, err := awf.Open(ctx, "local", awf.Options{})
	if err != nil {
		return err
	}
	defer here.Close()
	spec.Command = envs.Command{
		Argv: append([]string{program}, os.Args[1:]...),
		Env:  map[string]string{socketVariable: socket},
	}
	spec.NoStdin = true
	spec.Unqueued = true
	task, err := here.StartTask(ctx, spec)
	if err != nil {
		return fmt.Errorf("cannot detach: %w", err)
	}

	goesOn, err := follow(ctx, call, here, task.ID, listener)
	if !goesOn {
		tidying, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
		defer cancel()
		// If this fails, the task is merely still listed.
		_ = here.DiscardTask(tidying, task.ID, envs.DiscardTaskOptions{Delete: true})
		return err
	}
	if task.Warning != "" {
		fmt.Fprintf(call.Stderr, "awf: warning: %s\n", text.Escape(task.Warning))
	}
	return err
}

// follow shows the task's output until it releases the starter or ends.
func follow(
	ctx context.Context, call *cli.Call, here envs.Tasks, id string, listener net.Listener,
) (goesOn bool, err error) {
	// A task that dies early never connects, so its end must wake the listener.
	waiting, cancel := context.WithCancel(ctx)
	var task envs.Task
	var waitErr error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer listener.Close()
		ignore := func(int64, []byte) error { return nil }
		task, waitErr = here.ReadTask(waiting, id, envs.ReadTaskOptions{Follow: true}, ignore)
	}()
	defer func() {
		cancel()
		<-ended
	}()

	last, err := relay(ctx, call, id, listener)
	if err != nil {
		return false, err
	}
	if last.Exit != nil {
		return last.GoesOn, cli.Exit(*last.Exit, nil)
	}

	<-ended
	if waitErr != nil {
		return false, waitErr
	}
	// The log holds what the task could not say itself, such as a crash.
	snapshot, _ := here.TaskOutput(ctx, id, envs.TaskOutputOptions{})
	fmt.Fprint(call.Stderr, text.EscapeLines(string(snapshot.Output)))
	return false, foreground.TaskStatus("local", task)
}

// relay prints the task's messages, and returns its last. That has no exit code if the task
// has gone without giving one. An error is a failure to print.
func relay(ctx context.Context, call *cli.Call, id string, listener net.Listener) (message, error) {
	raw, err := listener.Accept()
	if err != nil {
		return message{}, context.Cause(ctx)
	}
	defer raw.Close()
	defer context.AfterFunc(ctx, func() { raw.Close() })()

	conn := unixsock.NewConn(raw)
	_ = conn.Send(greeting{Task: id}) // If this fails, so does Receive.
	for {
		var m message
		if conn.Receive(&m) != nil {
			return message{}, context.Cause(ctx)
		}
		if m.Exit != nil {
			return m, nil
		}
		stream, data := call.Stderr, m.Stderr
		if len(m.Stdout) > 0 {
			stream, data = call.Stdout, m.Stdout
		}
		if _, err := stream.Write(data); err != nil {
			return message{}, err
		}
	}
}
