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

// output prints for all the machines of one awf watch, in whole lines.
type output struct {
	call       *cli.Call
	asJSON     bool
	withTarget bool // whether each line starts with its target

	mu sync.Mutex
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

func (o *output) notice(target, format string, args ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fmt.Fprintf(o.call.Stderr, "awf: %s\n", text.Escape(target+": "+fmt.Sprintf(format, args...)))
}

// print writes a batch of changes. After an overflow it first prints the watched paths
// themselves, since anything beneath them may have changed.
func (o *output) print(target string, watched []string, changes envs.Changes) error {
	if changes.Overflow {
		o.notice(target, "some changes may have been missed")
		if err := o.printLines(Line{Target: target, Overflow: true}, watched); err != nil {
			return err
		}
	}
	return o.printLines(Line{Target: target}, changes.Paths)
}

func (o *output) printLines(line Line, paths []string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.asJSON {
		for _, path := range paths {
			line.Path = path
			line.PathBytes = nil
			if !utf8.ValidString(path) {
				line.PathBytes = []byte(path)
			}
			if err := o.call.PrintJSON(line); err != nil {
				return err
			}
		}
		return nil
	}

	var lines strings.Builder
	terminal := cli.IsTerminal(o.call.Stdout)
	for _, path := range paths {
		if o.withTarget {
			path = line.Target + ":" + path
		}
		if terminal {
			path = text.Escape(path)
		}
		lines.WriteString(path + "\n")
	}
	_, err := io.WriteString(o.call.Stdout, lines.String())
	return err
}
