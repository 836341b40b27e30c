// Package doctor is the work of awf doctor: it connects to a target, times each step,
// and reports which one failed.
package doctor

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/dialtrace"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// roundTrip is the step after the dial: one call to the worker.
const roundTrip dialtrace.Step = "round trip"

// Report holds the steps that were taken, up to the one that failed.
type Report struct {
	Target string `json:"target"`
	OK     bool   `json:"ok"`
	Steps  []Step `json:"steps"`
	// LeftOut holds the ssh_config keywords that are set for the target, and that awf does not act on.
	LeftOut []string `json:"left_out"`
}

// Step is one step and its outcome.
type Step struct {
	Name         dialtrace.Step `json:"name"`
	Milliseconds float64        `json:"duration_ms"`
	Error        string         `json:"error,omitempty"`
	Hint         string         `json:"hint,omitempty"`
}

// Examine opens the target and makes one call. A failure is part of the report.
func Examine(ctx context.Context, target string, open func(context.Context) (envs.ExecutionEnv, error)) Report {
	var c clock
	c.enter(dialtrace.Config)
	leftOut := []string{}
	ctx = dialtrace.ObserveLeftOut(ctx, func(keywords []string) { leftOut = keywords })
	env, err := open(dialtrace.Observe(ctx, c.enter))
	if err == nil {
		defer env.Close()
		c.enter(roundTrip)
		_, err = env.Stat(ctx, "/", envs.StatOptions{})
	}

	// Entering the last step again adds the time that it has taken.
	c.enter(c.steps[c.current].Name)
	if err != nil {
		failed := &c.steps[c.current]
		failed.Error = strings.TrimPrefix(err.Error(), target+": ")
		failed.Hint = hint.Of(err)
	}
	return Report{Target: target, OK: err == nil, Steps: c.steps[:c.current+1], LeftOut: leftOut}
}

// clock adds up the time of each step, which a retry may enter again.
type clock struct {
	mu      sync.Mutex
	steps   []Step
	current int
	since   time.Time
}

// enter ends the current step and starts the named one.
func (c *clock) enter(name dialtrace.Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.steps) > 0 {
		step := &c.steps[c.current]
		// Counting in whole microseconds keeps the noise of floating point out of the JSON.
		microseconds := math.Round(step.Milliseconds*1000) + float64(time.Since(c.since).Microseconds())
		step.Milliseconds = microseconds / 1000
	}
	c.since = time.Now()

	c.current = slices.IndexFunc(c.steps, func(s Step) bool { return s.Name == name })
	if c.current < 0 {
		c.current = len(c.steps)
		c.steps = append(c.steps, Step{Name: name})
	}
}

// Print writes the report for a person.
func (r Report) Print(w io.Writer) {
	for _, step := range r.Steps {
		verdict := "ok"
		if step.Error != "" {
			verdict = "FAILED: " + text.Escape(step.Error)
		}
		fmt.Fprintf(w, "%-10s %8.1f ms  %s\n", step.Name, step.Milliseconds, verdict)
		if step.Hint != "" {
			fmt.Fprintf(w, "fix: %s\n", text.Escape(step.Hint))
		}
	}
	if len(r.LeftOut) > 0 {
		fmt.Fprintf(w, "awf leaves out these SSH settings: %s\n", strings.Join(r.LeftOut, ", "))
	}
}
