package watchview

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// Output prints for all the machines of one awf watch, in whole lines.
type Output struct {
	Call             *cli.Call
	JSON, WithTarget bool
	mu               sync.Mutex
}

// Line is one line of output, as JSON shows it.
type Line struct {
	Target string `json:"target"`
	Path   string `json:"path"`
	// A JSON string holds only UTF-8, so any other path is also given exactly.
	PathBytes []byte `json:"path_base64,omitempty"`
	// Overflow says that anything at or beneath Path may have changed.
	Overflow bool `json:"overflow"`
}

func (o *Output) notice(target, format string, args ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fmt.Fprintf(o.Call.Stderr, "awf: %s\n", text.Escape(target+": "+fmt.Sprintf(format, args...)))
}

// print writes a batch. The watched paths stand in for what an overflow lost.
func (o *Output) print(target string, watched []string, changes envs.Changes) error {
	if changes.Overflow {
		o.notice(target, "some changes may have been missed")
		if err := o.printLines(Line{Target: target, Overflow: true}, watched); err != nil {
			return err
		}
	}
	return o.printLines(Line{Target: target}, changes.Paths)
}

func (o *Output) printLines(line Line, paths []string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.JSON {
		for _, path := range paths {
			if line.Path, line.PathBytes = path, nil; !utf8.ValidString(path) {
				line.PathBytes = []byte(path)
			}
			if err := o.Call.PrintJSON(line); err != nil {
				return err
			}
		}
		return nil
	}
	var lines strings.Builder
	terminal := cli.IsTerminal(o.Call.Stdout)
	for _, path := range paths {
		if o.WithTarget {
			path = line.Target + ":" + path
		}
		if terminal {
			path = text.Escape(path)
		}
		lines.WriteString(path + "\n")
	}
	_, err := io.WriteString(o.Call.Stdout, lines.String())
	return err
}
