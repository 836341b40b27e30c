//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/remote"
)

// workerProcess connects to a worker that is a process of its own.
func workerProcess(t testing.TB, home string) (env envs.ExecutionEnv, pid int) {
	link, err := startWorker(home, plan{}, nil)
	must(t, err)
	t.Cleanup(func() { link.wait() })
	env, err = remote.New(context.Background(), link, remote.Options{})
	must(t, err)
	t.Cleanup(func() { env.Close() })
	return env, link.worker.Process.Pid
}

func TestAThousandCommandsAtOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a thousand processes")
	}
	const commands = 1000
	env, _ := workerProcess(t, t.TempDir())
	var started sync.WaitGroup
	started.Add(commands)
	var running errgroup.Group
	for i := range commands {
		running.Go(func() error {
			process, err := env.Start(t.Context(), envs.Command{Argv: []string{"cat"}},
				envs.StartOptions{MergeStderr: true})
			started.Done()
			if err != nil {
				return err
			}
			started.Wait()
			own := strconv.Itoa(i)
			_, _ = io.WriteString(process.Stdin(), own) // its output shows any failure
			process.Stdin().Close()
			got, _ := io.ReadAll(process.Stdout())
			if exit, err := process.Wait(); string(got) != own || !exit.OK() {
				return fmt.Errorf("command %d printed %q, and ended with %+v, %v", i, got, exit, err)
			}
			return nil
		})
	}
	must(t, running.Wait())
}

// BenchmarkSoak repeats the calls of TestFaults, without faults, on one connection, and
// logs the memory of both sides each minute. Run it with -benchtime 10m.
func BenchmarkSoak(b *testing.B) {
	r := newRound(0, b.TempDir())
	must(b, r.prepare())
	root, pid := workerProcess(b, r.dir+"/far")
	var samples []string
	for next := time.Now(); b.Loop(); {
		env := root.Scope("")
		var calls errgroup.Group
		for _, call := range allCalls {
			calls.Go(func() error { return call(r, context.Background(), env) })
		}
		must(b, calls.Wait())
		env.Close()
		if time.Now().After(next) {
			next = time.Now().Add(time.Minute)
			samples = append(samples,
				fmt.Sprintf("%s+%s (%d goroutines)", resident(os.Getpid()), resident(pid), runtime.NumGoroutine()))
		}
	}
	b.Log("resident KiB of client+worker, each minute:", strings.Join(samples, ", "))
}

func resident(pid int) (kibibytes string) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := bytes.Cut(status, []byte("VmRSS:"))
	_, _ = fmt.Sscan(string(rest), &kibibytes)
	return kibibytes
}
