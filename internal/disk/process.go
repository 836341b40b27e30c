package disk

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/awf/awf/internal/hint"
)

// ProcessDir returns where this user's processes of one kind, such as "connections", keep
// their sockets and locks. It is in the state directory because clients such as coding agents
// and cron do not pass XDG_RUNTIME_DIR on. Machines may share a home, and so may users of sudo.
func ProcessDir(kind string) (string, error) {
	home, err := os.UserHomeDir()
	dir := StateDir(home, os.Getenv)
	if !filepath.IsAbs(dir) {
		return "", hint.With(fmt.Errorf("no place for %s: %v", kind, err), "set HOME or AWF_STATE_DIR")
	}
	hostname, _ := os.Hostname()
	machine, _ := MachineName(runtime.GOOS, hostname)
	return filepath.Join(dir, kind, fmt.Sprint(machine, "-", os.Geteuid())), nil
}
