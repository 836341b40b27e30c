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

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/transport"
)

// Command, as a program's only argument, asks it to call [Main].
const Command = "helper:hold"

// Opener connects to a target.
type Opener func(ctx context.Context, target string, opts transport.Options) (envs.ExecutionEnv, error)

// Main is the main function of a holder. It returns when its last connection has ended.
func Main(open Opener) (exitCode int) {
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
	for decoder := json.NewDecoder(control); ; {
		var req holdRequest
		if decoder.Decode(&req) != nil {
			break
		}
		logins.Go(func() {
			launcher := reporter{control: control, slot: req.Slot}
			s, err := req.connect(wanted, open, &pool, launcher)
			if err != nil {
				launcher.send(holdReply{Failure: err.Error(), Hint: hint.Of(err), Refused: redial.IsRefused(err)})
				return
			}
			sockets.Go(func() { s.serve(ctx) })
			launcher.send(holdReply{})
		})
	}
	giveUp()
	logins.Wait()
	pool.Close()
	detach()
	control.Close()
	sockets.Wait()
	return 0
}

func (req holdRequest) connect(
	ctx context.Context, open Opener, pool *transport.Pool, launcher io.Writer,
) (*socket, error) {
	opts := req.Flags.Options()
	opts.Pool = pool
	opts.Notices = launcher
	if req.Verbose {
		opts.Log = slog.New(slog.NewTextHandler(launcher, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	env, err := open(ctx, req.Spelling, opts)
	if err != nil {
		return nil, err
	}
	s, err := listen(req, env)
	if err != nil {
		env.Close()
		return nil, cannotHold(req.Target, err)
	}
	return s, nil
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

func (r reporter) Write(notice []byte) (int, error) {
	if len(notice) > 0 {
		r.send(holdReply{Notice: string(notice)})
	}
	return len(notice), nil
}
