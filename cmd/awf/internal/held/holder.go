package held

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"

	"github.com/awf/awf"
	"github.com/awf/awf/internal/dialtrace"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/tty"
	"github.com/awf/awf/transport"
)

// Command, as a program's only argument, asks it to call [Main].
const Command = "helper:hold"

// Main is the main function of a holder. It returns when its last connection has ended.
func Main() (exitCode int) {
	ctx, stop := becomeHolder()
	defer stop()
	control, err := net.FileConn(os.Stdin)
	if err != nil {
		fmt.Fprintf(os.Stderr, "awf: %s is started by awf connect\n", Command)
		return 2
	}
	var pool transport.Pool
	var logins, sockets sync.WaitGroup
	wanted, giveUp := context.WithCancel(ctx)
	defer context.AfterFunc(ctx, func() { control.Close() })()
	lent := make(chan struct{}, 1)
	leaveTerminal := tty.Occupy(func() func() { return reporter{control: control}.borrowTerminal(wanted, lent) })
	tty.ForwardInterrupts(func() { reporter{control: control}.send(holdReply{Interrupted: true}) })
	for decoder := json.NewDecoder(control); ; {
		var req holdRequest
		if decoder.Decode(&req) != nil {
			break
		}
		if req.TerminalLent {
			lent <- struct{}{}
			continue
		}
		logins.Go(func() {
			launcher := reporter{control: control, slot: req.Slot}
			watched := dialtrace.Observe(wanted, launcher.reportStep)
			serve, err := req.connect(watched, &pool, launcher)
			if err != nil {
				launcher.send(holdReply{Failure: err.Error(), Hint: hint.Of(err), Refused: redial.IsRefused(err)})
				return
			}
			sockets.Go(func() { serve(ctx) })
			launcher.send(holdReply{})
		})
	}
	giveUp()
	logins.Wait()
	leaveTerminal()
	pool.Close()
	detach()
	control.Close()
	sockets.Wait()
	return 0
}

// connect logs in, and returns the function that serves the connection until it ends.
func (req holdRequest) connect(
	ctx context.Context, pool *transport.Pool, launcher io.Writer,
) (serve func(context.Context), err error) {
	opts := req.Flags.Options()
	opts.Pool = pool
	opts.Notices = launcher
	if req.Verbose {
		opts.Log = slog.New(slog.NewTextHandler(launcher, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	if req.WorkerSocket != "" {
		return req.lend(ctx, opts)
	}

	options := awf.Options{Transport: opts}
	switch {
	case req.Resume != nil:
		options.Resume = *req.Resume
	case opts.Via == "" || opts.ViaOn != "": // Each run of a local --via command may be a new job.
		options.Resume = resume.Forever
		ctx = resume.WithWorkerWait(ctx, resume.DefaultWorkerWait)
	}
	env, err := awf.Open(ctx, req.Spelling, options)
	if err != nil {
		return nil, err
	}
	s, err := listen(ctx, req, env)
	if err != nil {
		env.Close()
		return nil, cannotHold(req.Target, err)
	}
	return s.serve, nil
}

// reporter tells the launcher about one request, for as long as it listens.
type reporter struct {
	control net.Conn
	slot    slot
}

func (r reporter) send(reply holdReply) {
	reply.Slot = r.slot
	_ = json.NewEncoder(r.control).Encode(reply)
}

// borrowTerminal has the launcher stop using the terminal, where its progress line would
// spoil a question, and waits until lent says that it has.
func (r reporter) borrowTerminal(ctx context.Context, lent <-chan struct{}) (giveBack func()) {
	r.send(holdReply{BorrowsTerminal: true})
	select {
	case <-lent:
	case <-ctx.Done():
	}
	return func() { r.send(holdReply{ReturnsTerminal: true}) }
}

func (r reporter) reportStep(step dialtrace.Step) {
	if step == dialtrace.Sudo {
		r.send(holdReply{AsksForSudo: true})
	}
}

func (r reporter) Write(notice []byte) (int, error) {
	if len(notice) > 0 {
		r.send(holdReply{Notice: string(notice)})
	}
	return len(notice), nil
}
