//go:build unix

package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/workerbin"
	"github.com/awf/awf/transport"
)

var resumeRounds = flag.Int("resume-rounds", 40, "how many rounds TestResumingThroughFaults plays")

const (
	// maxHosts is how many rounds are played at once. They spend most of their time waiting.
	maxHosts = 50
	// roundsPerClient is how many rounds one connection lives through.
	roundsPerClient = 4
)

// A linkFault strikes a host or its client. One that lasts returns what ends it.
type linkFault struct {
	name   string
	strike func(h *testhost.Host, client *os.Process) (end func())
}

var linkFaults = []linkFault{
	{"cut", func(h *testhost.Host, _ *os.Process) func() {
		h.Cut()
		return nil
	}},
	{"killed sshd", func(h *testhost.Host, _ *os.Process) func() {
		if err := h.KillSessions(); err != nil {
			panic(err)
		}
		return nil
	}},
	{"black hole", func(h *testhost.Host, _ *os.Process) func() {
		h.Silence()
		return nil
	}},
	{"outage", func(h *testhost.Host, _ *os.Process) func() {
		h.Stall()
		return h.Restore
	}},
	{"stopped client", func(_ *testhost.Host, client *os.Process) func() {
		_ = client.Signal(syscall.SIGSTOP) // A client that has died fails its round anyway.
		return func() { _ = client.Signal(syscall.SIGCONT) }
	}},
	{"stopped client that loses its link", func(h *testhost.Host, client *os.Process) func() {
		_ = client.Signal(syscall.SIGSTOP)
		h.Cut()
		return func() { _ = client.Signal(syscall.SIGCONT) }
	}},
}

// TestResumingThroughFaults makes mixed calls over a real sshd while a fault strikes at a
// random byte. Unlike in TestFaults, every call must succeed, with the right result.
func TestResumingThroughFaults(t *testing.T) {
	testhost.SkipIfShort(t, "it starts sshd")
	testhost.Need(t, "ssh")
	testhost.Need(t, "ps")
	worker := filepath.Join(t.TempDir(), "awf-worker")
	must(t, workerbin.Compile(t.Context(), ".", worker, "test", runtime.GOOS, runtime.GOARCH))

	var seeds []int
	for i := range *resumeRounds {
		seeds = append(seeds, *faultSeed+i)
	}
	batches := slices.Collect(slices.Chunk(seeds, roundsPerClient))
	idle := make(chan *faultyHost, min(len(batches), maxHosts))
	tally := &strikeTally{counts: map[string]int{}}
	for range cap(idle) {
		h := testhost.OpenSSH(t, testhost.Options{Env: []string{"TMPDIR=" + testhost.ShortDir(t)}})
		idle <- &faultyHost{Host: h, worker: worker, tally: tally}
	}

	var clients sync.WaitGroup
	for _, batch := range batches {
		h := <-idle
		if t.Failed() {
			break
		}
		clients.Go(func() {
			if err := h.playClient(batch); err != nil {
				t.Errorf("-fault-seed=%d: %v", batch[0], err)
			}
			idle <- h
		})
	}
	clients.Wait()
	t.Logf("%d rounds ended right; the faults that struck in them: %v", tally.rounds, tally.counts)
}

// strikeTally counts the rounds that ended right, and the faults that struck in them.
type strikeTally struct {
	mu     sync.Mutex
	rounds int
	counts map[string]int
}

func (s *strikeTally) add(fault string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rounds++
	s.counts[fault]++
}

// faultyHost serves one client at a time.
type faultyHost struct {
	*testhost.Host
	worker string
	tally  *strikeTally
}

// resumingClient is a process, so that it can be stopped. It plays the round of each seed
// that it is sent, and answers with a line.
type resumingClient struct {
	*exec.Cmd
	seeds   io.WriteCloser
	answers *bufio.Scanner
}

func (c resumingClient) awaitOK() error {
	if !c.answers.Scan() || c.answers.Text() != "ok" {
		return fmt.Errorf("the client said %q", c.answers.Text())
	}
	return nil
}

// playClient plays some rounds on one connection, which must then leave nothing behind.
func (h *faultyHost) playClient(seeds []int) error {
	defer h.Cut() // This frees the black holes.
	cmd := exec.Command(os.Args[0], "resuming-client", h.Alias, h.ConfigFile, h.Home)
	cmd.Env = append(os.Environ(), "AWF_WORKER="+h.worker, "XDG_CACHE_HOME="+filepath.Dir(h.worker))
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}

	client := resumingClient{Cmd: cmd, seeds: stdin, answers: bufio.NewScanner(stdout)}
	err := client.awaitOK()
	for i := 0; i < len(seeds) && err == nil; i++ {
		err = h.playRound(client, seeds[i])
	}
	stdin.Close()
	if err := errors.Join(err, cmd.Wait()); err != nil {
		return err
	}

	for deadline := time.Now().Add(hang); len(h.Workers())+len(h.Guards()) > 0; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("workers %v and guards %v were left", h.Workers(), h.Guards())
		}
	}
	return nil
}

