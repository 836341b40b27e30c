//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/envs/remote"
)

var (
	faultRounds = flag.Int("fault-rounds", 200, "how many rounds TestFaults plays")
	faultSeed   = flag.Int("fault-seed", 1, "the seed of its first round")
)

// hang is when a round is given up: twice the silence that a client bears, and more.
const hang = 3 * time.Minute

// TestFaults makes mixed calls on a real worker until a fault strikes at a random byte.
func TestFaults(t *testing.T) {
	descriptors := func() int {
		open, _ := os.ReadDir("/dev/fd")
		return len(open)
	}
	root := t.TempDir()
	before := descriptors()
	// A stalled round only waits, so it gives up its core to the next.
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	var rounds errgroup.Group
	rounds.SetLimit(150)
	var mu sync.Mutex
	struck := map[fault]int{}
	count := *faultRounds
	if testing.Short() {
		count = min(count, 2*len(faults))
	}
	for seed := *faultSeed; seed < *faultSeed+count && !t.Failed(); seed++ {
		r := newRound(seed, root)
		if r.fault == stalled && testing.Short() {
			continue // A client takes 45 seconds to notice a stall.
		}
		cores <- struct{}{}
		rounds.Go(func() error {
			r.idle = sync.OnceFunc(func() { <-cores })
			defer r.idle()
			if err := r.play(); err != nil {
				t.Errorf("-fault-seed=%d (%s at byte %d): %v", seed, r.fault, r.at, err)
			} else if r.struck {
				mu.Lock()
				defer mu.Unlock()
				struck[r.fault]++
			}
			return nil
		})
	}
	must(t, rounds.Wait())
	t.Logf("faults that struck before the calls were done: %v", struck)
	if len(struck) < len(faults) && count >= 200 {
		t.Error("some fault never struck")
	}
	eventually(t, "every descriptor was closed", func() bool { return descriptors() <= before })
}

// A round works in a directory that holds the client's files in "near" and the
// worker's in "far". All else follows from its seed.
type round struct {
	seed int
	dir  string
	plan
	old, fresh []byte
	calls      []call
	idle       func()
	struck     bool
}

type call func(*round, context.Context, envs.ExecutionEnv) error

var allCalls = []call{
	(*round).write, (*round).read, (*round).exec, (*round).abandon, (*round).upload, (*round).download, (*round).dial,
}

func newRound(seed int, root string) *round {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	r := &round{seed: seed, dir: filepath.Join(root, strconv.Itoa(seed)), old: []byte("old"), idle: func() {}}
	r.fresh = make([]byte, 1+random.IntN(300_000))
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(r.fresh)
	// Each order of magnitude gets its share of the faults.
	r.plan = plan{
		fault: faults[seed%len(faults)], upward: random.IntN(2) == 0,
		at: int(math.Pow(float64(4*len(r.fresh)), 0.3+0.7*random.Float64())),
	}
	r.calls = slices.Clone(allCalls)
	random.Shuffle(len(r.calls), func(i, j int) { r.calls[i], r.calls[j] = r.calls[j], r.calls[i] })
	r.calls = r.calls[:3+random.IntN(5)]
	return r
}

// The files that a round may change from old to fresh, and those that it takes fresh from.
var (
	replaced = []string{"far/file", "far/up/a", "far/up/b", "near/down/a", "near/down/b"}
	sources  = []string{"far/source/a", "far/source/b", "near/source/a", "near/source/b"}
)

func (r *round) prepare() error {
	for content, names := range map[*[]byte][]string{&r.old: replaced, &r.fresh: sources} {
		for _, name := range names {
			path := filepath.Join(r.dir, name)
			err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, *content, 0o600))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *round) play() error {
	if err := r.prepare(); err != nil {
		return err
	}
	// Every process of the round inherits this pipe, so it ends when the last has gone.
	allGone, inherited, err := os.Pipe()
	if err != nil {
		return err
	}
	defer allGone.Close()
	client := r.client
	if r.fault == clientKilled {
		client = r.doomedClient
	}
	err = client(inherited)
	inherited.Close()
	_ = allGone.SetReadDeadline(time.Now().Add(hang))
	if _, waitErr := allGone.Read(make([]byte, 1)); waitErr != io.EOF {
		return errors.Join(err, errors.New("a process was left"))
	}
	return errors.Join(err, r.inspect(), os.RemoveAll(r.dir))
}

func (r *round) inspect() error {
	for _, name := range replaced {
		if got, _ := os.ReadFile(filepath.Join(r.dir, name)); !bytes.Equal(got, r.old) && !bytes.Equal(got, r.fresh) {
			return fmt.Errorf("%s is half-written: %d of %d bytes", name, len(got), len(r.fresh))
		}
	}
	if ran, _ := os.ReadFile(r.dir + "/far/ran"); len(ran) > 1 {
		return fmt.Errorf("the command ran %d times", len(ran))
	}
	// A killed writer's draft stays until the next write to that file.
	for pattern, killed := range map[string]fault{
		"far/.awf-*": workerKilled, "far/up/.awf-*": workerKilled, "near/down/.awf-*": clientKilled,
	} {
		if drafts, _ := filepath.Glob(filepath.Join(r.dir, pattern)); drafts != nil && r.fault != killed {
			return fmt.Errorf("%s was left", drafts)
		}
	}
	return nil
}

