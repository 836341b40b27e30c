package login

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

// busyPause is the wait before another try at a pipe whose server is between two clients.
const busyPause = 10 * time.Millisecond

// dialAgent connects to an SSH agent at a named pipe or a socket. Closing the connection ends
// any read or write.
func dialAgent(ctx context.Context, socket string) (io.ReadWriteCloser, error) {
	// ssh_config reads two backslashes as one, so the name may have lost its first.
	name, isPipe := strings.CutPrefix(strings.TrimLeft(filepath.FromSlash(socket), `\`), `.\pipe\`)
	if !isPipe {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	for {
		// Unless the pipe is overlapped, a read that waits blocks every write.
		pipe, err := os.OpenFile(`\\.\pipe\`+name, os.O_RDWR|windows.O_FILE_FLAG_OVERLAPPED, 0)
		if err == nil {
			return pipe, nil
		}
		if !errors.Is(err, windows.ERROR_PIPE_BUSY) {
			return nil, err
		}
		select {
		case <-time.After(busyPause):
		case <-ctx.Done():
			return nil, err
		}
	}
}

// proxyArgv returns the command line that runs a ProxyCommand as ssh.exe does, with no shell.
func proxyArgv(command string) ([]string, error) {
	argv, err := windows.DecomposeCommandLine(strings.TrimSpace(command))
	if err == nil && len(argv) == 0 {
		err = errors.New("the ProxyCommand is blank")
	}
	return argv, err
}
