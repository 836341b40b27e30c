package proc

import "os"

// Executable returns a path that runs this program.
func Executable() string {
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	return path
}
