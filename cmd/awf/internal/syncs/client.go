package syncs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/unixsock"
)

const (
	// lookLimit is how long a sync gets to say what state it is in.
	lookLimit = 2 * time.Second
	// stopLimit is how long a sync gets to end by itself, and again after it is killed.
	stopLimit = 5 * time.Second
	// namedConflicts is how many conflicts a message names.
	namedConflicts = 3
)

func (s Sync) ask(ctx context.Context, do verb) (reply, error) {
	var response reply
	conn, err := unixsock.Dial(ctx, s.socket())
	if err != nil {
		return response, err
	}
	defer conn.Close()
	if err := unixsock.CheckPeer(conn.Conn); err != nil {
		return response, err
	}
	_, err = conn.Call(ctx, request{Do: do}, &response)
	return response, err
}

// flush returns once every change made before it has arrived, or says why some have not.
func (s Sync) flush(ctx context.Context) error {
	response, err := s.ask(ctx, toFlush)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%v ended before it could be flushed", s)
	case response.Failure != "":
		return hint.With(fmt.Errorf("%v: %s", s, response.Failure), "%s", s.whereToLook())
	case len(response.Conflicts) > 0:
		err := fmt.Errorf("%v has a conflict in %s", s, someOf(response.Conflicts))
		return hint.With(err, "make both sides the same, or remove the version that you do not want")
	}
	return nil
}

// whereToLook says where the sync's own messages are.
func (s Sync) whereToLook() string {
	if s.Task == "" {
		return fmt.Sprintf("see the output of process %d, which runs it", s.PID)
	}
	return "see its output with: awf task output local " + s.Task
}

func someOf(paths []string) string {
	if len(paths) <= namedConflicts {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(paths[:namedConflicts], ", "), len(paths)-namedConflicts)
}

// stop ends the sync, and kills one that does not end by itself, such as after Ctrl-Z.
func (s Sync) stop(ctx context.Context) error {
	record, err := os.Open(s.record())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer record.Close()

	asking, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	_, _ = s.ask(asking, toStop) // Only the lock tells whether it has ended.
	ended, err := disk.LockContext(asking, record)
	if !ended && err == nil && ctx.Err() == nil && s.PIDSpace == pidSpace() {
		ended, err = s.kill(ctx, record)
	}
	if err != nil {
		return fmt.Errorf("stopping %v: %w", s, err)
	}
	if !ended {
		return fmt.Errorf("%v does not end: its process, %d, is stuck", s, s.PID)
	}
	s.remove()
	return nil
}

// kill ends the process that has the lock on record, and reports whether it has gone.
func (s Sync) kill(ctx context.Context, record *os.File) (ended bool, err error) {
	process, err := os.FindProcess(s.PID)
	if err != nil {
		return false, err
	}
	_ = process.Kill() // It may just have ended.

	ctx, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	return disk.LockContext(ctx, record)
}
