package local

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/output"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/proc"
)

const loginTimeLimit = 10 * time.Second

// loginCache holds the login shell's variables once they are captured.
type loginCache struct {
	lock      *semaphore.Weighted
	variables []string
}

// loginVariables returns the login shell's variables. It runs the shell until that has succeeded once.
func (e *env) loginVariables(ctx context.Context) ([]string, error) {
	if err := e.login.lock.Acquire(ctx, 1); err != nil {
		return nil, fault.Done(ctx)
	}
	defer e.login.lock.Release(1)
	if e.login.variables != nil {
		return e.login.variables, nil
	}

	variables, err := e.captureLogin(ctx)
	if done := fault.Done(ctx); done != nil {
		return nil, done
	}
	if err != nil {
		shell := e.Info().Shell
		err = fmt.Errorf("cannot get the variables of the login shell %s: %s", shell, err.Error())
		return nil, &envs.Error{Kind: envs.ErrShellUnavailable, Err: hint.With(err,
			"its start-up files must not wait for input, exit, or exec another program when it runs with -c")}
	}
	e.login.variables = variables
	return variables, nil
}

// captureLogin has the login shell list its variables, after a marker that sets them
// apart from whatever its start-up files print.
func (e *env) captureLogin(ctx context.Context) ([]string, error) {
	info := e.Info()
	marker := rand.Text()
	spec := proc.Spec{
		Path: info.Shell,
		// A leading dash asks every shell for a login; tcsh takes -l only alone.
		Argv: []string{"-" + filepath.Base(info.Shell), "-i", "-c", "echo " + marker + "; exec env -0"},
		Env:  info.Env,
		Dir:  "/",
	}
	if checkDir(info.Home) == nil {
		spec.Dir = info.Home
	}
	router, err := output.New(envs.ExecOptions{Tail: envs.Tail{Bytes: 1 << 20}})
	if err != nil {
		return nil, err
	}
	child, err := e.spawn(ctx, spec, stdio{
		stdout: deliverTo(router.Deliver, envs.Stdout),
		stderr: deliverTo(router.Deliver, envs.Stderr),
	})
	if err != nil {
		return nil, err
	}
	limited, cancel := withTimeout(ctx, loginTimeLimit)
	defer cancel()
	exit, err := child.finish(limited)
	if err != nil {
		return nil, err
	}

	_, listing, found := strings.Cut(string(router.Result(exit).Stdout), marker+"\n")
	if !found || !exit.OK() {
		return nil, fmt.Errorf("it exited with code %d without listing them", exit.Code)
	}
	entries := strings.Split(listing, "\x00")
	return slices.DeleteFunc(entries[:len(entries)-1], func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "_" || name == "SHLVL" || name == "OLDPWD" // These describe only that one shell.
	}), nil
}
