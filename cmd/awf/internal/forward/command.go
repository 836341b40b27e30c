package forward

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

// Specs is what a command forwards.
type Specs []Spec

// Flags declares -L, -R and -D, and returns the specs that they add to.
func Flags(flags *pflag.FlagSet) *Specs {
	specs := new(Specs)
	adder := func(direction Direction) func(string) error {
		return func(s string) error { return specs.add(direction, s) }
	}
	flags.FuncP("local", "L",
		"listen here and connect from the target, as `SPEC` says; may be repeated", adder(Local))
	flags.FuncP("remote", "R",
		"listen on the target and connect from here, as `SPEC` says; may be repeated", adder(Remote))
	flags.FuncP("dynamic", "D",
		"be a SOCKS5 proxy on `[BIND:]PORT` that connects from the target; may be repeated", adder(Dynamic))
	return specs
}

func (s *Specs) add(direction Direction, argument string) error {
	spec, err := parseSpec(direction, argument)
	if err != nil {
		return err
	}
	*s = append(*s, spec)
	return nil
}

// configured returns the forwards that ssh_config gives target. Having none is an error.
func configured(ctx context.Context, target string, opts transport.Options) (Specs, error) {
	parsed, err := transport.ParseTarget(target)
	if err != nil {
		return nil, err
	}
	local, remote, dynamic, err := transport.ConfiguredForwards(ctx, parsed, opts)
	if err != nil {
		return nil, foreground.Unreachable(err)
	}

	var specs Specs
	arguments := map[Direction][]string{Local: local, Remote: remote, Dynamic: dynamic}
	for _, direction := range []Direction{Local, Remote, Dynamic} {
		for _, argument := range arguments[direction] {
			if err := specs.add(direction, argument); err != nil {
				return nil, fmt.Errorf("%s: the %s forward %q in ssh_config: %w", target, direction, argument, err)
			}
		}
	}
	if len(specs) == 0 {
		return nil, hint.With(cli.Usagef("nothing to forward"),
			"give -L, -R or -D, or set LocalForward, RemoteForward or DynamicForward in ssh_config")
	}
	return specs, nil
}

// Serve connects to target, prints what it listens on, and forwards until ctx is done.
// Without any specs it uses those of ssh_config.
func (s Specs) Serve(ctx context.Context, call *cli.Call, conn *connection.Dialer, target string, asJSON bool) error {
	var err error
	if len(s) == 0 {
		s, err = configured(ctx, target, conn.Resolve(call).Transport)
		if err != nil {
			return err
		}
	}

	open := func(ctx context.Context) (envs.ExecutionEnv, error) { return conn.Open(ctx, call, target) }
	there := redial.New(open, redial.Options{Lost: envs.ErrConnectionLost, Name: target, Notices: call.Stderr})
	defer there.Close()
	if _, err := there.Conn(ctx); err != nil {
		return foreground.Unreachable(err)
	}

	f, err := start(ctx, side{name: target, link: there}, s, call.Stderr)
	if envs.KindOf(err) == envs.ErrConnectionLost {
		return foreground.Unreachable(err)
	}
	if err != nil {
		return err
	}
	defer f.stop()

	for _, b := range f.bindings {
		if asJSON {
			err = call.PrintJSON(b)
		} else {
			err = b.print(call.Stdout, target)
		}
		if err != nil {
			return err
		}
	}
	return keepConnected(ctx, there)
}

// keepConnected replaces a connection that is lost for good, without waiting for a client
// to need it. It returns when ctx is done.
func keepConnected(ctx context.Context, link *Link) error {
	for ctx.Err() == nil {
		env, err := link.Conn(ctx)
		if err != nil {
			return err
		}
		select {
		case <-env.Done():
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// Start forwards over link, beside a shell, and says on stderr what it listens on. The
// caller calls stop when it has no more use for link. The error carries the exit code.
func (s Specs) Start(ctx context.Context, call *cli.Call, target string, link *Link) (stop func(), err error) {
	if len(s) == 0 {
		return func() {}, nil
	}
	f, err := start(ctx, side{name: target, link: link}, s, cli.Lines(call.Stderr))
	if err != nil {
		return nil, foreground.Unreachable(err)
	}
	for _, b := range f.bindings {
		_ = b.print(call.Stderr, target) // The shell matters more than a notice.
	}
	return f.stop, nil
}

// print says where a forward listens and where it leads.
func (b Binding) print(w io.Writer, target string) error {
	listener, dialer, to := "local", target, b.To
	switch b.Direction {
	case Remote:
		listener, dialer = dialer, listener
	case Dynamic:
		to = "SOCKS5"
	}
	line := fmt.Sprintf("%s on %s -> %s from %s", b.Listen, listener, to, dialer)
	_, err := fmt.Fprintln(w, text.Escape(line))
	return err
}
