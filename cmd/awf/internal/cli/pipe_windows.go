package cli

import "golang.org/x/sys/windows"

// isReaderGone reports whether err is the system's error for a write to a pipe that nobody reads.
func isReaderGone(err error) bool {
	return err == windows.ERROR_NO_DATA || err == windows.ERROR_BROKEN_PIPE || err == windows.ERROR_PIPE_NOT_CONNECTED
}
