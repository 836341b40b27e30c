package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/bootstrap"
)

// sudoRoute runs every command as root. That includes the bootstrap script, which
// then installs the worker in root's own home, so root never runs a file that the
// user could have replaced.
type sudoRoute struct{ route }

func (r sudoRoute) start(ctx context.Context, argv []string) (command, error) {
	c, err := r.route.start(ctx, underSudo(argv))
	if err != nil {
		return nil, err
	}
	return sudoCommand{command: c}, nil
}

func (r sudoRoute) detachedArgv(argv []string) []string { return r.route.detachedArgv(underSudo(argv)) }

func underSudo(argv []string) []string {
	return slices.Concat([]string{"sudo", "-n", "-H", "--"}, argv)
}

func (r sudoRoute) subsystem(_ context.Context, name string) (command, error) {
	return nil, fmt.Errorf("%s cannot run under sudo: %w", name, errors.ErrUnsupported)
}

type sudoCommand struct{ command }

// Explain implements [bootstrap.Explainer]. It replaces err if output holds a
// complaint from sudo.
func (c sudoCommand) Explain(err error, output string) error {
	const needs = "--sudo needs a sudoers rule that lets this user run sh with NOPASSWD and without requiretty"
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		switch {
		case strings.Contains(line, "password is required"), strings.Contains(line, "authentication is required"):
			return hint.With(errors.New("sudo wants a password"), needs)
		case strings.Contains(line, "unable to resolve host"):
			// This is only a warning, after which sudo runs the command.
		case isSudoComplaint(line):
			return hint.With(fmt.Errorf("sudo failed: %s", text.Escape(line)), needs)
		}
	}
	if inner, ok := c.command.(bootstrap.Explainer); ok {
		return inner.Explain(err, output)
	}
	return err
}

// isSudoComplaint reports whether line comes from sudo, or from a shell that
// cannot find sudo.
func isSudoComplaint(line string) bool {
	return strings.Contains(line, "sudo:") ||
		strings.Contains(line, "sudo-rs:") ||
		strings.Contains(line, "sudoers") ||
		strings.HasSuffix(line, ": sudo") ||
		strings.HasPrefix(line, "Sorry, user")
}
