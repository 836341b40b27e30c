package transport

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/bootstrap"
	"github.com/awf/awf/transport/internal/login"
	"github.com/awf/awf/transport/internal/program"
	"github.com/awf/awf/transport/internal/prompt"
	"github.com/awf/awf/transport/internal/sshconfig"
	"github.com/awf/awf/transport/internal/watchdog"
)

const (
	noPrompts = "BatchMode=yes"
	noSharing = "ControlPath=none"
)

// openSSHRoute runs the system's ssh for each command.
type openSSHRoute struct {
	target Target
	flags  sshconfig.Flags
	host   *sshconfig.Host
	// verbose has ssh say at which step a connection ended. It is set once that matters.
	verbose bool
	// batch forbids ssh to ask the user anything.
	batch bool
	// unshared keeps ssh off the ControlMasters of the target and its jump host.
	unshared bool
}

func newOpenSSHRoute(target Target, host *sshconfig.Host, flags sshconfig.Flags, unshared bool) (route, error) {
	if !hasOpenSSH() {
		return nil, hint.With(errors.New("there is no ssh program in PATH"),
			"install OpenSSH's client, or use --ssh native")
	}

	configFile := filepath.ToSlash(flags.ConfigFile)
	needsQuoting := !sshconfig.IsWord(configFile) || strings.ContainsAny(configFile, `%\[`)
	if host.ProxyJump != "" && needsQuoting {
		err := fmt.Errorf("the system's ssh would put the path %q in a shell line, unquoted, to reach the jump host",
			flags.ConfigFile)
		return nil, hint.With(err,
			"give -F a path without blanks or shell metacharacters, such as a link to that file")
	}
	return &openSSHRoute{target: target, flags: flags, host: host, unshared: unshared}, nil
}

// sshArgv returns a command line for ssh that ends with the target. The arguments
// in first come before the user's flags, and so take precedence over them.
func sshArgv(target Target, flags sshconfig.Flags, first ...string) []string {
	argv := slices.Concat([]string{"ssh"}, first, flags.Args())
	if target.User != "" {
		argv = append(argv, "-l", target.User)
	}
	return append(argv, "--", target.Host)
}

// argv returns a command line for ssh with the given flags of its own, and with request,
// which is a shell line or a subsystem's name, after the target.
func (r *openSSHRoute) argv(request string, args ...string) []string {
	// ssh uses the first value that it gets for an option, so these undo what a
	// configuration sets up for interactive logins.
	args = append(args, "-T", "-x", "-e", "none")
	// Only what ssh prints tells a refusal from an outage, so it must not be quiet.
	level := "INFO"
	if r.verbose {
		level = "VERBOSE"
	}
	args = append(args, "-o", "LogLevel="+level)
	for _, option := range r.host.Overrides() {
		args = append(args, "-o", option)
	}
	if r.host.ConnectTimeout == 0 {
		args = append(args, "-o", fmt.Sprint("ConnectTimeout=", watchdog.DefaultLimit.Seconds()))
	}
	if r.host.ServerAliveInterval == 0 {
		args = append(args, "-o", "ServerAliveInterval=15")
	}

	flags := r.flags
	restrictions := r.restrictions()
	for _, option := range restrictions {
		args = append(args, "-o", option)
	}
	// ssh passes no options on to the ssh that it runs for a jump host, so that one is spelt out.
	if r.host.ProxyJump != "" && len(restrictions) > 0 {
		jump := sshconfig.JumpCommand(r.host.ProxyJump, flags.ConfigFile, restrictions)
		args = append(args, "-o", "ProxyCommand="+jump)
		flags.Jump = ""
		// The name of the master's socket may depend on ProxyJump.
		if r.host.ControlPath != "" && !r.unshared {
			args = append(args, "-S", strings.ReplaceAll(r.host.ControlPath, "%", "%%"))
		}
	}
	return append(sshArgv(r.target, flags, args...), request)
}

// restrictions returns the options that must hold for the jump host as well as the target.
func (r *openSSHRoute) restrictions() []string {
	var options []string
	if r.batch {
		options = append(options, noPrompts)
	}
	if r.unshared {
		options = append(options, noSharing)
	}
	return options
}

// ownLoginFirst runs its first argument, a shell line that avoids a ControlMaster, whose link
// may be dead. It turns to the second only if the host lets nobody but the master in.
const ownLoginFirst = `said=$(eval "$1" 2>&1) && exit
case $said in *"Permission denied"*) eval "exec $2" ;; esac
printf '%s\n' "$said" >&2
exit 255`

