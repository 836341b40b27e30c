package local

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/output"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/proc"
)

const loginTimeLimit = 10 * time.Second

// loginCache holds the login shell's variables once they are captured.
type loginCache struct {
	turn      chan struct{} // a mutex that a waiter can give up on
	variables []string
}

func (e *env) loginVariables(ctx context.Context) ([]string, error) {
	select {
	case e.login.turn <- struct{}{}:
		defer func() { <-e.login.turn }()
	case <-ctx.Done():
		return nil, fault.Done(ctx)
	}
	if e.login.variables != nil {
		return e.login.variables, nil
	}
	variables, err := e.captureLogin(ctx)
	if done := fault.Done(ctx); done != nil {
		return nil, done
	} else if err != nil {
		shell := e.Info().Shell
		err = fmt.Errorf("cannot get the variables of the login shell %s: %s", shell, err.Error())
		return nil, &envs.Error{Kind: envs.ErrShellUnavailable, Err: hint.With(err,
			"its start-up files must not wait for input, exit, or exec another program when it runs with -c")}
	}
	e.login.variables = variables
	return variables, nil
}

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
	child, err := e.spawn(ctx, spec, plumbing{stdout: deliverTo(router.Deliver, envs.Stdout), stderr: deliverTo(router.Deliver, envs.Stderr)})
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
		return name == "_" || name == "SHLVL" || name == "OLDPWD" // these describe that one shell
	}), nil
}