func (h *faultyHost) playRound(client resumingClient, seed int) error {
	r := newResumingRound(seed, h.Home)
	if err := r.prepare(); err != nil {
		return err
	}
	fault := linkFaults[seed%len(linkFaults)]
	lasts := time.Duration(rand.New(rand.NewPCG(uint64(seed), 2)).Int64N(int64(4 * time.Second)))
	over := make(chan struct{})
	h.After(int64(r.at), func() {
		end := fault.strike(h.Host, client.Process)
		if end == nil {
			close(over)
			return
		}
		time.AfterFunc(lasts, func() {
			end()
			close(over)
		})
	})

	fmt.Fprintln(client.seeds, seed)
	err := client.awaitOK()
	if err == nil {
		// The byte lies within what the calls must carry, so the fault has struck.
		<-over
		err = errors.Join(r.inspect(), os.RemoveAll(r.dir))
	}
	if err != nil {
		return fmt.Errorf("round %d (%s at byte %d): %w", seed, fault.name, r.at, err)
	}
	h.tally.add(fault.name)
	return nil
}

// resumingCalls each carry the round's fresh bytes at least once.
var resumingCalls = []call{
	(*round).write, (*round).read, (*round).execOnce, (*round).terminal,
	(*round).upload, (*round).download, (*round).watch, (*round).dial,
}

func newResumingRound(seed int, root string) *round {
	r := newRound(seed, root)
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	r.calls = slices.Clone(resumingCalls)
	random.Shuffle(len(r.calls), func(i, j int) { r.calls[i], r.calls[j] = r.calls[j], r.calls[i] })
	r.calls = r.calls[:2+random.IntN(3)]

	// Half of the faults fall evenly, and half give each order of magnitude its share.
	carried := len(r.calls) * len(r.fresh)
	r.at = random.IntN(carried)
	if random.IntN(2) == 0 {
		r.at = int(math.Pow(float64(carried), random.Float64()))
	}
	r.fault = "" // No fault excuses a draft that is left behind.
	return r
}

func beResumingClient() {
	if len(os.Args) == 5 && os.Args[1] == "resuming-client" {
		if err := answerRounds(os.Args[2], os.Args[3], os.Args[4]); err != nil {
			fmt.Printf("%q\n", err)
		}
		syscall.Exit(0)
	}
}

// answerRounds is the program of a [resumingClient].
func answerRounds(target, configFile, root string) error {
	reach := transport.Options{ConfigFile: configFile, WorkerPath: os.Getenv("AWF_WORKER")}
	env, err := awf.Open(context.Background(), target, awf.Options{Transport: reach, Resume: hang})
	if err != nil {
		return err
	}
	defer env.Close()

	fmt.Println("ok")
	for seeds := bufio.NewScanner(os.Stdin); seeds.Scan(); {
		seed, _ := strconv.Atoi(seeds.Text())
		r := newResumingRound(seed, root)
		// Closing also interrupts the calls that take no context.
		giveUp := time.AfterFunc(hang, func() { env.Close() })
		far := env.Scope(r.dir + "/far")
		var calls errgroup.Group
		for _, call := range r.calls {
			calls.Go(func() error { return call(r, context.Background(), far) })
		}
		err := calls.Wait()
		if !giveUp.Stop() {
			return fmt.Errorf("it hangs: %w", err)
		}
		if err != nil {
			return err
		}
		fmt.Println("ok")
	}
	return nil
}

func (r *round) execOnce(ctx context.Context, env envs.ExecutionEnv) error {
	if err := r.exec(ctx, env); err != nil {
		return err
	}
	if ran, _ := os.ReadFile(r.dir + "/far/ran"); len(ran) != 1 {
		return fmt.Errorf("the command ran %d times", len(ran))
	}
	return nil
}

// terminal types the fresh bytes at a raw terminal, which prints them.
func (r *round) terminal(ctx context.Context, env envs.ExecutionEnv) error {
	script := fmt.Sprintf("stty raw -echo -iexten; printf R; head -c %d", len(r.fresh))
	process, err := env.Start(ctx, envs.Command{Script: script}, envs.StartOptions{Terminal: &envs.TerminalSize{}})
	if err != nil {
		return err
	}
	if _, err := io.ReadFull(process.Stdout(), make([]byte, len("R"))); err != nil {
		return err
	}

	var typing errgroup.Group
	typing.Go(func() error {
		_, err := process.Stdin().Write(r.fresh)
		return err
	})
	got, readErr := io.ReadAll(process.Stdout())
	exit, waitErr := process.Wait()
	if waitErr == nil && exit.Code != 0 {
		return fmt.Errorf("the terminal's command ended with %v", exit)
	}
	return r.expect("terminal", got, errors.Join(typing.Wait(), readErr, waitErr))
}

// watch writes the fresh bytes in pieces, and must be told of each by name.
func (r *round) watch(ctx context.Context, env envs.ExecutionEnv) error {
	if err := os.Mkdir(r.dir+"/far/watched", 0o700); err != nil {
		return err
	}
	watcher, err := env.Watch(ctx, []envs.WatchTarget{{Path: "watched"}}, envs.WatchOptions{})
	if err != nil {
		return err
	}
	defer watcher.Close()

	var unseen []string
	for piece := range slices.Chunk(r.fresh, 64<<10) {
		name := fmt.Sprint(r.dir, "/far/watched/", len(unseen))
		unseen = append(unseen, name)
		if err := envs.WriteFile(ctx, env, name, piece); err != nil {
			return err
		}
	}
	for len(unseen) > 0 {
		changes, err := watcher.Next(ctx)
		if err != nil {
			return fmt.Errorf("the watch never reported %q: %w", unseen, err)
		}
		if changes.Overflow {
			return errors.New("the watch overflowed")
		}
		unseen = slices.DeleteFunc(unseen, func(name string) bool { return slices.Contains(changes.Paths, name) })
	}
	return nil
}