func (r *openSSHRoute) detachedArgv(argv []string) []string {
	ssh := func(unshared bool) []string {
		detached := openSSHRoute{target: r.target, flags: r.flags, host: r.host, batch: true, unshared: unshared}
		return detached.argv(bootstrap.ShellLine(argv), "-o", "ControlMaster=no")
	}
	if r.host.ControlPath == "" && r.host.ProxyJump == "" {
		return ssh(true)
	}
	return []string{"/bin/sh", "-c", ownLoginFirst, "sh", text.Quote(ssh(true)...), text.Quote(ssh(false)...)}
}

// mayAsk reports whether ssh could ask the user something.
func (r *openSSHRoute) mayAsk() bool { return !r.batch && !r.host.BatchMode && prompt.Available() }

// obeysBatch reports whether batch forbids every question. It does not reach a
// ProxyCommand, nor a jump host before the last.
func (r *openSSHRoute) obeysBatch(ctx context.Context) bool {
	if r.host.ProxyJump == "" {
		return r.host.ProxyCommand == ""
	}
	jump, err := sshconfig.ResolveJump(ctx, r.host.ProxyJump, r.flags.ConfigFile)
	return err == nil && jump.ProxyJump == "" && jump.ProxyCommand == ""
}

// run starts ssh with the command line of [openSSHRoute.argv].
func (r *openSSHRoute) run(request string, args ...string) (command, error) {
	p, err := program.Start(r.argv(request, args...))
	if err != nil {
		return nil, err
	}
	return openSSHCommand{Program: p, route: r, verboseArgv: sshArgv(r.target, r.flags, "-v")}, nil
}

func (r *openSSHRoute) start(_ context.Context, cmd bootstrap.Command) (command, error) {
	return r.run(cmd.Line())
}

func (r *openSSHRoute) subsystem(_ context.Context, name string) (command, error) {
	return r.run(name, "-s")
}

// waitLimit allows for the time that ssh takes to connect and to ask its
// questions, since the first wait covers those as well as the shell's start.
func (r *openSSHRoute) waitLimit() time.Duration {
	limit := watchdog.DefaultLimit + max(r.host.ConnectTimeout, watchdog.DefaultLimit)
	if r.mayAsk() {
		limit += prompt.UnseenTime
	}
	return limit
}

func (r *openSSHRoute) unattended() bool { return false }

func (r *openSSHRoute) close() {}

// openSSHCommand is a running ssh.
type openSSHCommand struct {
	*program.Program
	route       *openSSHRoute
	verboseArgv []string // the command line to suggest when ssh fails
}

// Abandon ends ssh, which on a dead link would not notice that its streams have closed.
func (c openSSHCommand) Abandon() { c.HangUp() }

// Explain implements [bootstrap.Explainer]. It replaces err if ssh itself failed.
func (c openSSHCommand) Explain(err error, output string) error {
	const sshFailed = 255 // any other exit code is the remote command's
	// ssh has that code too when it is stopped at a time limit, or the remote shell is killed.
	if output == "" || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if code, _ := c.Wait(); code != sshFailed {
		return err
	}

	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\r' || r == '\n' })
	for _, line := range lines {
		rest, unresolved := strings.CutPrefix(line, "ssh: Could not resolve hostname ")
		if unresolved {
			name, reason, _ := strings.Cut(text.Escape(rest), ": ")
			return login.UnresolvedError(name, reason)
		}
	}

	err = fmt.Errorf("ssh failed: %s", text.Escape(strings.Join(lines, "; ")))
	err = c.route.markBusy(err, output)
	return hint.With(login.MarkRefusal(err, output), "see why with: %s true", text.Escape(text.Quote(c.verboseArgv...)))
}

// markBusy returns err, marked by [login.Busy] if ssh's output shows that the server may
// have turned it away.
func (r *openSSHRoute) markBusy(err error, output string) error {
	// Behind a proxy, ssh has the same words for every failure of the proxy.
	if r.host.ProxyCommand != "" || r.host.ProxyJump != "" {
		return err
	}
	if strings.Contains(output, "kex_exchange_identification: ") {
		return login.Busy(err, r.host)
	}
	// Newer versions of ssh name the step only if they are verbose, so one more try must tell.
	if !r.verbose && strings.HasPrefix(output, "Connection closed by ") {
		r.verbose = true
		return login.Busy(err, r.host)
	}
	return err
}

func hasOpenSSH() bool {
	_, err := exec.LookPath("ssh")
	return err == nil
}

// hasLiveMaster reports whether ssh could share a login that the user has made.
func hasLiveMaster(ctx context.Context, target Target, host *sshconfig.Host, flags sshconfig.Flags) bool {
	if _, err := os.Stat(host.ControlPath); err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, watchdog.DefaultLimit)
	defer cancel()
	// With no command, ssh would use the settings for a shell, which may name another socket.
	socket := strings.ReplaceAll(host.ControlPath, "%", "%%")
	check := sshArgv(target, flags, "-O", "check", "-S", socket)
	return exec.CommandContext(ctx, check[0], check[1:]...).Run() == nil
}