func (r *round) client(inherited *os.File) error {
	link, err := startWorker(r.dir+"/far", r.plan, r.idle, inherited)
	if err != nil {
		return err
	}
	defer func() { r.struck = link.wait() }()
	ctx, cancel := context.WithTimeoutCause(context.Background(), hang, errors.New("it hangs"))
	defer cancel()
	judge := func(err error) error {
		if envs.KindOf(err) == envs.ErrConnectionLost && link.struck.Load() {
			return nil
		}
		return err
	}
	env, err := remote.New(ctx, link, remote.Options{})
	if r.fault == stalled && strings.Contains(fmt.Sprint(err), "did not say hello") {
		return nil
	} else if err != nil {
		return judge(err)
	}
	defer env.Close()
	var calls errgroup.Group
	for _, call := range r.calls {
		calls.Go(func() error { return judge(call(r, ctx, env)) })
	}
	return calls.Wait()
}

// doomedClient runs the client as a process that can be killed.
func (r *round) doomedClient(inherited *os.File) error {
	cmd := exec.Command(os.Args[0], "doomed-client", strconv.Itoa(r.seed), filepath.Dir(r.dir))
	cmd.ExtraFiles, cmd.Stderr = []*os.File{inherited}, os.Stderr
	err := cmd.Run()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		r.struck, err = true, nil
	}
	return err
}

func beDoomedClient() {
	if len(os.Args) == 4 && os.Args[1] == "doomed-client" {
		seed, _ := strconv.Atoi(os.Args[2])
		if err := newRound(seed, os.Args[3]).client(os.NewFile(3, "inherited")); err != nil {
			fmt.Fprintln(os.Stderr, err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
}

// expect passes on the failure of a call, and otherwise checks its result.
func (r *round) expect(what string, got []byte, err error) error {
	if err == nil && !bytes.Equal(got, r.fresh) {
		return fmt.Errorf("%s succeeded with %d wrong bytes", what, len(got))
	}
	return err
}

// expectFile is expect for a file that a call has just written.
func (r *round) expectFile(name string, err error) error {
	got, _ := os.ReadFile(filepath.Join(r.dir, name))
	return r.expect(name, got, err)
}

func (r *round) write(ctx context.Context, env envs.ExecutionEnv) error {
	return r.expectFile("far/file", envs.WriteFile(ctx, env, "file", r.fresh))
}

func (r *round) read(ctx context.Context, env envs.ExecutionEnv) error {
	got, err := envs.ReadFile(ctx, env, "source/a")
	return r.expect("read", got, err)
}

func (r *round) exec(ctx context.Context, env envs.ExecutionEnv) error {
	result, err := env.Exec(ctx, envs.Command{Script: "echo >>ran; cat; exit 7"},
		envs.ExecOptions{Stdin: bytes.NewReader(r.fresh)})
	if err == nil && result.Code != 7 {
		return fmt.Errorf("exec succeeded with the code %d", result.Code)
	}
	return r.expect("exec", result.Stdout, err)
}

// abandon leaves a command and its child for the end of the connection to stop.
func (r *round) abandon(ctx context.Context, env envs.ExecutionEnv) error {
	if _, err := env.Exec(ctx, envs.Command{Argv: []string{"true"}}, envs.ExecOptions{}); err != nil {
		return err
	}
	process, err := env.Start(ctx, envs.Command{Script: "read -r go || exit; sleep 600 & echo started; wait"},
		envs.StartOptions{})
	if err == nil {
		_, err = io.WriteString(process.Stdin(), "go\n")
	}
	if err == nil {
		_, err = bufio.NewReader(process.Stdout()).ReadString('\n')
	}
	return err
}

func (r *round) upload(ctx context.Context, env envs.ExecutionEnv) error {
	return r.copy("far/up", func(near envs.ExecutionEnv) (envs.CopyReport, error) {
		return envs.Copy(ctx, envs.Location{Env: near, Path: "source"},
			envs.Location{Env: env, Path: "up"}, envs.CopyOptions{})
	})
}

func (r *round) download(ctx context.Context, env envs.ExecutionEnv) error {
	return r.copy("near/down", func(near envs.ExecutionEnv) (envs.CopyReport, error) {
		return envs.Sync(ctx, envs.Location{Env: env, Path: "source"},
			envs.Location{Env: near, Path: "down"}, envs.CopyOptions{Checksum: true})
	})
}

func (r *round) copy(to string, run func(near envs.ExecutionEnv) (envs.CopyReport, error)) error {
	near, err := local.New(local.Options{Dir: r.dir + "/near"})
	if err != nil {
		return err
	}
	defer near.Close()
	_, err = run(near)
	if wrong := r.expectFile(to+"/a", err); wrong != nil {
		return wrong
	}
	return r.expectFile(to+"/b", err)
}

func (r *round) dial(ctx context.Context, env envs.ExecutionEnv) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer listener.Close()
	stop := make(chan struct{})
	defer close(stop)
	serving.Go(func() {
		if conn, err := listener.Accept(); err == nil {
			serving.Go(func() { <-stop; conn.Close() })
			_, _ = io.Copy(conn, conn)
			conn.Close()
		}
	})
	conn, err := env.Dial(ctx, "tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Write(r.fresh); err != nil { // it fits the stream's window
		return err
	}
	if err := conn.CloseWrite(); err != nil {
		return err
	}
	got, err := io.ReadAll(conn)
	return r.expect("dial", got, err)
}
