package sshconfig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strings"
)

// A purpose is the kind of SSH session that a host is wanted for. A configuration
// can tell them apart, with Match sessiontype.
type purpose int

const (
	toExec purpose = iota // to run a command, which is how awf starts even a shell
	toJump                // to forward a connection
)

// Resolve returns the configuration for running a command on host; user may be empty.
// It asks ssh, because nothing else reads Match and Include correctly. Where there
// is no ssh it uses the flags and OpenSSH's defaults, and sets Host.Unread.
func Resolve(ctx context.Context, user, host string, flags Flags) (*Host, error) {
	return resolveFor(ctx, toExec, user, host, flags)
}

func resolveFor(ctx context.Context, use purpose, user, host string, flags Flags) (*Host, error) {
	if host == "" || host[0] == '-' {
		return nil, fmt.Errorf("%q is not a host name", host)
	}
	if err := checkNames(user, host, flags); err != nil {
		return nil, err
	}
	program, err := exec.LookPath("ssh")
	if err != nil {
		return resolveWithoutSSH(user, host, flags)
	}

	args := flags.Args()
	if user != "" {
		args = append(args, "-l", user)
	}
	if use == toJump {
		args = append(args, "-N", "-T", "--", host)
	} else {
		args = append(args, "--", host, "true")
	}
	return resolveWithSSH(ctx, program, args, host, flags)
}

func resolveWithSSH(ctx context.Context, program string, args []string, name string, flags Flags) (*Host, error) {
	s, files, err := dump(ctx, program, args)
	if errors.Is(err, errRemoteCommand) {
		// This option is not given at first, because an older ssh does not know it.
		args = slices.Concat([]string{"-o", "RemoteCommand=none"}, args)
		s, files, err = dump(ctx, program, args)
		if err == nil {
			s["remotecommand"] = []string{"yes"}
		}
	}
	if err != nil {
		return nil, err
	}

	// ssh drops a -i file that it cannot find. It is put back, so that a failed
	// login can say that the file is missing.
	me := localAccount()
	for _, file := range flags.Identities {
		if _, err := os.Stat(me.expandTilde(file)); err != nil && !strings.ContainsAny(file, "%$") {
			s.add("identityfile", file)
		}
	}

	// Whether %C covers the jump host depends on the version of ssh, so ssh is asked.
	keyFiles := strings.Join(slices.Concat(s["identityfile"], s["certificatefile"]), " ")
	if s.optional("proxyjump") != "" && strings.Contains(keyFiles, "%C") {
		probe, _, err := dump(ctx, program, slices.Concat([]string{"-o", "ControlPath=%C"}, args))
		if err != nil {
			return nil, err
		}
		s.add(connectionHash, probe.first("controlpath"))
	}

	h, err := s.host(name, me)
	if err != nil {
		return nil, err
	}
	h.written = writtenAlgorithms(flags.Options, files)
	return h, nil
}

// account is the user on this machine.
type account struct{ name, home string }

// localAccount prefers the password database to the environment, as ssh does.
func localAccount() account {
	if me, err := user.Current(); err == nil {
		return account{name: loginName(me.Username), home: me.HomeDir}
	}
	home, _ := os.UserHomeDir()
	return account{name: os.Getenv("USER"), home: home}
}
