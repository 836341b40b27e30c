//go:build unix

package cli

import "syscall"

// isReaderGone reports whether err is the system's error for a write to a pipe that nobody reads.
func isReaderGone(err error) bool { return err == syscall.EPIPE }
