package transport

import (
	"context"
	"fmt"

	"github.com/awf/awf/transport/internal/sshconfig"
)

// ConfiguredForwards returns a target's LocalForward, RemoteForward and DynamicForward
// settings, written as the arguments of ssh's -L, -R and -D. It does not log in. There are
// none for a target that is not reached by SSH, or on a machine without ssh.
//
// A RemoteForward that has no destination is left out, with a line on opts.Notices.
func ConfiguredForwards(ctx context.Context, target Target, opts Options) (local, remote, dynamic []string, err error) {
	if target.Local || opts.Via != "" || !hasOpenSSH() {
		return nil, nil, nil, nil
	}
	host, err := sshconfig.Resolve(ctx, target.User, target.Host, opts.sshFlags(target))
	if err != nil {
		return nil, nil, nil, fmt.Errorf("%s: %w", target.Name(), err)
	}
	if host.HasRemoteProxy() {
		fmt.Fprintf(opts.withDefaults(target).Notices,
			"awf: %s: leaving out a RemoteForward that has no destination\n", target.Name())
	}
	return host.LocalForwards(), host.RemoteForwards(), host.DynamicForwards(), nil
}
