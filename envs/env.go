// Package envs defines [ExecutionEnv], the one interface through which awf works
// on a machine, and the functions that are written once on top of it.
//
// # Paths
//
// A path is bytes: it need not be UTF-8. "~" and a leading "~/" stand for the
// home directory, and a relative path starts at the scope's directory.
//
// On Windows a path is returned as "C:/Users/me", and may be given with backslashes.
// A name that Windows cannot hold, such as "aux.c" or "a:b", fails with [ErrInvalid].
//
// # Errors
//
// Every error has an [ErrorKind] that is the same locally and remotely. Nothing
// is retried: a call that fails with [ErrConnectionLost] may or may not have
// happened.
//
// # Concurrency
//
// Everything is safe for concurrent use. Cancelling a call's context reaches the
// machine, and a call whose context is already done is never started.
package envs

import (
	"strings"

	"github.com/awf/awf/envs/internal/sealed"
)

// ExecutionEnv is a machine to work on: this one, or one at the far end of a
// connection. It will gain methods; wrap one by embedding it.
type ExecutionEnv interface {
	Files
	Trees
	Packing
	Watching
	Processes
	Network
	Tasks

	// Info describes the machine. It costs no round trip.
	Info() Info

	// Scope returns a cheap view whose working directory is dir ("" keeps the
	// current one). The directory is not checked until a call needs it.
	Scope(dir string) ExecutionEnv

	// Close stops the calls, processes and handles made through this value and
	// its scopes, and waits for them. Closing a scope stops nothing else; closing
	// the environment itself also ends its connection, by force after 5 seconds.
	// Closing twice is harmless.
	Close() error

	// Done is closed once this value has ended. An environment never reconnects:
	// open another.
	Done() <-chan struct{}

	// Err is nil until Done is closed. Then it has the kind [ErrAborted] after
	// Close, or [ErrConnectionLost].
	Err() error

	sealed.Interface
}

// Info describes an environment.
type Info struct {
	// ID is "local", or "ssh:" and the target's name.
	ID string
	// OS and Arch are spelled as GOOS and GOARCH.
	OS, Arch string
	Hostname string
	User     string
	Home     string
	TempDir  string
	// UID is the number of the user.
	UID uint32
	// Dir is the scope's working directory.
	Dir string
	// Shell is the user's login shell. On Windows it is the shell that runs scripts.
	Shell string
	// Env holds the variables that commands inherit, as "NAME=value".
	Env []string
}

// Getenv returns the value of one of the variables, or "". On Windows the case of the name
// does not matter.
func (i Info) Getenv(name string) string {
	for _, entry := range i.Env {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || i.OS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
