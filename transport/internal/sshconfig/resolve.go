package sshconfig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/prompt"
)

// resolveTimeout bounds ssh -G, which may run Match commands and look up names.
const resolveTimeout = 15 * time.Second

// Resolve returns the configuration for host; user may be empty. It asks ssh,
// because nothing else reads Match and Include correctly. Where there is no
// ssh it uses the flags and OpenSSH's defaults, and sets Host.Unread.
func Resolve(ctx context.Context, user, host string, flags Flags) (*Host, error) {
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
	return resolveWithSSH(ctx, program, user, host, flags)
}

func resolveWithSSH(ctx context.Context, program, user, name string, flags Flags) (*Host, error) {
	args := append([]string{"-G", "-T"}, flags.Args()...)
	if user != "" {
		args = append(args, "-l", user)
	}
	dump, err := runSSH(ctx, program, append(args, "--", name))
	if err != nil {
		return nil, err
	}

	s := settings{}
	for line := range strings.Lines(dump) {
		keyword, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if keyword == "userknownhostsfile" || keyword == "globalknownhostsfile" {
			s.add(keyword, splitPaths(value)...)
		} else {
			s.add(keyword, value)
		}
	}

	// ssh drops a -i file that it cannot find. It is put back, so that a failed
	// login can say that the file is missing.
	me := localAccount()
	for _, file := range flags.Identities {
		if _, err := os.Stat(me.expandTilde(file)); err != nil && !strings.ContainsAny(file, "%$") {
			s.add("identityfile", file)
		}
	}
	return s.host(name, me)
}

// runSSH runs ssh -G under a time limit, and returns what it printed.
func runSSH(ctx context.Context, program string, args []string) (stdout string, err error) {
	limit := resolveTimeout
	if prompt.Available() { // a Match command may log the user in somewhere
		limit += prompt.UnseenTime
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(limited, program, args...)
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second // a Match command may leave a daemon holding the pipes
	out, err := cmd.Output()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return string(out), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case limited.Err() != nil:
		err = fmt.Errorf("timed out after %v reading the SSH configuration", limit)
	case stderr.Len() > 0:
		lines := strings.FieldsFunc(stderr.String(), func(r rune) bool { return r == '\r' || r == '\n' })
		err = fmt.Errorf("bad SSH configuration: %s", text.Escape(strings.Join(lines, "; ")))
	default:
		err = fmt.Errorf("reading the SSH configuration: %w", err)
	}
	commandLine := text.Quote(slices.Insert(args, 0, "ssh")...)
	return "", hint.With(err, "correct it until this works: %s", text.Escape(commandLine))
}

// splitPaths takes apart a list that ssh -G has joined with spaces, unquoted. A
// word continues the path before it unless it starts one or that file exists.
func splitPaths(list string) []string {
	var paths []string
	for word := range strings.SplitSeq(list, " ") {
		startsPath := strings.HasPrefix(word, "/") || strings.HasPrefix(word, "~")
		if len(paths) == 0 || startsPath || isFile(paths[len(paths)-1]) {
			paths = append(paths, word)
		} else {
			paths[len(paths)-1] += " " + word
		}
	}
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// account is the user on this machine.
type account struct{ name, home string }

// localAccount prefers the password database to the environment, as ssh does.
func localAccount() account {
	if me, err := user.Current(); err == nil {
		return account{name: me.Username, home: me.HomeDir}
	}
	return account{name: os.Getenv("USER"), home: os.Getenv("HOME")}
}
