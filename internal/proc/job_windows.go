package proc

import (
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Grace is how long the processes of a job may take to end.
const Grace = 2 * time.Second

// endingSignals holds the signals that end a job. Their numbers give the exit codes that a shell would report.
var endingSignals = map[string]syscall.Signal{
	"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "QUIT": syscall.SIGQUIT,
	"KILL": syscall.SIGKILL, "TERM": syscall.SIGTERM,
}

// Leader is the first process of a job, which holds all its descendants. Windows ends
// the job if this process dies before it has called Reap.
type Leader struct {
	pid      int
	terminal *Pty // or nil
	exited   chan struct{}

	mu           sync.Mutex
	process, job windows.Handle
	reaped       bool
	// signal names the signal that has ended the job, if one has.
	signal string
}

// GuardSessions has nothing to arrange, because every job ends with this process.
func GuardSessions() {}

// Start starts a job. The caller must call [Leader.Reap].
func Start(spec Spec) (*Leader, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, os.NewSyscallError("CreateJobObject", err)
	}
	started, err := startInJob(spec, job)
	if err != nil {
		closeHandle(job)
		return nil, err
	}
	closeHandle(started.Thread)

	l := &Leader{
		pid: int(started.ProcessId), terminal: spec.Terminal, exited: make(chan struct{}),
		process: started.Process, job: job,
	}
	go func() {
		_, _ = windows.WaitForSingleObject(l.process, windows.INFINITE) // The handle is valid until Reap.
		close(l.exited)
	}()
	return l, nil
}

// startInJob lets the process run only once it is in the job, so that no child can escape.
func startInJob(spec Spec, job windows.Handle) (*windows.ProcessInformation, error) {
	if err := setLimits(job, windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err != nil {
		return nil, err
	}
	started, err := createSuspended(spec)
	if err != nil {
		return nil, err
	}
	err = os.NewSyscallError("AssignProcessToJobObject", windows.AssignProcessToJobObject(job, started.Process))
	if err == nil {
		_, err = windows.ResumeThread(started.Thread)
	}
	if err != nil {
		_ = windows.TerminateProcess(started.Process, 1) // The first error is the one to report.
		closeHandle(started.Thread)
		closeHandle(started.Process)
		return nil, err
	}
	return started, nil
}

func setLimits(job windows.Handle, flags uint32) error {
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = flags
	ok, _, err := setInformationJobObject.Call(uintptr(job), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), unsafe.Sizeof(*limits))
	if ok == 0 {
		return os.NewSyscallError("SetInformationJobObject", err)
	}
	return nil
}

// Package windows takes the structures of these two as integers, which would not follow a stack that moves.
var (
	setInformationJobObject   = kernel32.NewProc("SetInformationJobObject")
	queryInformationJobObject = kernel32.NewProc("QueryInformationJobObject")
)

// hasProcesses reports whether any process of the job still runs.
func hasProcesses(job windows.Handle) bool {
	// This is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
	var accounting struct {
		_      [4]int64
		_      [2]uint32
		active uint32
		_      uint32
	}
	ok, _, _ := queryInformationJobObject.Call(uintptr(job), windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), unsafe.Sizeof(accounting), 0)
	return ok != 0 && accounting.active > 0
}

// ID returns the id of the process.
func (l *Leader) ID() int { return l.pid }

// Exited is closed once the leader has exited.
func (l *Leader) Exited() <-chan struct{} { return l.exited }

// Signal ends the whole job at once for HUP, INT, QUIT, KILL and TERM, unless the leader
// has exited. On a terminal, INT types Ctrl-C instead. Any other name is EINVAL.
func (l *Leader) Signal(name string) error {
	if _, known := endingSignals[name]; !known {
		return syscall.EINVAL
	}
	select {
	case <-l.exited:
		return nil
	default:
	}
	if name == "INT" && l.terminal != nil {
		go l.terminal.interrupt() // Typing blocks while the terminal's input is full.
		return nil
	}
	return l.terminate(name)
}

func (l *Leader) terminate(signal string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reaped {
		return nil
	}
	if l.signal == "" {
		l.signal = signal
	}
	return windows.TerminateJobObject(l.job, exitCodeOf(l.signal))
}

func exitCodeOf(signal string) uint32 { return 128 + uint32(endingSignals[signal]) }

// Stop ends every process of the job, and waits for them. It reports whether l has exited,
// which it may not have if it is stuck in the kernel. It must not be called after Reap.
func (l *Leader) Stop() (exited bool) {
	_ = l.terminate("TERM") // A failure shows in the result.
	deadline := time.Now().Add(Grace)
	for hasProcesses(l.job) && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
	}
	select {
	case <-l.exited:
		return true
	case <-time.After(Grace):
		return false
	}
}

// Reap waits for the leader and returns its exit code, and the name of the signal that
// ended it, if one did. Whatever else is in the job runs on.
func (l *Leader) Reap() (code int, signal string) {
	<-l.exited
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reaped = true
	defer closeHandle(l.process)
	defer closeHandle(l.job)
	_ = setLimits(l.job, 0) // If this fails, the leader's children end with it.

	var status uint32
	if err := windows.GetExitCodeProcess(l.process, &status); err != nil {
		return -1, ""
	}
	if status == exitCodeOf(l.signal) {
		return int(status), l.signal
	}
	return int(status), ""
}
