package transport

import (
	"context"
	"io"
	"log/slog"

	"github.com/awf/awf/internal/resume"
)

// Options says how to reach a target. The zero value connects as ssh would.
type Options struct {
	// ConfigFile, Identities, Port, Jump and SSHOptions are ssh's -F, -i, -p, -J
	// and -o. A port in the target overrides Port.
	ConfigFile string
	Identities []string
	Port       int
	Jump       string
	SSHOptions []string

	// SSH chooses the SSH client.
	SSH Client
	// Via replaces SSH with a command that passes its further arguments and its
	// standard streams on, such as "docker exec -i %h". It is split into words as
	// a shell would; then %h, %r and %p stand for the target's host, user and port.
	Via string
	// ViaOn names the machine on which the Via command runs, by default this one. It may
	// hold %h and %r. The options for SSH and sudo then apply to that machine, and connections
	// with the same Pool share one login to it. It needs awf.Open, or awf.Workers with these options.
	ViaOn string
	// Sudo runs the worker under sudo, so that files and commands are root's. If sudo wants a
	// password, it comes from Prompt, or else from SUDO_ASKPASS or the terminal. The connections
	// of one Pool ask once, and after a wrong answer they fail until the Pool is closed.
	Sudo bool
	// SudoUser is like Sudo, which it implies, but works as that user.
	SudoUser string
	// Pool, unless nil, is shared with other connections.
	Pool *Pool

	// RemoteDir is where the worker is installed, by default ~/.cache/awf. A
	// relative path starts at home.
	RemoteDir string
	// WorkerPath names a worker that is already on the host. Nothing is installed.
	WorkerPath string

	// Prompt and ConfirmHostKey replace the questions that the native client asks
	// on the terminal or through SSH_ASKPASS. They are called one at a time, and
	// never with BatchMode=yes. ConfirmHostKey decides on a key that is not on
	// record, which is recorded if it accepts. Prompt also answers for sudo, with any transport.
	Prompt         func(ctx context.Context, p Prompt) (answer string, err error)
	ConfirmHostKey func(ctx context.Context, k HostKey) (accept bool, err error)

	// Notices receives lines that the user should see: warnings, and reasons for a
	// delay. Nil is silent.
	Notices io.Writer
	// Log receives the steps of connecting, at the debug level. Nil is silent.
	Log *slog.Logger

	// workerArgs is the worker's command line, if it is not to serve in the plain way.
	workerArgs []string
	// redial is set for a login that replaces a lost link.
	redial *resume.Attempt
	// unshared avoids every ControlMaster, whose link may be the one that was lost.
	unshared bool
	// sudoPassword is the Pool's. It stays when a login that replaces a lost link leaves the Pool.
	sudoPassword *sudoPassword
}

// Client is an implementation of SSH.
type Client string

// The SSH clients.
const (
	// ClientAuto is ClientNative, unless the host's name, configuration or keys
	// need something that only OpenSSH has.
	ClientAuto    Client = ""
	ClientNative  Client = "native"
	ClientOpenSSH Client = "openssh"
)

// Prompt is a request for a password, a passphrase or a code.
type Prompt struct {
	// Host is the target or jump host that is being logged in to.
	Host string
	// Text is the question, safe to print.
	Text string
	// Echo says that the answer may be shown as it is typed.
	Echo bool
	// Sudo says that sudo is asking, after the login. The answer serves every host of the Pool.
	Sudo bool
}

// HostKey is a key that a host has shown.
type HostKey struct {
	Host string
	// Type is the key's algorithm, such as "ssh-ed25519".
	Type string
	// Fingerprint is as ssh-keygen -l prints it.
	Fingerprint string
}
