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
	flags := Flags{ConfigFile: configFile}
	if comma := strings.LastIndexByte(list, ','); comma >= 0 {
		flags.Jump, list = list[:comma], list[comma+1:]
	}
	var user string
	name := strings.TrimSuffix(strings.TrimPrefix(list, "ssh://"), "/")
	if at := strings.LastIndexByte(name, '@'); at >= 0 {
		user, name = name[:at], name[at+1:]
	}
	if host, port, err := net.SplitHostPort(name); err == nil {
		if flags.Port, err = strconv.Atoi(port); err != nil {
			return nil, errors.New("it is not [user@]host[:port]")
		}
		name = host
	}
	return Resolve(ctx, user, strings.Trim(name, "[]"), flags)
}
