//go:build unix

package tasks

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/unixsock"
)

// supervisor is the process that runs one task and records its outcome. Its goroutines end with it.
type supervisor struct {
	job
	dir        taskDir
	lock, turn *os.File
	log        *logWriter
	// ready leads to the process that launched the supervisor. Closing it says that the
	// task is on disk, and runs or waits.
	ready *os.File
	// endings takes the reasons to end the task early, of which the first wins.
	endings chan ending

	mu       sync.Mutex
	command  *command // nil until it runs
	watchers map[chan struct{}]bool

	// released is closed when the launcher no longer waits for a command in the foreground.
	released chan struct{}
	// published says that the task has a record on disk.
	published bool
	// awaitGuard, unless nil, waits for a guard whose exit need not delay the launcher's answer.
	awaitGuard func()
}

// An ending is why a task ended.
type ending struct {
	outcome envs.TaskOutcome
	reason  string
}

// Supervise is the main function of a supervisor, which only a [Store] can start.
func Supervise(dir string) error {
	terminate := handleSignals()
	proc.CloseInherited(inheritedFDs)
	ready := inherit(readyFD)
	socket := inherit(socketFD)
	s := &supervisor{
		dir:      taskDir(dir),
		lock:     inherit(lockFD),
		turn:     inherit(turnFD),
		ready:    ready,
		released: make(chan struct{}),
		endings:  make(chan ending, 1),
		watchers: map[chan struct{}]bool{},
	}
	defer s.lock.Close()
	log := inherit(logFD)
	listener, err := net.FileListener(socket)
	socket.Close()
	if err != nil {
		return err
	}
	launcher := inherit(jobFD)
	if s.job, err = decodeJob(launcher); err != nil {
		return err
	}
	s.published = !s.Foreground
	s.log = &logWriter{dir: s.dir, limit: s.MaxLog, full: s.MaxLog, file: log}
	_, _ = ready.Write([]byte{1}) // The task goes on even if its launcher has been killed.

	go unixsock.Accept(context.Background(), listener, s.answer)
	go func() {
		<-terminate
		s.end(envs.TaskInterrupted, "its supervisor was told to terminate, as at a shutdown")
	}()
	go func() {
		defer close(s.released)
		defer launcher.Close()
		_, _ = io.Copy(io.Discard, launcher)
	}()
	return s.finish(s.run())
}

// report tells the launcher that the task runs or waits.
func (s *supervisor) report() { s.ready.Close() }

// end asks for the task to be stopped. Only the first request counts.
func (s *supervisor) end(outcome envs.TaskOutcome, reason string) {
	select {
	case s.endings <- ending{outcome: outcome, reason: reason}:
	default:
	}
}

// run waits for the task's turn in the queue, and then for its command to end.
func (s *supervisor) run() (ending, envs.Exit) {
	noExit := envs.Exit{Code: -1}
	if s.Place != "" {
		turn := make(chan error, 1)
		store := s.dir.store()
		go func() {
			turn <- store.awaitTurn(store.owner(s.Record.Owner), s.Place, s.MaxRunning, s.report)
		}()
		select {
		case e := <-s.endings:
			return e, noExit
		case err := <-turn:
			if err != nil {
				return ending{outcome: envs.TaskFailed, reason: "cannot read the queue: " + err.Error()}, noExit
			}
		}
	}
	c, err := s.start()
	if err != nil {
		return ending{outcome: envs.TaskFailed, reason: err.Error()}, noExit
	}
	s.turn.Close()
	if s.Timeout > 0 {
		time.AfterFunc(s.Timeout, func() { s.end(envs.TaskTimedOut, fmt.Sprint("it ran for ", s.Timeout)) })
	}

	var e ending
	if s.Foreground {
		e = s.awaitForeground(c)
	} else {
		s.report()
		e = c.await(s.endings)
	}
	exit, awaitGuard := c.release(e)
	if s.published {
		awaitGuard()
	} else {
		s.awaitGuard = awaitGuard
	}
	switch {
	case e.outcome != "":
		return e, exit
	case c.logErr != nil:
		// The log failed so late that await did not see the ending which says so.
		return <-s.endings, exit
	case exit.OK():
		return ending{outcome: envs.TaskSucceeded}, exit
	}
	return ending{outcome: envs.TaskFailed}, exit
}

// start records that a published task runs before it does, so that no crash can leave a
// command that ran looking as if it had not.
func (s *supervisor) start() (*command, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Record.State = envs.TaskRunning
	s.Record.Reason = ""
	s.Record.Started = time.Now().UTC()
	if s.published {
		if err := s.dir.save(s.Record, recordFile+".new"); err != nil {
			return nil, fmt.Errorf("cannot record its start: %w", err)
		}
	}
	c, err := startCommand(s.job, s.lock)
	if err != nil {
		return nil, fmt.Errorf("cannot start it: %w", err)
	}
	s.command = c
	go c.copyOutput(s.log, s.changed, func(err error) {
		s.end(envs.TaskFailed, "cannot write its log: "+err.Error())
	})
	return c, nil
}

// finish writes the task's last record.
func (s *supervisor) finish(e ending, exit envs.Exit) error {
	r := s.Record
	r.State = envs.TaskDone
	r.Outcome = e.outcome
	r.Reason = e.reason[:min(len(e.reason), spareRoom/8)] // It must fit in the spare file, even when escaped.
	r.Signal = exit.Signal
	r.Ended = time.Now().UTC()
	how := r.Reason
	if exit.Code >= 0 {
		r.ExitCode = &exit.Code
		how = cmp.Or(how, fmt.Sprint("exit code ", exit.Code))
	}

	if !s.published {
		// The launcher is about to remove these files, which NFS cannot do while they are open.
		s.log.file.Close()
		s.lock.Close()
		_, err := s.ready.Write(r.encode())
		if s.awaitGuard != nil {
			s.awaitGuard()
		}
		if err == nil {
			return nil
		}
		// The launcher has been killed, so the outcome must wait on disk.
		if err := s.dir.publish(s.job); err != nil {
			return err
		}
	}

	// The record is saved even if the log or the history cannot be.
	_ = s.log.file.Sync()
	_ = s.dir.addHistory("Ended at %s, %s: %s.", timestamp(), r.Outcome, cmp.Or(how, "it never ran"))
	os.Remove(s.dir.path(socketFile))
	return s.dir.save(r, spareFile)
}

// changed wakes the clients that wait for output.
func (s *supervisor) changed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for watcher := range s.watchers {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}
}
