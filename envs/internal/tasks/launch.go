package tasks

import (
	"cmp"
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
	// Place is its name in the queue, or empty.
	Place      string
	MaxRunning int
	MaxLog     int64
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
	mode, err := cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed, ByteStringToTime: cbor.ByteStringToTimeAllowed}.DecMode()
	if err != nil {
		return j, err
	}
	return j, mode.NewDecoder(r).Decode(&j)
}

// launch publishes a task and hands it to a supervisor. The locks are taken before
// anyone can see the record, and are passed on without ever being free.
func (d taskDir) launch(j job, helper string) error {
	files := make([]*os.File, inheritedFDs)
	var sendJob, ready *os.File
	closeTheirs := func() {
		for _, file := range files {
			file.Close()
		}
	}
	defer closeTheirs()
	var errs [7]error
	files[0], errs[0] = os.OpenFile(os.DevNull, os.O_RDWR, 0)
	files[1], files[2] = files[0], files[0]
	files[jobFD], sendJob, errs[1] = os.Pipe()
	ready, files[readyFD], errs[2] = os.Pipe()
	files[lockFD], errs[3] = createLocked(d.path(lockFile))
	files[turnFD], errs[4] = createLocked(d.path(turnFile))
	files[logFD], errs[5] = os.OpenFile(d.path(logFile), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	files[socketFD], errs[6] = listenFile(d.path(socketFile))
	defer func() { sendJob.Close(); ready.Close() }()
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if err := d.publish(j); err != nil {
		return err
	}

	// The shell leaves at once, so the supervisor is nobody's child.
	shell, err := proc.Start(proc.Spec{
		Path: "/bin/sh", Argv: []string{"sh", "-c", `"$0" helper:supervise "$1" &`, helper, string(d)}, Dir: "/", Files: files, Env: os.Environ(),
	})
	if err != nil {
		return fmt.Errorf("cannot start its supervisor: %w", err)
	}
	shell.Reap()
	closeTheirs()
	deadline := time.Now().Add(launchLimit)
	_, _ = sendJob.SetDeadline(deadline), ready.SetDeadline(deadline)
	_ = j.encode(sendJob) // if this fails there is no report
	sendJob.Close()
	// One byte says that it has taken over, and EOF that the task runs or waits.
	if report, err := io.ReadAll(ready); len(report) == 0 && !errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("its supervisor, %s, did not start", helper)
	}
	return nil
}

func createLocked(path string) (*os.File, error) {
	file, err := disk.OpenLockFile(path)
	if err == nil {
		err = disk.Lock(file)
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
