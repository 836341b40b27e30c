// Package connection turns a command line into connections. It declares the flags that
// commands share, checks targets, and decides between a held connection and a new login.
package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/held"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

// Dialer holds the flags of every command that connects.
type Dialer struct {
	Options transport.Options
	verbose bool
	single  bool
	pool    transport.Pool
	Holders held.Broker
	closing sync.Once
}

// Flags declares them. Call it after declaring the command's own flags,
// which then keep their letters.
func Flags(flags *pflag.FlagSet) *Dialer { return FlagsWithPort(flags, "p") }

func FlagsWithPort(flags *pflag.FlagSet, portLetter string) *Dialer {
	c := new(Dialer)
	o := &c.Options
	shared := cli.NewSection("Connection flags")
	shared.StringVarP(&o.ConfigFile, "ssh-config", "F", "", "use this SSH configuration `FILE` (default $AWF_SSH_CONFIG)")
	shared.StringArrayVarP(&o.Identities, "identity", "i", nil, "log in with the key in `FILE`; may be repeated")
	shared.FuncP("port", portLetter, "connect to this `PORT`", c.setPort)
	shared.StringVarP(&o.Jump, "jump", "J", "", "connect through these `HOSTS`")
	shared.StringArrayVarP(&o.SSHOptions, "ssh-option", "o", nil, "set an ssh_config `OPTION=VALUE`; may be repeated")
	shared.Func("ssh", "use this SSH `CLIENT`: native or openssh (default: native where it suffices)", c.setClient)
	shared.StringVar(&o.Via, "via", "", "reach the target through `COMMAND` instead of SSH; %h is its name")
	shared.BoolVar(&o.Sudo, "sudo", false, "work as root, by sudo -n")
	shared.StringVar(&o.RemoteDir, "remote-dir", "", "keep the worker in `DIR` on the host (default ~/.cache/awf)")
	shared.StringVar(&o.WorkerPath, "worker-path", "", "run the worker at `PATH` on the host, and install none")
	shared.BoolVar(&c.single, "single-connection", false, "never log in again to speed up a large file")
	shared.BoolVarP(&c.verbose, "verbose", "v", false, "log what is happening")
	cli.AddSection(flags, shared)
	return c
}

func (c *Dialer) setPort(s string) error {
	port, err := strconv.ParseUint(s, 10, 16)
	if err != nil || port == 0 {
		return fmt.Errorf("%q is not a port from 1 to 65535", s)
	}
	c.Options.Port = int(port)
	return nil
}

func (c *Dialer) setClient(s string) error {
	c.Options.SSH = transport.Client(s)
	if c.Options.SSH != transport.ClientNative && c.Options.SSH != transport.ClientOpenSSH {
		return fmt.Errorf("%q is neither native nor openssh", s)
	}
	return nil
}

// Resolve returns the options that the flags and the variables ask for.
func (c *Dialer) Resolve(call *cli.Call) awf.Options {
	options := c.Options
	options.ConfigFile = cmp.Or(options.ConfigFile, os.Getenv("AWF_SSH_CONFIG"))
	options.Notices = call.Stderr
	options.Pool = &c.pool
	c.closing.Do(func() { call.Cleanup(func() { c.pool.Close() }) })
	if c.verbose {
		options.Log = slog.New(slog.NewTextHandler(call.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	return awf.Options{Transport: options, SingleConnection: c.single}
}

func (c *Dialer) Open(ctx context.Context, call *cli.Call, target string) (envs.ExecutionEnv, error) {
	if target == "local" && (c.Options.Sudo || c.Options.Via != "") {
		return nil, hint.With(errors.New("local: --sudo and --via apply only to a host"), "give it another name, or run awf itself under sudo")
	}
	return c.OpenWith(ctx, target, c.Resolve(call))
}

// OpenWith goes through a held connection if there is one, or AWF_PERSIST asks for one.
func (c *Dialer) OpenWith(ctx context.Context, target string, opts awf.Options) (envs.ExecutionEnv, error) {
	idle, err := persistence()
	if err != nil {
		return nil, err
	}
	request := held.Request{Target: target, Options: opts.Transport, Idle: idle}
	if !opts.SingleConnection {
		quiet := awf.Options{Transport: connflags.Quietly(opts.Transport), SingleConnection: true}
		request.Another = func(ctx context.Context) (envs.ExecutionEnv, error) { return awf.Open(ctx, target, quiet) }
	}
	env, err := c.Holders.Open(ctx, request)
	if err == held.ErrNotHeld {
		env, err = awf.Open(ctx, target, opts)
	}
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return env, err
}

// persistence returns how long AWF_PERSIST wants connections held, or zero.
func persistence() (time.Duration, error) {
	idle, err := text.ParseDuration(cmp.Or(os.Getenv("AWF_PERSIST"), "0"))
	if err != nil {
		return 0, hint.With(fmt.Errorf("AWF_PERSIST: %w", err), "set it to a time such as 10m, or unset it")
	}
	return idle, nil
}

// OpenToHold is how a holder connects.
func OpenToHold(ctx context.Context, target string, opts transport.Options) (envs.ExecutionEnv, error) {
	return awf.Open(ctx, target, awf.Options{Transport: opts})
}
