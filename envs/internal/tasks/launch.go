//go:build unix

package tasks

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/unixsock"
)

// launchLimit is how long a supervisor may take to report.
const launchLimit = 30 * time.Second

// job is what a supervisor is told. It goes through a pipe, so that the task's
// variables, which may be secrets, never reach the disk.
type job struct {
	Record    *record
	Path      string
	Argv, Env []string
	Timeout   time.Duration
	Terminal  *envs.TerminalSize
	NoStdin   bool
	// TerminalSettings counts only with a Terminal.
	TerminalSettings string
	// Place is the name of the task's file in the queue, or empty if it is not queued.
	Place      string
	MaxRunning int
	MaxLog     int64
	// Foreground says that the task is not published yet. See [Store.Run].
	Foreground bool
}

// The descriptors that a supervisor inherits.
const (
	jobFD = iota + 3
	readyFD
	lockFD
	turnFD
	logFD
	socketFD
	inheritedFDs
)

func (j job) encode(w io.Writer) error {
	mode, err := cbor.EncOptions{String: cbor.StringToByteString, Time: cbor.TimeRFC3339Nano}.EncMode()
	if err != nil {
		return err
	}
	return mode.NewEncoder(w).Encode(j)
}

func decodeJob(r io.Reader) (j job, err error) {
	mode, err := cbor.DecOptions{
		ByteStringToString: cbor.ByteStringToStringAllowed,
		ByteStringToTime:   cbor.ByteStringToTimeAllowed,
	}.DecMode()
	if err != nil {
		return j, err
	}
	err = mode.NewDecoder(r).Decode(&j)
	return j, err
}

// A handover holds the files that a new supervisor inherits, and this process's ends of
// the two pipes among them.
type handover struct {
	inherited [inheritedFDs]*os.File
	sendJob   *os.File
	ready     *os.File
}

// open creates the files of the task in d, and takes its locks.
func (h *handover) open(d taskDir) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	copy(h.inherited[:], []*os.File{null, null, null})
	if h.inherited[jobFD], h.sendJob, err = os.Pipe(); err != nil {
		return err
	}
	if h.ready, h.inherited[readyFD], err = os.Pipe(); err != nil {
		return err
	}
	if h.inherited[lockFD], err = createLocked(d.path(lockFile)); err != nil {
		return err
	}
	if h.inherited[turnFD], err = createLocked(d.path(turnFile)); err != nil {
		return err
	}
	if h.inherited[logFD], err = os.OpenFile(d.path(logFile), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	h.inherited[socketFD], err = listenFile(d.path(socketFile))
	return err
}

func (h *handover) closeInherited() {
	for _, file := range h.inherited {
		file.Close()
	}
}

func (h *handover) close() {
	h.closeInherited()
	h.sendJob.Close()
	h.ready.Close()
}

// launch publishes a task and hands it to a supervisor. The locks are taken before
// anyone can see the record, and are passed on without ever being free.
func (d taskDir) launch(j job, helper string) error {
	var h handover
	defer h.close()
	if err := h.open(d); err != nil {
		return err
	}
	if err := d.publish(j); err != nil {
		return err
	}

	if err := h.startSupervisor(d, j, helper); err != nil {
		return err
	}
	h.sendJob.Close()
	_, _ = io.Copy(io.Discard, h.ready) // EOF says that the task runs or waits.
	return nil
}

// startSupervisor returns once a supervisor has taken the job over, or has had the time to.
func (h *handover) startSupervisor(d taskDir, j job, helper string) error {
	err := startOrphan(h.inherited[:], `"$0" helper:supervise "$1"`, helper, string(d))
	if err != nil {
		return fmt.Errorf("cannot start its supervisor: %w", err)
	}
	h.closeInherited()

	deadline := time.Now().Add(launchLimit)
	_ = h.sendJob.SetDeadline(deadline)
	_ = h.ready.SetDeadline(deadline)
	if err := j.encode(h.sendJob); err != nil {
		h.sendJob.Close() // The supervisor then exits without reporting.
	}

	// One byte says that the supervisor has taken over.
	if _, err := h.ready.Read(make([]byte, 1)); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("its supervisor, %s, did not start", helper)
	}
	return nil
}

// startOrphan starts a shell command in the background of a new session. The shell exits at
// once, so this process never has to reap the command.
func startOrphan(files []*os.File, command string, args ...string) error {
	shell, err := proc.Start(proc.Spec{
		Path:  "/bin/sh",
		Argv:  append([]string{"sh", "-c", command + " &"}, args...),
		Env:   os.Environ(),
		Dir:   "/",
		Files: files,
	})
	if err != nil {
		return err
	}
	shell.Reap()
	return nil
}

// takeLock is a variable so that a test can stand in for a file system without locks.
var takeLock = disk.Lock

func createLocked(path string) (*os.File, error) {
	file, err := disk.OpenLockFile(path)
	if err == nil {
		err = takeLock(file)
	}
	return file, err
}

func listenFile(path string) (*os.File, error) {
	listener, err := unixsock.Listen(path)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.File()
}
