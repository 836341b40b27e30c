package foreground

import (
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/hint"
)

// The most that a [Capture] keeps: for a single target, and for one of many.
const (
	captureLimit = 256 << 20
	sharedLimit  = 16 << 20
)

// Capture keeps one of a command's outputs for a [Report].
type Capture struct {
	// Shared lowers the limit, for one of many targets.
	Shared bool

	mu   sync.Mutex // A Write may still be under way after Run has returned.
	data []byte
}

func (c *Capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	limit := captureLimit
	if c.Shared {
		limit = sharedLimit
	}
	if len(c.data)+len(p) > limit {
		return 0, hint.With(fmt.Errorf("the output is over %d MiB", limit>>20), "leave out --json to stream it")
	}
	c.data = append(c.data, p...)
	return len(p), nil
}

// content returns the output as text and, if text would lose some of it, as bytes.
func (c *Capture) content() (string, []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if utf8.Valid(c.data) {
		return string(c.data), nil
	}
	return string(c.data), c.data
}

// Report is a command's outcome on one target, as JSON shows it.
type Report struct {
	Target   string `json:"target"`
	ExitCode int    `json:"exit_code"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	// Error is null if the command ended by itself.
	Error *string `json:"error"`
	// A JSON string holds only UTF-8, so other output is also given exactly.
	StdoutBytes []byte `json:"stdout_base64,omitempty"`
	StderrBytes []byte `json:"stderr_base64,omitempty"`
}

// NewReport describes a command that ended with status, as [Status] or
// [Unreachable] returned it.
func NewReport(target string, status error, stdout, stderr *Capture) Report {
	report := Report{Target: target, ExitCode: cli.ExitCode(status)}
	report.Stdout, report.StdoutBytes = stdout.content()
	report.Stderr, report.StderrBytes = stderr.content()
	if !cli.Silent(status) || cli.Signalled(status) {
		report.Error = new(status.Error())
	}
	return report
}
