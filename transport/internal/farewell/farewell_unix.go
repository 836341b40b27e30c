//go:build unix

// Package farewell runs the guard of a resumable connection. To a worker, a client that
// was killed looks just like a link that was cut, so the guard logs in and tells it.
//
// The guard is a shell script, because a program that uses awf as a library has no helper
// that can log in.
package farewell

import (
	_ "embed"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"
)

//go:embed farewell.sh
var script string

// Guard is a process that waits for this one to die.
type Guard struct {
	cmd  *exec.Cmd
	pipe io.WriteCloser
}

// Start starts a guard that runs argv, and keeps trying for at most limit.
func Start(argv []string, limit time.Duration) (*Guard, error) {
	seconds := int(min(limit, 30*24*time.Hour) / time.Second)
	cmd := exec.Command("/bin/sh", slices.Concat([]string{"-c", script, "awf-guard", strconv.Itoa(seconds)}, argv)...)
	// In a session of its own it outlives our terminal and our process group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Guard{cmd: cmd, pipe: pipe}, nil
}

// Dismiss ends the guard without running its command.
func (g *Guard) Dismiss() {
	_, _ = io.WriteString(g.pipe, "\n") // This fails only if the guard is already gone.
	_ = g.cmd.Wait()                    // Its exit status says nothing.
}

// HandOver has the guard run its command now, and does not wait for it.
func (g *Guard) HandOver() {
	g.pipe.Close()
	go g.cmd.Wait() //nolint:errcheck // It only reaps a guard that ends before this process.
}
