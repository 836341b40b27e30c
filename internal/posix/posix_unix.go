//go:build unix

package posix

// Available says that this is a POSIX system.
const Available = true
