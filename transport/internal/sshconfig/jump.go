package sshconfig

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
)

// ResolveJump returns the configuration of the last host in a ProxyJump list. As
// in ssh, the hosts before it become its own ProxyJump.
func ResolveJump(ctx context.Context, list, configFile string) (*Host, error) {
	before, user, name := splitJump(list)
	flags := Flags{ConfigFile: configFile, Jump: before}
	if host, port, err := net.SplitHostPort(name); err == nil {
		if flags.Port, err = strconv.Atoi(port); err != nil {
			return nil, errors.New("it is not [user@]host[:port]")
		}
		name = host
	}
	return resolveFor(ctx, toJump, user, strings.Trim(name, "[]"), flags)
}

// JumpCommand returns the ProxyCommand that does what a ProxyJump list does, with further
// options for the last host in the list.
func JumpCommand(list, configFile string, options []string) string {
	before, user, address := splitJump(list)
	// Only what ssh prints tells a refusal from an outage, so it must not be quiet.
	argv := []string{"ssh", "-o", "LogLevel=INFO"}
	argv = append(argv, Flags{ConfigFile: configFile, Jump: before, Options: options}.Args()...)
	if user != "" {
		argv = append(argv, "-l", user)
	}
	if _, port, err := net.SplitHostPort(address); err == nil {
		argv = append(argv, "-p", port)
	}
	quote := func(words ...string) string { return strings.ReplaceAll(proxyLine(words...), "%", "%%") }
	return quote(argv...) + " -W " + proxyLine("[%h]:%p") + " -- " + quote(lastJumpHost(list))
}

// lastJumpHost returns the name of the last host in a ProxyJump list, without its user and port.
func lastJumpHost(list string) string {
	_, _, address := splitJump(list)
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return strings.Trim(address, "[]")
}

// splitJump splits a ProxyJump list into the hosts before the last, and the last one's
// user and host[:port].
func splitJump(list string) (before, user, address string) {
	if comma := strings.LastIndexByte(list, ','); comma >= 0 {
		before, list = list[:comma], list[comma+1:]
	}
	address = strings.TrimSuffix(strings.TrimPrefix(list, "ssh://"), "/")
	if at := strings.LastIndexByte(address, '@'); at >= 0 {
		user, address = address[:at], address[at+1:]
	}
	return before, user, address
}
