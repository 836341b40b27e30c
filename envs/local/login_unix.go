//go:build unix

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
	"github.com/awf/awf/internal/proc"
)

const (
	loginTimeLimit = 10 * time.Second
	// loginOutputLimit bounds what is kept of the login shell's output, whose end counts.
	loginOutputLimit = 1 << 20
	// noTmux leaves tmux no place for a socket, so that a start-up file cannot leave a server behind.
	noTmux = "TMUX_TMPDIR=/dev/null"
)

// loginState returns the state of the login shell, which it captures on first use. It fails only if ctx is done.
func (e *env) loginState(ctx context.Context) (*loginState, error) {
	if err := e.login.lock.Acquire(ctx, 1); err != nil {
		return nil, fault.Done(ctx)
	}
	defer e.login.lock.Release(1)
	if e.login.state != nil {
		return e.login.state, nil
	}

	state, warning := e.bestLogin(ctx)
	if done := fault.Done(ctx); done != nil {
		return nil, done
	}
	if warning != "" {
		e.login.warning.Store(&warning)
	}
	e.login.state = state
	return state, nil
}

// bestLogin returns the state of the interactive login shell. Failing that it returns a
// warning, with the state of the plain login shell or else this process's variables.
func (e *env) bestLogin(ctx context.Context) (state *loginState, warning string) {
	const advice = "Its start-up files should not exit, wait or exec another program unless [ -t 0 ] holds."
	info := e.Info()
	state, err := e.captureLogin(ctx, true)
	if err == nil {
		return state, ""
	}
	if state, plainErr := e.captureLogin(ctx, false); plainErr == nil {
		return state, fmt.Sprintf("the interactive login shell %s gave no variables (%v), "+
			"so commands get those of a non-interactive login. %s", info.Shell, err, advice)
	}
	return &loginState{variables: info.Env}, fmt.Sprintf("the login shell %s gave no variables (%v), "+
		"so commands get those that awf started with. %s", info.Shell, err, advice)
}

// captureLogin has the login shell list its state, after markers that set it apart
// from whatever its start-up files print. A shell that fails leaves nothing in its session.
func (e *env) captureLogin(ctx context.Context, interactive bool) (*loginState, error) {
	if done := fault.Done(ctx); done != nil {
		return nil, done
	}
	functionsMarker, variablesMarker := rand.Text(), rand.Text()
	script := "echo " + variablesMarker + "; exec env -0"
	if filepath.Base(e.Info().Shell) == "bash" {
		script = "echo " + functionsMarker + "; " + listFunctions + "; " + script
	}
	router, err := output.New(envs.ExecOptions{Tail: envs.Tail{Bytes: loginOutputLimit}})
	if err != nil {
		return nil, err
	}
	child, err := e.spawn(ctx, loginSpec(e.Info(), interactive, script), stdio{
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

	before, variables, found := strings.Cut(string(router.Result(exit).Stdout), variablesMarker+"\n")
	if !found || !exit.OK() {
		proc.Kill(child.leader.ID())
		return nil, fmt.Errorf("it exited with code %d", exit.Code)
	}
	_, functions, _ := strings.Cut(before, functionsMarker+"\n")
	return &loginState{variables: parseVariables(variables), functions: parseFunctions(functions)}, nil
}

// loginSpec returns how to run script in the user's login shell.
func loginSpec(info envs.Info, interactive bool, script string) proc.Spec {
	name := filepath.Base(info.Shell)
	// A leading dash asks every shell for a login; tcsh takes -l only alone.
	spec := proc.Spec{Path: info.Shell, Argv: []string{"-" + name}, Env: info.Env, Dir: "/"}
	if interactive {
		spec.Argv = append(spec.Argv, "-i")
	} else if name == "bash" {
		spec.Argv = append(spec.Argv, "-l") // Some builds heed the dash only when interactive.
	}
	spec.Argv = append(spec.Argv, "-c", script)
	if info.Getenv("TMUX_TMPDIR") == "" {
		spec.Env = append(slices.Clip(spec.Env), noTmux)
	}
	if checkDir(info.Home) == nil {
		spec.Dir = info.Home
	}
	return spec
}

// parseVariables reads the output of env -0, and drops what describes only that one shell.
func parseVariables(listing string) []string {
	entries := strings.Split(listing, "\x00")
	return slices.DeleteFunc(entries[:len(entries)-1], func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "_" || name == "SHLVL" || name == "OLDPWD" || entry == noTmux
	})
}
