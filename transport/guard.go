package transport

import (
	"time"

	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/transport/internal/bootstrap"
	"github.com/awf/awf/transport/internal/farewell"
)

// startGuard starts the process that ends the worker at address if this one dies. It
// returns nil if there can be none.
func startGuard(r route, workers Workers, opts Options, address resume.Address, wait time.Duration) resume.Guard {
	opts.workerArgs = []string{resume.GoodbyeCommand, address.Socket}
	script, err := bootstrap.Argv(workers, opts.bootstrap(r))
	if err != nil {
		return nil
	}
	argv := r.detachedArgv(script)
	if argv == nil {
		return nil
	}
	guard, err := farewell.Start(argv, wait)
	if err != nil {
		opts.Log.Debug("no guard could start", "error", err)
		return nil
	}
	return guard
}
