package disk

import "path/filepath"

// MachineName returns the name under which a machine files its tasks and held
// connections. Machines may share a home, but not their locks and sockets, so this is
// the host name. A Mac takes that from the network, and gets a fixed name instead; renamed
// is then true, because earlier releases filed them under whatever the name was that day.
func MachineName(goos, hostname string) (name string, renamed bool) {
	if goos == "darwin" {
		return "macos", true
	}
	return hostname, false
}

// StateDir returns the directory for a user with this home and these variables.
func StateDir(home string, getenv func(string) string) string {
	dir := getenv("AWF_STATE_DIR")
	if filepath.IsAbs(dir) {
		return dir
	}
	if dir != "" {
		return filepath.Join(home, dir)
	}
	if base := getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "awf")
	}
	return filepath.Join(home, ".local", "state", "awf")
}
