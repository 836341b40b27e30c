package envtest

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/hostpath"
)

var scopeCases = []testCase{
	infoDescribesTheMachine,
	pathsResolveAgainstTheScope,
	tildeIsHome,
	absAndJoinAreLexical,
	closingAScopeStopsOnlyItsOwn,
	closingTheEnvironmentStopsAll,
	doneContextIsNeverSent,
	callsRunConcurrently,
}

func infoDescribesTheMachine(f *fixture) {
	info := f.env.Info()
	if f.onWindows() {
		equal(f, info.Home, envs.Abs(f.env, info.Getenv("USERPROFILE")))
	} else {
		equal(f, info.OS, strings.ToLower(f.sh("uname -s")))
		equal(f, info.Hostname, f.sh("uname -n"))
		equal(f, info.Home, f.sh(`echo "$HOME"`))
		equal(f, info.Getenv("HOME"), info.Home)
	}
	equal(f, info.Dir, f.dir)
	if info.ID != "local" && !strings.HasPrefix(info.ID, "ssh:") || info.Arch == "" || info.User == "" ||
		!hostpath.Of(info.OS).IsAbs(info.Shell) {
		f.Fatalf("incomplete: %+v", info)
	}
	f.ok(f.env.Err())
}

func pathsResolveAgainstTheScope(f *fixture) {
	f.write("a/b/file", "deep")
	inner := f.env.Scope("a").Scope("b")
	equal(f, inner.Info().Dir, f.dir+"/a/b")
	equal(f, inner.Scope("").Info().Dir, f.dir+"/a/b")
	f.ok(errOf(inner.Stat(f.ctx, "file", envs.StatOptions{})))
	result, err := inner.Exec(f.ctx, f.printFile("file"), envs.ExecOptions{})
	f.ok(err)
	equal(f, string(result.Stdout), "deep")

	if !f.onWindows() {
		// The kernel, not a lexical rule, decides what ".." after a link means.
		f.sh("ln -s a/b link; echo sibling >a/other")
		equal(f, f.read("link/../other"), "sibling\n")
	}
	f.fails(errOf(f.env.Stat(f.ctx, "", envs.StatOptions{})), envs.ErrInvalid)
	f.fails(errOf(f.env.Stat(f.ctx, "nul\x00", envs.StatOptions{})), envs.ErrInvalid)
}

func tildeIsHome(f *fixture) {
	home := f.env.Info().Home
	equal(f, f.env.Scope("~").Info().Dir, home)
	equal(f, f.stat("~").Name, path.Base(home))
	_, err := f.env.Stat(f.ctx, "~/envtest has no such file", envs.StatOptions{})
	f.fails(err, envs.ErrNotFound)
	f.contains(err.Error(), path.Join(home, "envtest has no such file"))
	f.write("~plain", "")
	equal(f, f.names("."), []string{"~plain"})
}

func absAndJoinAreLexical(f *fixture) {
	equal(f, envs.Abs(f.env, "x/../y/"), f.dir+"/y")
	equal(f, envs.Abs(f.env, "/a//b"), f.dir[:strings.Index(f.dir, "/")]+"/a/b")
	equal(f, envs.Abs(f.env, "~/c"), path.Join(f.env.Info().Home, "c"))
	equal(f, envs.Join(f.env, "a", "../b", "c"), "b/c")
}

func closingAScopeStopsOnlyItsOwn(f *fixture) {
	doomed, sibling := f.env.Scope(""), f.env.Scope("")
	nested := doomed.Scope("")
	victim, victimRuns := f.startIdle(nested)
	_, survivorRuns := f.startIdle(sibling)

	f.ok(doomed.Close())
	f.ok(doomed.Close())
	equal(f, victimRuns(), false)
	equal(f, survivorRuns(), true)
	f.fails(errOf(victim.Wait()), envs.ErrAborted)
	f.fails(errOf(io.ReadAll(victim.Stdout())), envs.ErrAborted)
	for _, ended := range []envs.ExecutionEnv{doomed, nested, doomed.Scope("")} {
		<-ended.Done()
		f.fails(ended.Err(), envs.ErrAborted)
		f.fails(errOf(ended.Stat(f.ctx, ".", envs.StatOptions{})), envs.ErrAborted)
	}
	f.ok(sibling.Err())
}

func closingTheEnvironmentStopsAll(f *fixture) {
	other := f.open(f.T)
	defer other.Close()
	process, runs := f.startIdle(other.Scope(f.dir))
	f.ok(other.Close())
	<-other.Done()
	f.fails(other.Err(), envs.ErrAborted)
	f.fails(errOf(process.Wait()), envs.ErrAborted)
	equal(f, runs(), false)
}

func doneContextIsNeverSent(f *fixture) {
	cancelled, cancel := context.WithCancel(f.ctx)
	cancel()
	expired, cancel := context.WithDeadline(f.ctx, time.Unix(0, 0))
	defer cancel()
	f.fails(f.env.Mkdir(cancelled, "made", envs.MkdirOptions{}), envs.ErrAborted, context.Canceled)
	f.fails(envs.WriteFile(expired, f.env, "written", nil), envs.ErrTimeout, context.DeadlineExceeded)
	f.fails(errOf(f.env.Exec(cancelled, argv("touch", "touched"), envs.ExecOptions{})), envs.ErrAborted)
	f.fails(errOf(f.env.Start(cancelled, argv("touch", "started"), envs.StartOptions{})), envs.ErrAborted)
	equal(f, f.sh("ls"), "")
}

func callsRunConcurrently(f *fixture) {
	var group sync.WaitGroup
	for i := range 32 {
		group.Go(func() {
			name, content := fmt.Sprint("dir/", i), noise(i*10_000)
			if f.onWindows() {
				content = hex.EncodeToString([]byte(content[:len(content)/2])) // cmd prints only text.
			}
			if err := envs.WriteFile(f.ctx, f.env, name, []byte(content)); err != nil {
				f.Error(err)
			}
			result, err := f.env.Exec(f.ctx, f.printFile(name), envs.ExecOptions{})
			if err != nil || string(result.Stdout) != content {
				f.Errorf("%s came back as %d other bytes, %v", name, len(result.Stdout), err)
			}
		})
	}
	group.Wait()
}
