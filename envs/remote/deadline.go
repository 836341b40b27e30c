package remote

import (
	"context"
	"sync"
	"time"

	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/socket"
)

// deadline is a time limit that can be changed while calls are waiting, as a net.Conn's can.
type deadline struct {
	parent context.Context

	mu     sync.Mutex
	ctx    context.Context
	expire func(error)
	timer  *time.Timer
}

// context returns a context that ends when the deadline passes, wherever it is
// moved to until then.
func (d *deadline) context() context.Context {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx == nil {
		d.ctx, d.expire = fault.WithStop(d.parent)
	}
	return d.ctx
}

// set moves the deadline. The zero time means no deadline.
func (d *deadline) set(t time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fired := d.timer != nil && !d.timer.Stop()
	d.timer = nil
	if fired || d.ctx == nil || d.ctx.Err() != nil {
		d.ctx, d.expire = fault.WithStop(d.parent)
	}
	expire := d.expire
	switch wait := time.Until(t); {
	case t.IsZero():
	case wait <= 0:
		expire(socket.ErrExpired)
	default:
		d.timer = time.AfterFunc(wait, func() { expire(socket.ErrExpired) })
	}
}
