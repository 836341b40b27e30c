package testhost

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Workers returns the process ids of the host's resumable workers.
func (h *Host) Workers() []int { return h.processes("serve-resumable") }

// Guards returns the process ids of the guards whose logins use the host's files.
func (h *Host) Guards() []int { return h.processes("awf-guard") }

// endLeftovers ends the guards and the resumable workers, which would wait for a day.
func (h *Host) endLeftovers(t testing.TB) {
	for _, pid := range h.Guards() {
		kill(-pid) // Its group includes its ssh.
	}
	for _, pid := range h.Workers() {
		terminate(pid)
	}

	deadline := time.Now().Add(6 * grace)
	for len(h.Workers()) > 0 {
		if time.Now().After(deadline) {
			t.Errorf("testhost: workers %v outlived TERM", h.Workers())
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// processes lists those that have the given argument, and that name the host's directory
// in their arguments or their environment.
func (h *Host) processes(argument string) []int {
	if runtime.GOOS != "linux" {
		return h.processesByPS(argument)
	}
	var pids []int
	dirs, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, dir := range dirs {
		// A process that has ended, or is another user's, reads as empty.
		arguments, _ := os.ReadFile(filepath.Join(dir, "cmdline"))
		if !strings.Contains(string(arguments), "\x00"+argument+"\x00") {
			continue
		}
		environment, _ := os.ReadFile(filepath.Join(dir, "environ"))
		if h.isNamedIn(string(arguments) + string(environment)) {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (h *Host) processesByPS(argument string) []int {
	var pids []int
	listing, _ := exec.Command("ps", "axeww", "-o", "pid=,command=").Output() // Without ps, none is found.
	for line := range strings.Lines(string(listing)) {
		if strings.Contains(line, " "+argument+" ") && h.isNamedIn(line) {
			pid, _ := strconv.Atoi(strings.Fields(line)[0])
			pids = append(pids, pid)
		}
	}
	return pids
}

// isNamedIn reports whether text holds the host's directory, and not just a longer name.
func (h *Host) isNamedIn(text string) bool {
	return strings.Contains(text, h.dir+"/") || strings.Contains(text, h.dir+"\x00") ||
		strings.Contains(text, h.dir+" ")
}
