//go:build unix

package tasks

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/screen"
)

// gateOpen is sent to the gate after the last variable. No variable starts with it, so
// a list that was cut short cannot pass for a whole one.
const gateOpen = "="

// filterGrace is how long a lenient command's output may stay open after its leader has exited.
// The shell does not wait for a filter such as the one in "exec > >(tee log)".
const filterGrace = 200 * time.Millisecond

// command is a task's session, as its supervisor sees it.
type command struct {
	leader   *proc.Leader
	guard    *proc.Guard
	terminal *proc.Pty
	display  *display // nil without a terminal
	output   interface {
		io.Reader
		Drain()
	}
	// lenient says that the command is over when its leader exits, and that the rest of its
	// session may then run on.
	lenient bool

	copied chan struct{}
	logErr error

	stdinLock *semaphore.Weighted
	stdin     io.WriteCloser // nil once closed
}

// startCommand starts the task's session as a gate: a process that waits for its variables
// on a pipe before it becomes the command. The gate is opened only once the guard
// runs, so there is no moment at which killing the supervisor leaves the command running.
func startCommand(j job, lock *os.File) (*command, error) {
	c := &command{lenient: j.Foreground, copied: make(chan struct{}), stdinLock: semaphore.NewWeighted(1)}
	helper := proc.Executable()
	argv := append([]string{helper, proc.HelperPrefix + "gate", j.Path}, j.Argv...)
	spec := proc.Spec{Path: helper, Argv: argv, Dir: j.Record.Dir}
	if err := c.connect(j, &spec); err != nil {
		return nil, err
	}
	gate, opener, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer opener.Close()
	spec.Files = append(spec.Files, gate)

	c.leader, err = proc.Start(spec)
	for _, file := range spec.Files {
		file.Close()
	}
	if err != nil {
		return nil, err
	}
	c.guard, err = proc.StartKillingGuard(helper, c.leader.ID(), lock)
	if err != nil {
		return nil, err
	}
	_, err = io.WriteString(opener, strings.Join(append(c.terminal.Announce(j.Env), gateOpen), "\x00"))
	return c, err
}

// connect gives the command a terminal or pipes, and keeps their other ends.
func (c *command) connect(j job, spec *proc.Spec) error {
	if j.Terminal != nil {
		terminal, err := proc.OpenPty(uint16(j.Terminal.Rows), uint16(j.Terminal.Cols), j.TerminalSettings)
		if err != nil {
			return err
		}
		spec.Terminal = terminal
		c.terminal = terminal
		c.display = &display{screen: screen.New(j.Terminal.Rows, j.Terminal.Cols)}
		c.output = terminal
		c.stdin = terminal
		return nil
	}

	theirInput, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	output, theirOutput, err := os.Pipe()
	if err != nil {
		return err
	}
	spec.Files = []*os.File{theirInput, theirOutput, theirOutput}
	c.output = &pipeOutput{File: output}
	if j.NoStdin {
		return stdin.Close()
	}
	c.stdin = stdin
	return nil
}

// copyOutput copies the command's output to log. Nothing is buffered, so a slow disk
// slows the command. After a write has failed, the rest of the output is dropped.
func (c *command) copyOutput(log io.Writer, wrote func(), failed func(error)) {
	defer close(c.copied)
	if c.display != nil {
		log = io.MultiWriter(log, c.display)
	}
	buf := make([]byte, 64<<10)
	for {
		n, err := c.output.Read(buf)
		if n > 0 && c.logErr == nil {
			_, c.logErr = log.Write(buf[:n])
			if c.logErr != nil {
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
			exited = nil
			if c.lenient {
				select {
				case <-c.copied:
				case <-time.After(filterGrace):
				}
			}
			if c.terminal != nil || c.lenient {
				c.output.Drain() // Neither waits any longer for the output of the leader's children.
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

// release deals with what is left of the session after e, and dismisses the guard.
// The caller must call awaitGuard, which returns once the guard has let go of the task's lock.
func (c *command) release(e ending) (exit envs.Exit, awaitGuard func()) {
	if pipe, ok := c.output.(*pipeOutput); ok && c.lenient && e.outcome == "" {
		pipe.discardRest()
	} else {
		proc.Kill(c.leader.ID())
	}
	awaitGuard = c.guard.BeginDismissal()
	select {
	case <-c.leader.Exited():
		code, signal := c.leader.Reap()
		return envs.Exit{Code: code, Signal: envs.Signal(signal)}, awaitGuard
	default: // it runs as another user now
		return envs.Exit{Code: -1}, awaitGuard
	}
}

// Gate is the main function of a task's first process. It becomes the command once its
// supervisor has sent the command's variables. They come through a pipe because, in this
// process's own environment, some of them would configure Go's runtime.
func Gate(path string, argv []string) error {
	sent, err := io.ReadAll(inherit(3))
	if err != nil {
		return err
	}
	env := strings.Split(string(sent), "\x00")
	if env[len(env)-1] != gateOpen {
		return io.ErrUnexpectedEOF
	}
	return fmt.Errorf("cannot run %s: %w", path, execProgram(path, argv, env[:len(env)-1]))
}
