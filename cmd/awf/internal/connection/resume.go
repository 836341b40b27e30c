package connection

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
)

// boundedResume is how long a command that has an end of its own bears an outage by default.
const boundedResume = 10 * time.Minute

// resumePolicy is how long a command's links may stay lost.
type resumePolicy struct {
	// chosen is the value of --resume, or nil if that was not given.
	chosen *time.Duration
	// usual applies if the user has made no choice.
	usual time.Duration
}

// ResumeForever makes connections resume for as long as the command runs, unless the
// user says otherwise. It is for commands that run until they are stopped.
func (d *Dialer) ResumeForever() { d.resume.usual = resume.Forever }

// ResumeForAWhile makes connections resume for ten minutes, unless the user says otherwise.
func (d *Dialer) ResumeForAWhile() { d.resume.usual = boundedResume }

// ResumeIfWatched is [Dialer.ResumeForAWhile] if a person can see the notices. A script
// keeps getting a quick failure.
func (d *Dialer) ResumeIfWatched(call *cli.Call) {
	if cli.IsTerminal(call.Stderr) {
		d.ResumeForAWhile()
	}
}

func (p *resumePolicy) set(s string) error {
	limit, err := text.ParseDuration(s)
	p.chosen = &limit
	return err
}

// choice returns what --resume or else AWF_RESUME says, or nil if neither is set.
func (p resumePolicy) choice() (*time.Duration, error) {
	variable := os.Getenv("AWF_RESUME")
	if p.chosen != nil || variable == "" {
		return p.chosen, nil
	}
	if err := p.set(variable); err != nil {
		return nil, hint.With(fmt.Errorf("AWF_RESUME: %w", err), "set it to a time such as 10m, or to 0, or unset it")
	}
	return p.chosen, nil
}

// apply sets opts.Resume, and returns the context to open the connection with.
func (p resumePolicy) apply(ctx context.Context, opts *awf.Options) (context.Context, error) {
	chosen, err := p.choice()
	switch {
	case err != nil:
		return ctx, err
	case chosen != nil:
		opts.Resume = *chosen
	case opts.Transport.Via == "" || opts.Transport.ViaOn != "":
		// Resuming would run a local --via command again, and each run may be a new job.
		opts.Resume = p.usual
		// The client does not count the time that it sleeps, so the worker has to wait longer.
		ctx = resume.WithWorkerWait(ctx, resume.DefaultWorkerWait)
	}
	return ctx, nil
}
