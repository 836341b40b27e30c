package mcpserver

import (
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// hardLimit is when a call is answered whatever it is doing. It comes after the limit for an
	// outage, which has the better explanation, and leaves tidyLimit for the notifications.
	hardLimit = callLimit + overtime + time.Second
	// progressEvery is how often a call that waits tells a client that has asked.
	progressEvery = 2 * time.Second
)

// runInTime returns the outcome of run, or an error at the hard limit, even if run is stuck. Meanwhile
// it calls waiting now and then. The context must come from [beginCall].
func runInTime(
	ctx context.Context, run func() (mcp.Content, error), waiting func(elapsed time.Duration),
) (mcp.Content, error) {
	type outcome struct {
		content mcp.Content
		err     error
	}
	finished := make(chan outcome, 1)
	go func() {
		content, err := run()
		finished <- outcome{content, err}
	}()

	began := time.Now()
	tooLate := time.After(hardLimit)
	ticks := time.Tick(progressEvery)
	for {
		select {
		case o := <-finished:
			return o.content, o.err
		case <-ticks:
			waiting(time.Since(began))
		case <-tooLate:
			tooSlow := &outageError{slow: true, sent: true}
			cutShort(ctx, tooSlow)
			return nil, tooSlow
		}
	}
}

// reportProgress tells the client that a call is still at work, if it has asked for that. Progress is
// counted in seconds, which is all that every tool knows.
func reportProgress(ctx context.Context, req *mcp.CallToolRequest, elapsed time.Duration) {
	token := req.Params.GetProgressToken()
	if token == nil || ctx.Err() != nil {
		return
	}
	elapsed = elapsed.Round(time.Second)
	// If this cannot be sent, neither can the result, and that ends the server.
	_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
		ProgressToken: token,
		Progress:      elapsed.Seconds(),
		Message:       fmt.Sprintf("%s has been at work for %v", req.Params.Name, elapsed),
	})
}
