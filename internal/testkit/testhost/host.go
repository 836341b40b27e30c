// Package testhost starts real SSH servers for tests. Each listens on loopback,
// admits the current user with a throw-away key, runs commands in a scratch
// home, and ends with the test, as do the resumable workers and guards that it leaves.
package testhost

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
)

// Options adjusts a host. The zero value works.
type Options struct {
	// Config holds sshd_config lines, which win over the defaults.
	// InProcess ignores them.
	Config []string
	// Env holds NAME=value pairs added to every command's environment.
	Env []string
	// Home is HOME and the directory commands start in. The default is new and empty.
	Home string
	// Shell runs each command, as a login shell would. The default is /bin/sh.
	Shell string

	// The rest is for InProcess alone.

	// Banner is the server's version line, such as SSH-2.0-OpenSSH_9.2.
	Banner string
	// Command, unless nil, makes the process for a command line, in place of Env and Shell.
	// It must use [exec.CommandContext] with ctx.
	Command func(ctx context.Context, line string) *exec.Cmd
	// SFTP, unless nil, serves the sftp subsystem until the channel ends.
	SFTP func(channel io.ReadWriteCloser)
}

// Host is a running server and the files a client needs to reach it.
type Host struct {
	Alias string // its name in ConfigFile
	Addr  string // 127.0.0.1:Port
	Port  int
	User  string
	Home  string

	ConfigFile     string // an ssh_config that covers Alias and 127.0.0.1
	IdentityFile   string // a private key that the server accepts, with a .pub beside it
	AuthorizedKeys string // read afresh at each login
	KnownHosts     string // records HostKey
	HostKey        ssh.PublicKey

	dir         string
	hostKeyFile string
	relay       *relay
	logins      func() int
	sessions    atomic.Int64
	sshdPID     int // 0 for the other kinds of server
}

// Each runs test in one subtest for each kind of server. Under -short only the
// in-process server runs.
func Each(t *testing.T, opts Options, test func(t *testing.T, h *Host)) {
	t.Helper()
	t.Run("inprocess", func(t *testing.T) { test(t, InProcess(t, opts)) })
	t.Run("openssh", func(t *testing.T) { test(t, OpenSSH(t, opts)) })
}

// Target returns the host as ssh://user@127.0.0.1:port.
func (h *Host) Target() string { return "ssh://" + h.User + "@" + h.Addr }

// Flags returns the flags with which awf or ssh reaches Target. They are
// enough even where ConfigFile cannot be read for want of an ssh program.
func (h *Host) Flags() []string {
	flags := []string{"-F", h.ConfigFile, "-i", h.IdentityFile}
	for _, option := range h.SSHOptions() {
		flags = append(flags, "-o", option)
	}
	return flags
}

// SSHOptions returns the values of the -o flags in Flags.
func (h *Host) SSHOptions() []string {
	return []string{
		"UserKnownHostsFile=" + h.KnownHosts,
		"GlobalKnownHostsFile=" + os.DevNull,
		"IdentitiesOnly=yes",
		"IdentityAgent=none",
		"BatchMode=yes",
	}
}

// Logins counts successful authentications. A login is sure to be counted once
// it has opened a session.
func (h *Host) Logins() int { return h.logins() }

// Sessions counts the commands and subsystems that [InProcess] has started.
func (h *Host) Sessions() int { return int(h.sessions.Load()) }

// Cut drops every live connection at TCP level, and ends a Stall.
func (h *Host) Cut() { h.relay.cut() }

// Silence turns the live connections into black holes, until Cut. New ones work, as after
// a change of network.
func (h *Host) Silence() { h.relay.silence() }

// Stall starts a total outage: the host goes silent, on live and new connections, until
// Restore or Cut.
func (h *Host) Stall() {
	h.relay.setStalled(true)
	h.relay.silence()
}

// Restore ends a Stall for new connections. The earlier ones stay silent.
func (h *Host) Restore() { h.relay.setStalled(false) }

// After calls fault, such as Cut or Silence, once exactly this many more bytes have passed,
// in both directions together. It replaces an earlier After, and a nil fault cancels that.
func (h *Host) After(bytes int64, fault func()) { h.relay.after(bytes, fault) }

// BytesIn counts the bytes that clients have sent to the host.
func (h *Host) BytesIn() int64 { return h.relay.in.Load() }

// BytesOut counts the bytes that the host has sent to clients.
func (h *Host) BytesOut() int64 { return h.relay.out.Load() }

// newHost makes the keys and directories of a server that is yet to start.
func newHost(t testing.TB, opts Options) *Host {
	t.Helper()
	me, err := user.Current()
	check(t, err)
	dir := ShortDir(t)
	h := &Host{
		User:           me.Username,
		Home:           cmp.Or(opts.Home, filepath.Join(dir, "home")),
		ConfigFile:     filepath.Join(dir, "ssh_config"),
		IdentityFile:   filepath.Join(dir, "id_ed25519"),
		AuthorizedKeys: filepath.Join(dir, "authorized_keys"),
		KnownHosts:     filepath.Join(dir, "known_hosts"),
		dir:            dir,
		hostKeyFile:    filepath.Join(dir, "host_key"),
	}
	if opts.Home == "" {
		check(t, os.Mkdir(h.Home, 0o700))
	}
	h.HostKey = WriteKey(t, h.hostKeyFile).PublicKey()
	writeLines(t, h.AuthorizedKeys, KeyLine(WriteKey(t, h.IdentityFile).PublicKey()))
	return h
}

// publish puts a relay in front of the server and writes the client's files.
func (h *Host) publish(t testing.TB, server string) {
	t.Helper()
	h.relay = startRelay(t, server)
	t.Cleanup(func() { h.endLeftovers(t) })
	h.Addr = h.relay.listener.Addr().String()
	h.Port = portOf(h.relay.listener)
	h.Alias = fmt.Sprintf("testhost-%d", h.Port)
	writeLines(t, h.KnownHosts, fmt.Sprintf("[127.0.0.1]:%d %s", h.Port, KeyLine(h.HostKey)))
	writeLines(t, h.ConfigFile, append([]string{
		"Host " + h.Alias + " 127.0.0.1",
		"HostName 127.0.0.1",
		fmt.Sprint("Port ", h.Port),
		"User " + h.User,
		"IdentityFile " + h.IdentityFile,
	}, h.SSHOptions()...)...)
}

// environment returns the variables that both kinds of server give a command.
func (h *Host) environment(opts Options) []string {
	return append([]string{"HOME=" + h.Home, "SHELL=" + opts.shell(), "TESTHOST=" + h.dir}, opts.Env...)
}

func (o Options) shell() string { return cmp.Or(o.Shell, "/bin/sh") }

// maxTempRoot is the longest temporary directory that leaves room for a socket below it.
const maxTempRoot = 32

// ShortDir is like t.TempDir, but its path holds no symbolic link and is short
// enough for a Unix socket. It also lacks the test's name, which can be too odd
// for a configuration file.
func ShortDir(t testing.TB) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(os.TempDir())
	check(t, err)
	if len(root) > maxTempRoot {
		root = "/tmp"
	}

	dir, err := os.MkdirTemp(root, "awf-host")
	check(t, err)
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Errorf("testhost: %v", err)
		}
	})
	resolved, err := filepath.EvalSymlinks(dir)
	check(t, err)
	return resolved
}

func writeLines(t testing.TB, path string, lines ...string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("testhost: %v", err)
	}
}
