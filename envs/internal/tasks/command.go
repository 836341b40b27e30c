package tasks

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/proc"
)

// gateOpen follows the last variable. It cannot be the start of one.
const gateOpen = "="

// command is a task's session, as its supervisor sees it.
type command struct {
	leader, guard *proc.Leader
	lifeline      *os.File // whose closing tells the guard that we are gone
	terminal      *proc.Pty
	output        interface {
		io.Reader
		Drain()
	}
	copied chan struct{}
	logErr error

	// inputTurn is a lock that a waiter can give up on. It guards stdin.
	inputTurn chan struct{}
	stdin     io.WriteCloser // nil once closed
}

// startCommand starts the session behind a gate, then its guard, and only then
// opens the gate. So at no moment would a SIGKILL of ours leave it running.
func startCommand(j job, lock *os.File) (*command, error) {
	c := &command{copied: make(chan struct{}), inputTurn: make(chan struct{}, 1)}
	helper := proc.Executable()
	spec := proc.Spec{Path: helper, Argv: append([]string{helper, "helper:gate", j.Path}, j.Argv...), Dir: j.Record.Dir}
	if err := c.connect(j, &spec); err != nil {
		return nil, err
	}
	gate, opener, gateErr := os.Pipe()
	watched, lifeline, lifelineErr := os.Pipe()
	if err := cmp.Or(gateErr, lifelineErr); err != nil {
		return nil, err
	}
	defer opener.Close()
	defer watched.Close()
	spec.Files = append(spec.Files, gate)

	var err error
	c.leader, err = proc.Start(spec)
	for _, file := range spec.Files {
		file.Close()
	}
	if err != nil {
		return nil, err
	}
	c.lifeline = lifeline
	c.guard, err = proc.Start(proc.Spec{
		Path: helper, Argv: []string{helper, "helper:guard", strconv.Itoa(c.leader.ID())}, Dir: "/", Env: os.Environ(),
		Files: []*os.File{watched, os.Stdout, os.Stderr, lock},
	})
	if err == nil {
		_, err = io.WriteString(opener, strings.Join(append(j.Env, gateOpen), "\x00"))
	}
	return c, err
}

func (c *command) connect(j job, spec *proc.Spec) (err error) {
	if j.Terminal != nil {
		if c.terminal, err = proc.OpenPty(uint16(j.Terminal.Rows), uint16(j.Terminal.Cols)); err == nil {
			spec.Terminal, c.output, c.stdin = c.terminal, c.terminal, c.terminal
		}
		return err
	}
	theirInput, stdin, inputErr := os.Pipe()
	output, theirOutput, outputErr := os.Pipe()
	spec.Files = []*os.File{theirInput, theirOutput, theirOutput}
	if c.output, c.stdin = &(pipeOutput{File: output}), stdin; j.NoStdin {
		c.stdin = nil
		stdin.Close()
	}
	return cmp.Or(inputErr, outputErr)
}

// copyOutput runs at the disk's pace, which is how a slow disk slows the command.
func (c *command) copyOutput(log io.Writer, wrote func(), failed func(error)) {
	defer close(c.copied)
	buf := make([]byte, 64<<10)
	for {
		n, err := c.output.Read(buf)
		if n > 0 && c.logErr == nil {
			if _, c.logErr = log.Write(buf[:n]); c.logErr != nil {
				failed(c.logErr)
			}
			wrote()
		}
		if err != nil {
			return
		}
	}
}

// await returns the ending that stopped the command, or none once it has exited
// and its output has closed.
func (c *command) await(endings <-chan ending) ending {
	exited, copied := c.leader.Exited(), c.copied
	for exited != nil || copied != nil {
		select {
		case <-exited:
			if exited = nil; c.terminal != nil {
				c.terminal.Drain() // a terminal ends with its shell
			}
		case <-copied:
			copied = nil
		case e := <-endings:
			c.leader.Stop()
			c.output.Drain()
			<-c.copied
			return e
		}
	}
	return ending{}
}

// release kills what is left of the session, and dismisses the guard.
func (c *command) release() envs.Exit {
	proc.Kill(c.leader.ID())
	_, _ = c.lifeline.Write([]byte{1}) // fails only if the guard is gone
	c.guard.Reap()
	select {
	case <-c.leader.Exited():
		code, signal := c.leader.Reap()
		return envs.Exit{Code: code, Signal: envs.Signal(signal)}
	default: // it runs as another user now
		return envs.Exit{Code: -1}
	}
}

// Gate is the main of a task's first process. It becomes the command when its
// supervisor sends the variables, which must not configure Go's runtime here.
func Gate(path string, argv []string) error {
	sent, err := io.ReadAll(inherit(3))
	env := strings.Split(string(sent), "\x00")
	if err != nil || env[len(env)-1] != gateOpen {
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return fmt.Errorf("cannot run %s: %w", path, become(path, argv, env[:len(env)-1]))
}

// Guard is the main of the process that kills a session if its supervisor dies.
// It shares the task's lock, so the task reads as over only once that is done.
func Guard(sessionID string) error {
	handleSignals()
	id, err := strconv.Atoi(sessionID)
	if err != nil || id <= 1 {
		return fmt.Errorf("%q is no session", sessionID)
	}
	if n, _ := os.Stdin.Read(make([]byte, 1)); n == 0 {
		proc.Kill(id)
	}
	return nil
}
