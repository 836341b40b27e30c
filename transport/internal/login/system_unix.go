//go:build unix

package login

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
)

// dialAgent connects to an SSH agent. Closing the connection ends any read or write.
func dialAgent(ctx context.Context, socket string) (io.ReadWriteCloser, error) {
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}

// proxyArgv returns the command line that runs a ProxyCommand as ssh does.
func proxyArgv(command string) ([]string, error) {
	return []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", "exec " + command}, nil
}
