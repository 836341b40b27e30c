package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/awf/awf/internal/dialtrace"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/posix"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/tty"
	"github.com/awf/awf/transport/internal/prompt"
)

// Stream is a byte stream to a running worker, with the methods of [Conn].
type Stream interface {
	io.ReadWriteCloser
	Unattended() bool
	Diagnostics() string
}

// DialResumable is like [Dial], but the stream outlives its link. When that is lost, the
// stream logs in again and goes on where it was. Read and Write wait meanwhile, and fail
// if the link has stayed lost for longer than limit, or if the worker is gone. On a Windows
// host the stream is that of Dial, and ends with its link.
func DialResumable(
	ctx context.Context, target Target, workers Workers, opts Options, limit time.Duration,
) (Stream, error) {
	opts = opts.withDefaults(target)
	opts.workerArgs = []string{resume.ServeCommand}
	first, unattended, err := dialLink(ctx, target, workers, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", target.Name(), err)
	}
	if first.stream.OnWindows() {
		opts.Log.Debug("a link to Windows cannot be resumed")
		return first, nil
	}
	address, err := resume.ReadHello(ctx, first)
	if err != nil {
		first.Close()
		err = fmt.Errorf("%s: the worker did not start (%v): %s", target.Name(), err, text.Escape(first.Diagnostics()))
		return nil, hint.With(err, "use a worker from the same build of awf")
	}

	again := &redialer{target: target, workers: workers, opts: opts.forRedial(first.route), prompted: !unattended}
	settings := resume.Options{
		Limit:      limit,
		WorkerWait: resume.WorkerWait(ctx, limit),
		Dial:       again.dial,
		Prompted:   !unattended,
	}
	if unattended && address.Socket != "" {
		settings.Guard = startGuard(first.route, workers, opts, address, settings.WorkerWait)
	}
	if warning := resumeWarning(first.route, address, settings); warning != "" {
		fmt.Fprintf(opts.Notices, "awf: %s: %s\n", target.Name(), warning)
	}

	s := &resumableStream{Client: resume.NewClient(firstLink{Conn: first}, address, settings), first: first}
	announcing, stop := context.WithCancel(context.Background())
	s.stopAnnouncing = stop
	s.announcer.Go(func() { s.LinkMonitor().Announce(announcing, opts.Notices, target.Name()) })
	return s, nil
}

// resumeWarning says what a connection will not survive, or returns "".
func resumeWarning(r route, address resume.Address, settings resume.Options) string {
	switch {
	case address.Socket == "":
		return "a lost link cannot be resumed, since no temporary directory on the host can hold a socket"
	case !posix.Available: // No login has a guard there, and the user can do nothing about that.
		return ""
	case usesSudoPassword(r):
		return "sudo needs a password, so a link that is closed, rather than silent, is waited for only 5 seconds"
	case settings.Guard == nil && settings.Prompted:
		return "this login needs you, so a link that is closed, rather than silent, is waited for only 5 seconds"
	case settings.Guard == nil:
		return "without the system's ssh, a link that is closed, rather than silent, is waited for only 5 seconds"
	}
	return ""
}

// Attach logs in and returns a new link to the worker that waits on a socket of the
// target. It is for handing to the process that has that worker's resumable stream.
func Attach(ctx context.Context, target Target, workers Workers, opts Options, socket string) (*Conn, error) {
	opts.sudoPassword = opts.Pool.sudoPassword()
	opts.Pool = nil
	opts.unshared = true
	opts.workerArgs = []string{resume.AttachCommand, socket}
	return Dial(ctx, target, workers, opts)
}

// dialLink logs in and runs the worker. It reports whether another process could repeat
// the login without the user.
func dialLink(
	ctx context.Context, target Target, workers Workers, opts Options,
) (conn *Conn, unattended bool, err error) {
	r, err := openRoute(ctx, target, workers, opts)
	if err != nil {
		return nil, false, err
	}
	start := func() (*Conn, error) { return startWorker(ctx, r, workers, opts) }
	switch user := userRoute(r).(type) {
	case *openSSHRoute:
		conn, unattended, err = startByOpenSSH(ctx, user, start)
	case *viaRoute:
		unattended = true
		conn, err = start()
	default:
		unattended = r.unattended()
		conn, err = start()
	}
	if err != nil {
		r.close()
		return nil, false, err
	}
	return conn, unattended, nil
}

