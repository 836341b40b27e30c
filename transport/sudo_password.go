package transport

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/redial"
)

// maxSudoPassword is how many bytes every version of sudo reads as one answer. It would take
// the rest for another answer, or leave it to the command.
const maxSudoPassword = 255

// sudoPassword is the one password that the connections of a [Pool] give to sudo. It is asked
// for once, and until it has worked somewhere, only one connection at a time may try it.
type sudoPassword struct {
	// trial is held by the connection that may ask for the password, and try an unproven one.
	trial *semaphore.Weighted

	mu     sync.Mutex
	answer string
	proven bool
	// failure, unless nil, is why no connection gets the password.
	failure error
	// accepted says, for each account that has judged the password, whether it was right there.
	accepted map[string]bool
}

func newSudoPassword() *sudoPassword {
	return &sudoPassword{trial: semaphore.NewWeighted(1), accepted: map[string]bool{}}
}

func (p *sudoPassword) isProven() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.proven
}

func (p *sudoPassword) workedOn(account string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.accepted[account]
}

// acquire waits until the password may be tried on account, and fails if it never may. The
// caller reports the outcome, if there is one, before it calls release.
func (p *sudoPassword) acquire(ctx context.Context, account string) (release func(), err error) {
	if p.trial.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	release = sync.OnceFunc(func() { p.trial.Release(1) })

	p.mu.Lock()
	defer p.mu.Unlock()
	err = p.failure
	if accepted, judged := p.accepted[account]; judged && !accepted {
		err = p.refusal()
	}
	if err != nil || p.proven {
		release()
	}
	return release, err
}

// get returns the password, and calls ask if there is none yet. It must be called between
// acquire and release. A question that gets no usable answer is not asked again.
func (p *sudoPassword) get(ctx context.Context, ask func() (string, error)) (string, error) {
	p.mu.Lock()
	answer := p.answer
	p.mu.Unlock()
	if answer != "" {
		return answer, nil
	}

	answer, err := ask()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err == nil {
		err = checkSudoPassword(answer)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.failure = redial.Refused(fmt.Errorf("%w: %w", errSudoWantsPassword, err))
		return "", p.failure
	}
	p.answer = answer
	return answer, nil
}

func checkSudoPassword(answer string) error {
	switch {
	case answer == "":
		return errors.New("the answer was empty")
	case len(answer) > maxSudoPassword:
		return fmt.Errorf("the answer is longer than %d bytes", maxSudoPassword)
	case strings.ContainsAny(answer, "\r\n\x00"):
		return errors.New("the answer holds a line end or a NUL")
	}
	return nil
}

// accept records that the password was right for account.
func (p *sudoPassword) accept(account string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accepted[account] = true
	p.proven = true
}

// refuse records that the password was wrong for account, which is on host, and returns the
// error to report there. Unless the password has worked elsewhere, nobody gets it again.
func (p *sudoPassword) refuse(account, host string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accepted[account] = false
	p.withdraw(host + " refused it")
	return p.refusal()
}

// abandon records that host was sent the password, and was lost or given up before it had
// judged it. The host may have counted a failure all the same.
func (p *sudoPassword) abandon(host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.withdraw(host + " got it and did not say whether it was right")
}

// withdraw keeps the password from every host, unless it has worked on one. The caller holds mu.
func (p *sudoPassword) withdraw(reason string) {
	if p.proven {
		return
	}
	p.answer = ""
	p.failure = redial.Refused(fmt.Errorf("sudo's password was not tried here, since %s", reason))
}

// refusal returns the error of an account that has refused the password. The caller holds mu.
func (p *sudoPassword) refusal() error {
	err := redial.Refused(sudoError{error: errors.New("sudo refused the password")})
	if p.proven {
		return hint.With(err, "it has worked before or on another host; run awf again for this host alone")
	}
	return hint.With(err, "run awf again to give another; it tries only once, so that no account is locked")
}
