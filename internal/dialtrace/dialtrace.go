// Package dialtrace lets a caller follow the steps of connecting to a target.
package dialtrace

import "context"

// Name is a step of connecting. A step lasts until the next one is entered.
type Name string

// The steps, in order. A transport may skip some, and a retry repeats some.
const (
	Config  Name = "config"
	Connect Name = "connect"
	HostKey Name = "host key"
	Auth    Name = "auth"
	Install Name = "install"
)

type key struct{}

// Observe returns a context under which each [Enter] calls observer. A nil
// observer hides the steps from an outer one.
func Observe(ctx context.Context, observer func(Name)) context.Context {
	return context.WithValue(ctx, key{}, observer)
}

// Enter announces a step.
func Enter(ctx context.Context, name Name) {
	if observer, _ := ctx.Value(key{}).(func(Name)); observer != nil {
		observer(name)
	}
}
