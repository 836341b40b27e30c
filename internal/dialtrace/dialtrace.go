// Package dialtrace lets a caller follow the steps of connecting to a target. The
// transport announces each step through the context, and awf doctor times them.
package dialtrace

import "context"

// Step is one part of connecting. A step lasts until the next one is entered.
type Step string

// The steps, in order. A transport may skip some, and a retry repeats some.
const (
	Config  Step = "config"
	Connect Step = "connect"
	HostKey Step = "host key"
	Auth    Step = "auth"
	Install Step = "install"
	Sudo    Step = "sudo" // interrupts Install, on a host where sudo -n fails
)

type observerKey struct{}

// Observe returns a context under which each [Enter] calls observer. A nil
// observer hides the steps from an outer one.
func Observe(ctx context.Context, observer func(Step)) context.Context {
	return context.WithValue(ctx, observerKey{}, observer)
}

// Enter tells the context's observer, if it has one, that a step has begun.
func Enter(ctx context.Context, step Step) {
	if observer, _ := ctx.Value(observerKey{}).(func(Step)); observer != nil {
		observer(step)
	}
}

type leftOutKey struct{}

// ObserveLeftOut returns a context under which each [LeaveOut] calls observer.
func ObserveLeftOut(ctx context.Context, observer func(keywords []string)) context.Context {
	return context.WithValue(ctx, leftOutKey{}, observer)
}

// LeaveOut tells the context's observer, if it has one, which of the target's
// ssh_config keywords have no effect. Each call replaces the one before.
func LeaveOut(ctx context.Context, keywords []string) {
	if observer, _ := ctx.Value(leftOutKey{}).(func([]string)); observer != nil {
		observer(keywords)
	}
}
