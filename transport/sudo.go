package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/lazy"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/bootstrap"
)

var errSudoWantsPassword = errors.New("sudo wants a password")

// sudoPrefix starts sudo's messages. Its translations may space the colon, or use a wide one.
var sudoPrefix = lazy.Regexp(`sudo(-rs)?\p{Zs}?[:\x{ff1a}]`)

// sudoRoute runs every command as root or as another user. That includes the bootstrap
// script, which then installs the worker in that user's own home, so that user never runs
// a file that the one who logged in could have replaced.
//
// It begins with sudo -n, so a host that needs no password costs nothing more, and one that
// does is not left at a prompt while the password is tried elsewhere.
type sudoRoute struct {
	route
	target Target
	opts   Options
	// interactive says that sudo is allowed to ask, since sudo -n has failed.
	interactive bool
}

func newSudoRoute(r route, target Target, opts Options) *sudoRoute {
	sudo := &sudoRoute{route: r, target: target, opts: opts}
	sudo.interactive = opts.sudoPassword.workedOn(sudo.account())
	return sudo
}

func checkSudoUser(name string) error {
	if strings.HasPrefix(name, "-") || strings.ContainsFunc(name, unicode.IsControl) {
		return hint.With(fmt.Errorf("%q is not a user's name", name), "give sudo a name such as postgres")
	}
	return nil
}

// account names the login whose password sudo checks.
func (r *sudoRoute) account() string {
	return fmt.Sprintf("%s %d %q %q", r.target.Name(), r.opts.Port, r.opts.Via, r.opts.ViaOn)
}

func (r *sudoRoute) start(ctx context.Context, cmd bootstrap.Command) (command, error) {
	if r.interactive {
		return r.startInteractive(ctx, cmd)
	}
	cmd.Argv = r.underSudo(cmd.Argv, "-n")
	c, err := r.route.start(ctx, cmd)
	if err != nil {
		return nil, err
	}
	return sudoCommand{command: c, route: r}, nil
}

// unattended is false once sudo has needed a password, which no other process has.
func (r *sudoRoute) unattended() bool { return !r.interactive && r.route.unattended() }

func (r *sudoRoute) detachedArgv(argv []string) []string {
	if r.interactive {
		return nil
	}
	return r.route.detachedArgv(r.underSudo(argv, "-n"))
}

func (r *sudoRoute) underSudo(argv []string, flags ...string) []string {
	if r.opts.SudoUser != "" {
		flags = append(flags, "-u", r.opts.SudoUser)
	}
	return slices.Concat([]string{"sudo"}, flags, []string{"-H", "--"}, argv)
}

func (r *sudoRoute) subsystem(_ context.Context, name string) (command, error) {
	return nil, fmt.Errorf("%s cannot run under sudo: %w", name, errors.ErrUnsupported)
}

// retryWithPassword calls use, which runs commands over r. If sudo -n turns the first one
// down and a password can be had, it lets sudo ask and calls use again.
func retryWithPassword(r route, use func() error) error {
	err := use()
	sudo, isSudo := r.(*sudoRoute)
	if !isSudo || sudo.interactive {
		return err
	}
	// sudo speaks the host's language, so any complaint may be about a password.
	if _, complained := errors.AsType[sudoError](err); !complained {
		return err
	}
	if !sudo.canAsk() && !sudo.opts.sudoPassword.isProven() {
		return err
	}
	sudo.interactive = true
	return use()
}

// usesSudoPassword reports whether r needed more than sudo -n.
func usesSudoPassword(r route) bool {
	sudo, isSudo := r.(*sudoRoute)
	return isSudo && sudo.interactive
}

// sudoError is a failure of sudo itself, which therefore ran no command.
type sudoError struct{ error }

func (e sudoError) Unwrap() error { return e.error }

type sudoCommand struct {
	command
	route *sudoRoute
}

// Explain implements [bootstrap.Explainer]. It replaces err if output holds a
// complaint from sudo.
func (c sudoCommand) Explain(err error, output string) error {
	complaint := sudoComplaint(output)
	switch {
	case wantsPassword(complaint):
		return c.route.nobodyToAsk()
	case strings.Contains(complaint, "unknown user"):
		return hint.With(fmt.Errorf("sudo failed: %s", text.Escape(complaint)), "name a user that the host has")
	case complaint != "":
		return hint.With(sudoError{error: fmt.Errorf("sudo failed: %s", text.Escape(complaint))},
			"awf needs sudo, and a sudoers rule that lets this user run sh without requiretty")
	}
	if inner, ok := c.command.(bootstrap.Explainer); ok {
		return inner.Explain(err, output)
	}
	return err
}

// nobodyToAsk returns the error for a password that sudo wants and cannot have.
func (r *sudoRoute) nobodyToAsk() error {
	advice := "run awf on a terminal, or name a program that prints the password in SUDO_ASKPASS"
	if r.isBatch() {
		advice = "awf may not ask here; hold a connection with awf connect and the same flags first"
	}
	return hint.With(sudoError{error: errSudoWantsPassword},
		"%s; or add a sudoers rule that lets this user run sh with NOPASSWD", advice)
}

// sudoComplaint returns the first line of output that comes from sudo, or from a shell that
// cannot find sudo. It returns "" if there is none.
func sudoComplaint(output string) string {
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if strings.Contains(line, "unable to resolve host") {
			continue // This is only a warning, after which sudo runs the command.
		}
		fromSudo := sudoPrefix().MatchString(line) || strings.Contains(line, "sudoers") || wantsPassword(line)
		if fromSudo || strings.HasSuffix(line, ": sudo") || strings.HasPrefix(line, "Sorry, user") {
			return line
		}
	}
	return ""
}

func wantsPassword(line string) bool {
	return containsAny(line, "password is required", "authentication is required")
}

func containsAny(s string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(s, phrase) })
}
