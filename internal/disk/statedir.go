package disk

import "path/filepath"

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
