package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

type copyInput struct {
	place
	From    string `json:"from"`
	To      string `json:"to" jsonschema:"the path of the copy itself, not the directory to put it in"`
	FromEnv string `json:"from_env,omitempty" jsonschema:"the machine of from; env by default"`
	ToEnv   string `json:"to_env,omitempty" jsonschema:"the machine of to; env by default"`
}

// copyJob is a copy, which can outlast the call that started it.
type copyJob struct {
	// name says what is copied where.
	name         string
	stop         context.CancelFunc
	bytes, total atomic.Int64

	// done is closed once report and err are set.
	done   chan struct{}
	report envs.CopyReport
	err    error

	// These are protected by the mutex of [copyJobs].
	waiters  int
	detached bool // a call has returned while the copy was under way
}

// copyJobs holds the copies that are under way, and those whose end no result has reported.
type copyJobs struct {
	mu   sync.Mutex
	jobs []*copyJob
}

func (s *server) copy(ctx context.Context, in copyInput) (mcp.Content, error) {
	if in.From == "" || in.To == "" {
		return nil, errors.New("from and to must each be a path")
	}
	fromEnv := cmp.Or(in.FromEnv, in.Env, s.Targets[0])
	toEnv := cmp.Or(in.ToEnv, in.Env, s.Targets[0])
	from, err := s.connect(ctx, fromEnv)
	if err != nil {
		return nil, err
	}
	to, err := s.connect(ctx, toEnv)
	if err != nil {
		return nil, err
	}

	src := envs.Location{Env: from, Path: locate(ctx, from, in.From)}
	dst := envs.Location{Env: to, Path: locate(ctx, to, in.To)}
	name := fmt.Sprintf("%s:%q to %s:%q", fromEnv, in.From, toEnv, in.To)
	job := s.joinCopy(ctx, name, func(ctx context.Context, opts envs.CopyOptions) (envs.CopyReport, error) {
		return envs.Copy(ctx, src, dst, opts)
	})
	return s.awaitCopy(ctx, job)
}

// joinCopy returns the copy of that name which is under way, or else starts one with run. The caller
// must pass it to awaitCopy.
func (s *server) joinCopy(
	ctx context.Context, name string, run func(context.Context, envs.CopyOptions) (envs.CopyReport, error),
) *copyJob {
	s.copies.mu.Lock()
	defer s.copies.mu.Unlock()
	for _, job := range s.copies.jobs {
		// A copy that has only just been asked for is not joined, as its source may have changed since.
		if job.name == name && job.detached && !job.hasEnded() {
			job.waiters++
			return job
		}
	}

	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	job := &copyJob{name: name, stop: stop, done: make(chan struct{}), waiters: 1}
	s.copies.jobs = append(s.copies.jobs, job)
	go func() {
		defer stop()
		job.report, job.err = run(ctx, envs.CopyOptions{OnProgress: job.setProgress})
		s.copies.mu.Lock()
		close(job.done)
		unattended := job.waiters == 0 && slices.Contains(s.copies.jobs, job)
		s.copies.mu.Unlock()
		if unattended {
			s.push(ctx, job.describeEnd())
		}
	}()
	return job
}

// awaitCopy waits for a copy for as long as the call may. Cancelling the call stops the copy.
func (s *server) awaitCopy(ctx context.Context, job *copyJob) (mcp.Content, error) {
	select {
	case <-job.done:
	case <-time.After(timeLeft(ctx)):
	case <-ctx.Done():
	}
	cancelled := ctx.Err() != nil && outageOf(ctx, ctx.Err()) == nil

	s.copies.mu.Lock()
	defer s.copies.mu.Unlock()
	job.waiters--
	if !cancelled && !job.hasEnded() {
		job.detached = true
		return say("The copy goes on in the background, with %d of %d bytes done. A later result reports its end. "+
			"To wait for it, repeat this call.", job.bytes.Load(), job.total.Load()), nil
	}
	s.copies.jobs = slices.DeleteFunc(s.copies.jobs, func(other *copyJob) bool { return other == job })
	if cancelled {
		job.stop()
		return nil, ctx.Err()
	}
	return say("%s", job.summary()), job.err
}

// takeEnded describes up to limit copies that have ended in the background, and forgets them.
func (c *copyJobs) takeEnded(limit int) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var taken []string
	c.jobs = slices.DeleteFunc(c.jobs, func(job *copyJob) bool {
		if job.waiters > 0 || !job.hasEnded() || len(taken) == limit {
			return false
		}
		taken = append(taken, job.describeEnd())
		return true
	})
	return taken
}

// stopAll stops the copies that are under way, and waits for them.
func (c *copyJobs) stopAll() {
	c.mu.Lock()
	jobs := c.jobs
	c.jobs = nil
	c.mu.Unlock()
	for _, job := range jobs {
		job.stop()
		<-job.done
	}
}

func (j *copyJob) setProgress(done, total int64) {
	j.bytes.Store(done)
	j.total.Store(total)
}

func (j *copyJob) hasEnded() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *copyJob) summary() string {
	return fmt.Sprintf("Entries copied: %d, with %d bytes. Special files skipped: %d.",
		j.report.Copied, j.report.Bytes, j.report.Skipped)
}

// describeEnd returns the notification for a copy that has ended.
func (j *copyJob) describeEnd() string {
	name := clip(j.name, notificationBytes/3, 1)
	if j.err != nil {
		reason := clip(text.Escape(j.err.Error()), notificationBytes/2, 1)
		return fmt.Sprintf("[The copy of %s has failed: %s. Repeat it to copy what is missing.]", name, reason)
	}
	return fmt.Sprintf("[The copy of %s has ended. %s]", name, j.summary())
}
