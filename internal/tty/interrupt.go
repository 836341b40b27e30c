package tty

import "sync/atomic"

var forwardInterrupt atomic.Pointer[func()]

// ForwardInterrupts has Ctrl-C at a prompt call forward instead of signalling this process.
// It is for a process that asks on behalf of another.
func ForwardInterrupts(forward func()) { forwardInterrupt.Store(&forward) }
