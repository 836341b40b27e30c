package connection

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/localfile"
	"github.com/awf/awf/internal/targets"
)

func (h *Hosts) setFailedTo(path string) error {
	if path == "" || path == "-" {
		return errors.New("give the name of a file")
	}
	h.failedTo = path
	return nil
}

// successes is the set of targets whose action has succeeded. Every other one is to be tried again,
// also if it was never started.
type successes struct {
	mu    sync.Mutex
	names map[string]bool
}

func (s *successes) add(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.names[name] = true
}

func (s *successes) has(host targets.Host) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.names[host.Name]
}

// saveFailed replaces the file of --failed-to, even if ctx has ended. It returns status, which is the
// result of the work, unless only the saving failed.
func (h *Hosts) saveFailed(ctx context.Context, call *cli.Call, succeeded *successes, status error) error {
	failed := slices.DeleteFunc(slices.Clone(h.All), succeeded.has)
	err := localfile.Save(context.WithoutCancel(ctx), h.failedTo, strings.NewReader(targets.Format(failed)))
	if err == nil {
		return status
	}

	err = fmt.Errorf("--failed-to: %w", err)
	if status == nil {
		return err
	}
	call.App.Report(call.Stderr, err)
	return status
}
