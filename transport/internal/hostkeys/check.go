// Package hostkeys decides, as OpenSSH would, whether a key belongs to a host.
//
// x/crypto's knownhosts package is not used because it disagrees with OpenSSH
// on wildcards with ports, on letter case, on authorities and on junk lines.
package hostkeys

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/transport/internal/sshconfig"
)

// Checker holds what was on record about one host when Load was called.
type Checker struct {
	host   *sshconfig.Host
	notify func(message string)

	bareName string  // the alias or host name, which certificates must list
	name     string  // what known_hosts calls the host: bareName, with any unusual port
	entries  []entry // for name
	portless []entry // for bareName, where that differs
}

// Load reads the host's known_hosts files. One that cannot be read counts as
// empty. Whatever the user should know goes to notify.
func Load(host *sshconfig.Host, notify func(message string)) *Checker {
	c := &Checker{host: host, notify: notify, bareName: host.HostKeyAlias, name: host.HostKeyAlias}
	if host.HostKeyAlias == "" {
		c.bareName = strings.ToLower(host.HostName)
		c.name = c.bareName
		if host.Port != 22 {
			c.name = fmt.Sprintf("[%s]:%d", c.bareName, host.Port)
		}
	}
	for _, file := range slices.Concat(host.UserKnownHostsFiles, host.GlobalKnownHostsFiles) {
		content, err := os.ReadFile(file)
		if err != nil && !os.IsNotExist(err) {
			notify("cannot read known hosts: " + err.Error())
		}
		c.entries = append(c.entries, parse(file, content, c.name)...)
		if c.name != c.bareName {
			c.portless = append(c.portless, parse(file, content, c.bareName)...)
		}
	}
	return c
}

// Prefer reorders algorithms so that those for which known_hosts has a key or an
// authority come first. Otherwise a server with several keys may show one that is
// not on record, which would look like a changed key.
func (c *Checker) Prefer(algorithms []string) []string {
	var first, rest []string
	for _, algorithm := range algorithms {
		if slices.ContainsFunc(c.entries, func(e entry) bool { return e.verifies(algorithm) }) {
			first = append(first, algorithm)
		} else {
			rest = append(rest, algorithm)
		}
	}
	return append(first, rest...)
}

// Check returns a nil error if a login may go on with the server at remote that
// showed key, and records a new key where the configuration says to.
//
// StrictHostKeyChecking=no lets a changed key through. Check then reports it as
// suspect: such a server must get no password and no agent. A revoked key is
// refused even then, although OpenSSH would let it through too.
func (c *Checker) Check(remote net.Addr, key ssh.PublicKey) (suspect bool, err error) {
	if err := CheckSize(key, c.host.RequiredRSASize); err != nil {
		return false, shortError(err)
	}
	for _, file := range c.host.RevokedHostKeys {
		if err := checkRevocationList(file, key); err != nil {
			return false, err
		}
	}
	if c.isExemptLoopback(remote) {
		return false, nil
	}

	// As in OpenSSH, an entry without a port stands in for a missing one with it.
	v := c.judge(c.entries, key)
	if v.status == unknown && c.judge(c.portless, key).status == known {
		return false, nil
	}

	policy := c.host.StrictHostKeyChecking
	key = plainKey(key)
	switch {
	case v.status == known:
		return false, nil
	case v.status == revoked:
		return false, revokedError(key, v.entry.place())
	case v.status == changed && policy == sshconfig.Off:
		c.notify("warning: the host key is not the one at " + v.entry.place() +
			"; going on without passwords or agent forwarding, since StrictHostKeyChecking is off")
		return true, nil
	case v.status == changed:
		return false, c.changedError(key, v.entry)
	case policy == sshconfig.AcceptNew || policy == sshconfig.Off:
		c.Accept(key)
		return false, nil
	}
	return false, c.unknownError(key, v.certificateErr)
}

func (c *Checker) isExemptLoopback(remote net.Addr) bool {
	tcp, ok := remote.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback() && c.host.NoHostAuthenticationForLocalhost && c.host.HostKeyAlias == ""
}
