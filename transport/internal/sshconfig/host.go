// Package sshconfig works out how the user's SSH configuration says to reach a host.
package sshconfig

import (
	"net"
	"strconv"
	"time"
)

// Flags holds the command-line flags that awf shares with ssh.
type Flags struct {
	ConfigFile string   // -F
	Identities []string // -i
	Port       int      // -p
	Jump       string   // -J
	Options    []string // -o
}

// Args returns the flags as arguments for ssh.
func (f Flags) Args() []string {
	var args []string
	if f.ConfigFile != "" {
		args = append(args, "-F", f.ConfigFile)
	}
	for _, file := range f.Identities {
		args = append(args, "-i", file)
	}
	if f.Port != 0 {
		args = append(args, "-p", strconv.Itoa(f.Port))
	}
	if f.Jump != "" {
		args = append(args, "-J", f.Jump)
	}
	for _, option := range f.Options {
		args = append(args, "-o", option)
	}
	return args
}

// Strictness is a value of StrictHostKeyChecking.
type Strictness int

// What becomes of a host whose key is not on record.
const (
	Ask       Strictness = iota // the user decides
	Strict                      // it is refused
	AcceptNew                   // its key is recorded
	Off                         // its key is recorded, and a changed key is let through
)

// Host is the configuration of one host. Fields are named after their
// ssh_config keywords; tokens and ~ are expanded, and "none" is the zero value.
type Host struct {
	// Name is the host as the user gave it.
	Name string
	// Unread names a configuration file that was not read because ssh is not installed.
	Unread string

	HostName      string
	Port          int
	User          string
	AddressFamily string
	ProxyJump     string
	ProxyCommand  string
	BatchMode     bool
	ControlPath   string

	ConnectTimeout      time.Duration
	ServerAliveInterval time.Duration
	ServerAliveCountMax int

	// Env holds, as NAME=value, what SendEnv and SetEnv pass to the server.
	Env []string
	// ForwardAgent is the socket of the agent to forward, if any.
	ForwardAgent string

	PreferredAuthentications     string
	PasswordAuthentication       bool
	KbdInteractiveAuthentication bool
	GSSAPIAuthentication         bool
	NumberOfPasswordPrompts      int

	PubkeyAuthentication bool
	IdentityFiles        []string
	CertificateFiles     []string
	IdentitiesOnly       bool
	IdentityAgent        string // the socket's path, from SSH_AUTH_SOCK by default

	HostKeyAlias                     string
	UserKnownHostsFiles              []string
	GlobalKnownHostsFiles            []string
	RevokedHostKeys                  []string
	RequiredRSASize                  int // in bits, for host keys and the user's alike
	StrictHostKeyChecking            Strictness
	HashKnownHosts                   bool
	NoHostAuthenticationForLocalhost bool

	Ciphers                  []string
	KexAlgorithms            []string
	MACs                     []string
	HostKeyAlgorithms        []string
	PubkeyAcceptedAlgorithms []string
	CASignatureAlgorithms    []string

	settings settings
	written  settings // the lists of algorithms, as the user wrote them
}

// Addr returns the host's address, for net.Dial.
func (h *Host) Addr() string { return net.JoinHostPort(h.HostName, strconv.Itoa(h.Port)) }