// startByOpenSSH calls start, which runs ssh. Since awf cannot see ssh's questions, it
// first forbids them, and lends ssh the terminal only after a refusal.
func startByOpenSSH(ctx context.Context, r *openSSHRoute, start func() (*Conn, error)) (*Conn, bool, error) {
	if !r.mayAsk() {
		conn, err := start()
		return conn, true, err
	}
	if r.obeysBatch(ctx) {
		r.batch = true
		conn, err := start()
		if !redial.IsRefused(err) || ctx.Err() != nil {
			return conn, true, err
		}
		r.batch = false
	}
	giveBack := tty.Borrow()
	defer giveBack()
	conn, err := start()
	return conn, false, err
}

// userRoute returns r without its sudo.
func userRoute(r route) route {
	if sudo, ok := r.(*sudoRoute); ok {
		return sudo.route
	}
	return r
}

// forRedial returns the options for replacing a link that went over r.
func (o Options) forRedial(r route) Options {
	switch userRoute(r).(type) {
	case *nativeRoute:
		o.SSH = ClientNative // A name that does not resolve in an outage is no reason to change clients.
	case *openSSHRoute:
		o.SSH = ClientOpenSSH
	}
	o.Pool = nil // Its logins to jump hosts are on the lost link too.
	o.unshared = true
	o.Notices = io.Discard
	return o
}

// redialer makes the further links of one stream, one at a time.
type redialer struct {
	target   Target
	workers  Workers
	opts     Options
	prompted bool // whether the first login needed the user
	// stuck says that this outage's login needs an answer that nobody is there to give.
	stuck bool
}

func (d *redialer) dial(ctx context.Context, attempt resume.Attempt) (resume.Link, error) {
	if d.stuck && attempt.Number > 1 {
		return nil, resume.ErrNeedsLogin
	}
	opts := d.opts
	opts.redial = &attempt
	opts.workerArgs = []string{resume.AttachCommand, attempt.Address.Socket}
	// ssh repeats a connection's first packet ever more slowly, so most tries are cut
	// short. Every fourth has the whole time, for a host that needs it.
	if opts.SSH == ClientOpenSSH && attempt.Number%4 != 0 {
		opts.SSHOptions = slices.Concat([]string{"ConnectTimeout=3"}, opts.SSHOptions)
	}

	conn, _, err := dialLink(dialtrace.Observe(ctx, nil), d.target, d.workers, opts)
	canAsk := opts.Prompt != nil || prompt.Available()
	_, sudoFailed := errors.AsType[sudoError](err)
	d.stuck = !canAsk && (sudoFailed || d.prompted && redial.IsRefused(err))
	if d.stuck {
		return nil, resume.ErrNeedsLogin
	}
	if err != nil {
		opts.Log.Debug("reconnecting failed", "error", err)
		return nil, err
	}
	return laterLink{Conn: conn}, nil
}

// firstLink is the connection that started the worker. It is closed only at the end of
// the stream, since some --via commands pass the TERM of a Close on to the worker.
type firstLink struct{ *Conn }

func (l firstLink) Abandon() {
	l.stream.Abandon()
	l.route.close()
}

// laterLink is a connection to the worker's attach command.
type laterLink struct{ *Conn }

func (l laterLink) Abandon() {
	l.stream.Abandon()
	l.Close()
}

// resumableStream is the [Stream] of [DialResumable].
type resumableStream struct {
	*resume.Client
	first          *Conn
	stopAnnouncing context.CancelFunc
	announcer      sync.WaitGroup
}

func (s *resumableStream) Unattended() bool    { return s.first.Unattended() }
func (s *resumableStream) Diagnostics() string { return s.first.Diagnostics() }

func (s *resumableStream) Close() error {
	s.stopAnnouncing()
	s.Client.Close()
	err := s.first.Close()
	s.announcer.Wait()
	return err
}
