//go:build unix

package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
)

type fault string

const (
	cut          fault = "cut"
	stalled      fault = "stalled"
	halfClosed   fault = "half-closed"
	workerKilled fault = "worker killed"
	clientKilled fault = "client killed"
)

var faults = []fault{cut, stalled, halfClosed, workerKilled, clientKilled}

// plan is a fault, and the byte of one direction at which it strikes. The zero value
// never does.
type plan struct {
	fault  fault
	upward bool
	at     int
}

// faultyLink is the standard input and output of a worker process.
type faultyLink struct {
	plan
	worker   *exec.Cmd
	up, down *os.File
	onStall  func()

	passed int // only the planned direction's goroutine uses it
	struck atomic.Bool
	closed chan struct{}
	close  func()
}

// startWorker runs this binary as a worker. Only a test's own files lie in home.
func startWorker(home string, p plan, onStall func(), inherited ...*os.File) (*faultyLink, error) {
	l := &faultyLink{
		plan: p, worker: exec.Command(os.Args[0], "helper:serve"), onStall: onStall, closed: make(chan struct{}),
	}
	stdin, up, upErr := os.Pipe()
	down, stdout, downErr := os.Pipe()
	defer stdin.Close()
	defer stdout.Close()
	l.up, l.down = up, down
	l.worker.Stdin, l.worker.Stdout, l.worker.ExtraFiles = stdin, stdout, inherited
	l.worker.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	l.close = sync.OnceFunc(func() {
		close(l.closed)
		up.Close()
		down.Close()
	})
	return l, errors.Join(upErr, downErr, l.worker.Start())
}

// wait returns, once the worker has gone, whether the fault struck.
func (l *faultyLink) wait() bool {
	_ = l.worker.Wait()
	return l.struck.Load()
}

func (l *faultyLink) Close() error {
	l.close()
	return nil
}

func (l *faultyLink) Read(p []byte) (int, error) {
	allowed, err := l.admit(false, len(p))
	if err != nil {
		return 0, err
	}
	n, err := l.down.Read(p[:allowed])
	if !l.upward {
		l.passed += n
	}
	return n, err
}

func (l *faultyLink) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = l.admit(true, len(p)-written)
		if err == io.EOF {
			return len(p), nil // The sender does not notice a half-close.
		}
		if err == nil {
			n, err = l.up.Write(p[written : written+n])
		}
		written += n
		if l.upward {
			l.passed += n
		}
	}
	return written, err
}

// admit returns how many of n bytes may pass now, after striking if the time has come.
func (l *faultyLink) admit(upward bool, n int) (int, error) {
	planned := upward == l.upward && l.fault != ""
	if planned && l.passed < l.at {
		return min(n, l.at-l.passed), nil
	}
	if planned && !l.struck.Swap(true) {
		l.strike()
	}
	switch {
	case l.fault == stalled && l.struck.Load():
		<-l.closed
		return 0, os.ErrClosed
	case l.fault == halfClosed && planned:
		return 0, io.EOF
	}
	return n, nil
}

func (l *faultyLink) strike() {
	switch {
	case l.fault == cut:
		l.close()
	case l.fault == stalled:
		l.onStall()
	case l.fault == halfClosed && l.upward:
		l.up.Close()
	case l.fault == workerKilled:
		_ = l.worker.Process.Kill()
	case l.fault == clientKilled:
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}
