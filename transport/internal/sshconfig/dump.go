package sshconfig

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
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/prompt"
)

// dumpTimeout bounds ssh -G, which may run Match commands and look up names.
const dumpTimeout = 15 * time.Second

// errRemoteCommand reports that ssh refuses a command because RemoteCommand is set.
var errRemoteCommand = errors.New("bad SSH configuration: RemoteCommand cannot be turned off")

// dump runs ssh -G under a time limit. It returns the settings, and the files that ssh read.
func dump(ctx context.Context, program string, args []string) (s settings, files []string, err error) {
	limit := dumpTimeout
	if prompt.Available() { // a Match command may log the user in somewhere
		limit += prompt.UnseenTime
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(limited, program, slices.Concat([]string{"-G", "-v"}, args)...)
	stdout, stderr, err := proc.Output(cmd)
	files, complaint := parseLog(string(stderr))

	switch {
	case err == nil && strings.HasSuffix(string(stdout), "\n"):
		return parseDump(string(stdout)), files, nil
	case err == nil:
		err = errors.New("reading the SSH configuration: ssh did not print all of its settings")
	case ctx.Err() != nil:
		return nil, nil, context.Cause(ctx)
	case limited.Err() != nil:
		err = fmt.Errorf("timed out after %v reading the SSH configuration", limit)
	case strings.Contains(complaint, "Cannot execute command-line and remote command"):
		err = errRemoteCommand
	case complaint != "":
		err = fmt.Errorf("bad SSH configuration: %s", text.Escape(complaint))
	default:
		err = fmt.Errorf("reading the SSH configuration: %w", err)
	}
	commandLine := text.Quote(slices.Concat([]string{"ssh", "-G"}, args)...)
	return nil, nil, hint.With(err, "correct it until this works: %s", text.Escape(commandLine))
}

// parseLog returns the files that ssh -v says it read, and what ssh would have said without -v.
func parseLog(log string) (files []string, complaint string) {
	var said []string
	for line := range strings.FieldsFuncSeq(log, func(r rune) bool { return r == '\r' || r == '\n' }) {
		file, isFile := strings.CutPrefix(line, "debug1: Reading configuration data ")
		switch {
		case isFile:
			files = append(files, file)
		case !strings.HasPrefix(line, "debug") && !strings.HasPrefix(line, "OpenSSH_"):
			said = append(said, line)
		}
	}
	return files, strings.Join(said, "; ")
}

func parseDump(output string) settings {
	s := settings{}
	for line := range strings.Lines(output) {
		keyword, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		switch keyword {
		case "userknownhostsfile", "globalknownhostsfile", "revokedhostkeys":
			s.add(keyword, splitPaths(value)...)
		default:
			s.add(keyword, value)
		}
	}
	return s
}

// splitPaths takes apart a list that ssh -G has joined with spaces, unquoted. A
// word continues the path before it unless it starts one or that file exists.
func splitPaths(list string) []string {
	var paths []string
	for word := range strings.SplitSeq(list, " ") {
		startsPath := strings.HasPrefix(word, "/") || strings.HasPrefix(word, "~") || filepath.IsAbs(localPath(word))
		if len(paths) == 0 || startsPath || isFile(paths[len(paths)-1]) {
			paths = append(paths, word)
		} else {
			paths[len(paths)-1] += " " + word
		}
	}
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(localPath(path))
	return err == nil && !info.IsDir()
}
