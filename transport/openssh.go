package transport

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/bootstrap"
	"github.com/awf/awf/transport/internal/sshconfig"
	"github.com/awf/awf/transport/internal/watchdog"
)

// promptTime is added to the first wait when ssh may be asking a question, which
// we cannot see. It is what sshd allows for a login by default.
const promptTime = 2 * time.Minute

// openSSHRoute runs the system's ssh for each command.
type openSSHRoute struct {
	target Target
	flags  sshconfig.Flags
	host   *sshconfig.Host
}

func newOpenSSHRoute(target Target, host *sshconfig.Host, flags sshconfig.Flags) (route, error) {
	if _, err := exec.LookPath("ssh"); err != nil {
		return nil, hint.With(errors.New("there is no ssh program in PATH"), "install OpenSSH's client, or use --ssh native")
	}
	return &openSSHRoute{target, flags, host}, nil
}

// sshArgv returns a command line for ssh that ends with the target.
func sshArgv(target Target, flags sshconfig.Flags, first ...string) []string {
	argv := slices.Concat([]string{"ssh"}, first, flags.Args())
	if target.User != "" {
		argv = append(argv, "-l", target.User)
	}
	return append(argv, "--", target.Host)
}

func (r *openSSHRoute) run(last string, first ...string) (command, error) {
	// The first value of an option counts, so these undo what a configuration sets
	// up for interactive logins.
	first = append(first, "-T", "-x", "-e", "none")
	for _, option := range r.host.Overrides() {
		first = append(first, "-o", option)
	}
	if r.host.ConnectTimeout == 0 {
		first = append(first, "-o", fmt.Sprint("ConnectTimeout=", watchdog.DefaultLimit.Seconds()))
	}
	p, err := startProgram(append(sshArgv(r.target, r.flags, first...), last))
	if err != nil {
		return nil, err
	}
	return openSSHCommand{p, sshArgv(r.target, r.flags, "-v")}, nil
}

func (r *openSSHRoute) start(_ context.Context, argv []string) (command, error) {
	return r.run(bootstrap.ShellLine(argv))
}

func (r *openSSHRoute) subsystem(_ context.Context, name string) (command, error) {
	return r.run(name, "-s")
}

// The first wait covers ssh's connecting as well as the shell's start.
func (r *openSSHRoute) patience() time.Duration {
	limit := watchdog.DefaultLimit + max(r.host.ConnectTimeout, watchdog.DefaultLimit)
	if !r.host.BatchMode {
		limit += promptTime
	}
	return limit
}

func (r *openSSHRoute) close() {}

type openSSHCommand struct {
	*program
	verbose []string
}

// Explain implements bootstrap.Explainer: ssh's own failures exit with 255.
func (c openSSHCommand) Explain(err error, output string) error {
	select {
	case <-c.exited:
	case <-time.After(exitGrace):
		return err
	}
	if c.cmd.ProcessState.ExitCode() != 255 {
		return err
	}
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\r' || r == '\n' })
	return hint.With(fmt.Errorf("ssh failed: %s", text.Escape(strings.Join(lines, "; "))),
		"see why with: %s true", text.Escape(text.Quote(c.verbose...)))
}

// needsOpenSSH names what host's configuration needs that the native client
// lacks, or returns "".
func needsOpenSSH(ctx context.Context, target Target, host *sshconfig.Host, flags sshconfig.Flags) string {
	if need := host.BeyondNative(); need != "" {
		return need
	}
	if host.ControlPath == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, watchdog.DefaultLimit)
	defer cancel()
	check := sshArgv(target, flags, "-O", "check")
	if exec.CommandContext(ctx, check[0], check[1:]...).Run() == nil {
		return "a live ControlMaster"
	}
	return ""
}
