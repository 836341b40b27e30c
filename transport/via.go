package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/bootstrap"
	"github.com/awf/awf/transport/internal/login"
	"github.com/awf/awf/transport/internal/program"
	"github.com/awf/awf/transport/internal/watchdog"
)

const viaAdvice = "--via takes a command that runs its further arguments and passes stdin on, " +
	"such as 'docker exec -i %h'"

// viaRoute appends each command to a prefix that the user gave.
type viaRoute struct {
	prefix []string
	limit  time.Duration
}

// openViaRoute returns the route of a command that runs on this machine.
func openViaRoute(target Target, opts Options) (route, error) {
	r, err := newViaRoute(target, opts)
	if err != nil {
		return nil, err
	}
	if opts.Jump != "" {
		fmt.Fprintf(opts.Notices, "awf: %s: -J has no effect on --via, whose command runs on this machine; "+
			"to run it on another, use --via-on\n", target.Name())
	}
	return r, nil
}

func newViaRoute(target Target, opts Options) (*viaRoute, error) {
	prefix, err := text.Split(opts.Via)
	if err == nil && len(prefix) == 0 {
		err = errors.New("it is blank")
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("bad command %q: %w", opts.Via, err), "%s", viaAdvice)
	}

	port := strconv.Itoa(cmp.Or(target.Port, opts.Port, 22))
	tokens := strings.NewReplacer("%%", "%", "%h", target.Host, "%r", target.User, "%p", port)
	for i, word := range prefix {
		prefix[i] = tokens.Replace(word)
	}
	limit := cmp.Or(connectTimeout(opts.SSHOptions), watchdog.DefaultLimit)
	return &viaRoute{prefix: prefix, limit: limit}, nil
}

// connectTimeout returns the value of ConnectTimeout among options, or 0. It is
// the one SSH option that applies to --via, whose command may wait long in a queue.
func connectTimeout(options []string) time.Duration {
	for _, option := range options {
		words := strings.Fields(strings.ToLower(strings.Replace(option, "=", " ", 1)))
		if len(words) != 2 || words[0] != "connecttimeout" {
			continue
		}
		limit, err := time.ParseDuration(words[1])
		if err != nil {
			limit, _ = time.ParseDuration(words[1] + "s") // a bare number is seconds
		}
		return max(limit, 0)
	}
	return 0
}

func (r *viaRoute) start(_ context.Context, cmd bootstrap.Command) (command, error) {
	p, err := program.Start(slices.Concat(r.prefix, cmd.Argv))
	if err != nil {
		return nil, hint.With(err, "%s", viaAdvice)
	}
	return viaCommand{command: p, program: r.prefix[0]}, nil
}

func (r *viaRoute) subsystem(_ context.Context, name string) (command, error) {
	return nil, fmt.Errorf("%s needs SSH: %w", name, errors.ErrUnsupported)
}

func (r *viaRoute) waitLimit() time.Duration { return r.limit }
func (r *viaRoute) unattended() bool         { return false }

func (r *viaRoute) detachedArgv(argv []string) []string { return slices.Concat(r.prefix, argv) }

func (r *viaRoute) close() {}

type viaCommand struct {
	command
	program string // the first word of the prefix
}

// Explain implements [bootstrap.Explainer]. It adds advice about --via to err.
func (c viaCommand) Explain(err error, output string) error {
	if path.Base(c.program) == "ssh" {
		return hint.With(login.MarkRefusal(err, output), "ssh does not pass its arguments on as they are; "+
			"to run a command on another machine, use --via COMMAND --via-on HOST, and for a jump host, -J")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return hint.With(err, "if the command waits in a queue, allow longer with -o ConnectTimeout=SECONDS; "+
			"it must not buffer its output")
	}
	return hint.With(login.MarkRefusal(err, output), "%s", viaAdvice)
}
