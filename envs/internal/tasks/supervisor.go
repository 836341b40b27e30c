package tasks

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/unixsock"
)

// supervisor is the process that sees one task through. Its goroutines end with it.
type supervisor struct {
	job
	dir        taskDir
	lock, turn *os.File
	log        *logWriter
	// report tells the acceptor that the task runs, waits or has ended.
	report func()
	// endings takes the reasons to end the task early, of which the first wins.
	endings chan ending

	mu       sync.Mutex
	command  *command // nil until it runs
	watchers map[chan struct{}]bool
}

type ending struct {
	outcome envs.TaskOutcome
	reason  string
}

// Supervise is the main of a supervisor, which only [Store.Start] can start.
func Supervise(dir string) error {
	terminate := handleSignals()
	closeStrays()
	ready, socket := inherit(readyFD), inherit(socketFD)
	s := &supervisor{
		dir: taskDir(dir), lock: inherit(lockFD), turn: inherit(turnFD), report: func() { ready.Close() },
		endings: make(chan ending, 1), watchers: map[chan struct{}]bool{},
	}
	defer s.lock.Close()
	log := inherit(logFD)
	listener, err := net.FileListener(socket)
	if socket.Close(); err != nil {
		return err
	}
	if s.job, err = decodeJob(inherit(jobFD)); err != nil {
		return err
	}
	s.log = &logWriter{dir: s.dir, limit: s.MaxLog, full: s.MaxLog, file: log}
	_, _ = ready.Write([]byte{1}) // the acceptor may have been killed, which changes nothing
	go unixsock.Accept(context.Background(), listener, s.answer)
	go func() {
		<-terminate
		s.end(envs.TaskInterrupted, "its supervisor was told to terminate, as at a shutdown")
	}()
	return s.finish(s.run())
}

func (s *supervisor) end(outcome envs.TaskOutcome, reason string) {
	select {
	case s.endings <- ending{outcome, reason}:
	default:
	}
}

func (s *supervisor) run() (ending, envs.Exit) {
	noExit := envs.Exit{Code: -1}
	if s.Place != "" {
		turn := make(chan error, 1)
		store := s.dir.store()
		go func() { turn <- store.awaitTurn(store.owner(s.Record.Owner), s.Place, s.MaxRunning, s.report) }()
		select {
		case e := <-s.endings:
			return e, noExit
		case err := <-turn:
			if err != nil {
				return ending{envs.TaskFailed, "cannot read the queue: " + err.Error()}, noExit
			}
		}
	}
	c, err := s.start()
	if err != nil {
		return ending{envs.TaskFailed, err.Error()}, noExit
	}
	s.turn.Close()
	s.report()
	if s.Timeout > 0 {
		time.AfterFunc(s.Timeout, func() { s.end(envs.TaskTimedOut, fmt.Sprint("it ran for ", s.Timeout)) })
	}

	e := c.await(s.endings)
	exit := c.release()
	if e.outcome == "" && c.logErr != nil { // it failed at the very end
		e = <-s.endings
	} else if e.outcome == "" && exit.OK() {
		e.outcome = envs.TaskSucceeded
	}
	return ending{cmp.Or(e.outcome, envs.TaskFailed), e.reason}, exit
}

// start records that the task runs before it does, so that no crash can leave a
// command that ran looking as if it had not.
func (s *supervisor) start() (*command, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Record.State, s.Record.Reason, s.Record.Started = envs.TaskRunning, "", time.Now().UTC()
	if err := s.dir.save(s.Record, recordFile+".new"); err != nil {
		return nil, fmt.Errorf("cannot record its start: %w", err)
	}
	c, err := startCommand(s.job, s.lock)
	if err != nil {
		return nil, fmt.Errorf("cannot start it: %w", err)
	}
	s.command = c
	go c.copyOutput(s.log, s.changed, func(err error) { s.end(envs.TaskFailed, "cannot write its log: "+err.Error()) })
	return c, nil
}

func (s *supervisor) finish(e ending, exit envs.Exit) error {
	r := s.Record
	r.State, r.Outcome, r.Reason, r.Signal, r.Ended = envs.TaskDone, e.outcome, e.reason[:min(len(e.reason), spareRoom/8)], exit.Signal, time.Now().UTC()
	how := r.Reason
	if exit.Code >= 0 {
		r.ExitCode, how = &exit.Code, cmp.Or(how, fmt.Sprint("exit code ", exit.Code))
	}
	_ = s.log.file.Sync() // the record matters more
	_ = s.dir.note("Ended at %s, %s: %s.", timestamp(), r.Outcome, cmp.Or(how, "it never ran"))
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
