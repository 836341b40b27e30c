//go:build unix

package tasks

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"go.uber.org/goleak"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/testkit/expect"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && strings.HasPrefix(os.Args[1], "helper:") {
		_ = map[string]func() error{
			"helper:supervise": func() error { return Supervise(os.Args[2]) },
			"helper:guard": func() error {
				session, err := strconv.Atoi(os.Args[2])
				proc.RunGuard(os.Stdin, proc.Kill, session)
				return err
			},
			"helper:gate": func() error { return Gate(os.Args[2], os.Args[3:]) },
		}[os.Args[1]]()
		syscall.Exit(0)
	}
	goleak.VerifyTestMain(m)
}

var must = expect.NoError

func start(t *testing.T, s Store, script string) (envs.Task, error) {
	spec := envs.TaskSpec{Command: envs.Command{Script: script}, Label: "test", MaxRunning: 1}
	must(t, Check(&spec, envs.Info{}))
	program := proc.Spec{
		Path: "/bin/sh", Argv: []string{"sh", "-c", script, s.dir}, Dir: t.TempDir(), Env: os.Environ(),
	}
	return s.Start(spec, program, proc.Executable())
}

// processes returns the ids of those whose command line holds part.
func processes(part string) (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), part) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestSupervisorKilledAtAnyMoment(t *testing.T) {
	if len(processes(os.Args[0])) == 0 {
		t.Skip("there is no /proc")
	}
	// The store's path is too long for a socket's address.
	s := Store{dir: filepath.Join(t.TempDir(), strings.Repeat("long", 30))}
	random := rand.New(rand.NewPCG(1, 2))
	rounds := 25
	if testing.Short() {
		rounds = 3
	}
	for range rounds {
		first, err := start(t, s, "cat")
		must(t, err)
		victim, err := start(t, s, "trap '' TERM; echo started; while :; do sleep 0.1; done")
		must(t, err)
		last, err := start(t, s, "true")
		must(t, err)
		supervisor := processes("helper:supervise\x00" + string(s.task(victim.ID)))[0]
		must(t, s.Input(t.Context(), first.ID, envs.TaskInput{EOF: true}))
		time.Sleep(time.Duration(random.Int64N(int64(40 * time.Millisecond)))) // to fall on each step of its start
		must(t, syscall.Kill(supervisor, syscall.SIGKILL))

		for id, want := range map[string]envs.TaskOutcome{
			victim.ID: envs.TaskInterrupted, last.ID: envs.TaskSucceeded,
		} {
			if got, err := s.Output(t.Context(), id, envs.TaskOutputOptions{Wait: time.Minute}); got.Outcome != want {
				t.Fatalf("got %+v, %v; want %s", got.Task, err, want)
			}
		}
		for deadline := time.Now().Add(time.Minute); len(processes(s.dir)) > 0; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("processes %v are left", processes(s.dir))
			}
		}
	}
	if pruned, err := s.Prune(t.Context(), time.Hour); pruned != 0 || err != nil {
		t.Errorf("pruned %d young tasks, %v", pruned, err)
	}
	if pruned, err := s.Prune(t.Context(), 0); pruned != 3*rounds || err != nil {
		t.Errorf("pruned %d tasks, %v", pruned, err)
	}
}

func TestFullQueueRefuses(t *testing.T) {
	s := Store{dir: t.TempDir()}
	must(t, os.MkdirAll(s.owner("cli").path(queueDir), 0o700))
	for i := range int64(maxWaiting) {
		dir, err := s.newTask()
		must(t, err)
		turn, err := createLocked(dir.path(turnFile))
		must(t, err)
		defer turn.Close()
		must(t, touch(s.owner("cli").path(queueDir, placeName(i, dir.id()))))
	}
	if _, err := start(t, s, "true"); envs.KindOf(err) != envs.ErrTooLarge {
		t.Errorf("got %v", err)
	}
}

func TestFailedDiscardKeepsTheNotification(t *testing.T) {
	s := Store{dir: t.TempDir()}
	task, err := start(t, s, "true")
	must(t, err)
	_, err = s.Output(t.Context(), task.ID, envs.TaskOutputOptions{Wait: time.Minute})
	must(t, err)
	must(t, os.Mkdir(s.task(task.ID).path(discardedFile), 0o700)) // The marker cannot be written.

	if err := s.Discard(t.Context(), task.ID, envs.DiscardTaskOptions{}); err == nil {
		t.Error("Discard succeeded")
	}
	if ended, err := s.Notifications("cli"); len(ended) != 1 || err != nil {
		t.Errorf("got %d notifications, %v; want 1", len(ended), err)
	}
}

func TestFormat1StillOpens(t *testing.T) {
	s := Store{dir: "testdata/format1"}
	var output string
	task, err := s.Read(t.Context(), "b_0000f001", envs.ReadTaskOptions{Follow: true},
		func(offset int64, data []byte) error {
			output += fmt.Sprint(offset, ":", string(data))
			return nil
		})
	must(t, err)
	at := func(hour, second, nanos int) time.Time {
		return time.Date(2026, 12, 1, hour, 0, second, nanos, time.UTC)
	}
	want := envs.Task{
		ID: "b_0000f001", Label: "train", Owner: "cli", Key: "run-7", Command: "python train.py", Dir: "/srv/model",
		State: envs.TaskDone, Outcome: envs.TaskFailed, Exit: envs.Exit{Code: 137, Signal: "KILL"},
		Accepted: at(10, 0, 5e8), Started: at(10, 1, 0), Ended: at(16, 0, 0), LastOutput: task.LastOutput,
		OutputSize: 105, LogPath: "testdata/format1/b_0000f001/output.log",
	}
	if task != want || output != "0:first\n100:last\n" {
		t.Errorf("got %+v with %q", task, output)
	}
}

func TestLogoutWarning(t *testing.T) {
	info := envs.Info{User: "ann", Env: []string{"XDG_SESSION_ID=3"}}
	for files, want := range map[[2]string]bool{
		{"#KillUserProcesses=no", ""}:                               false,
		{"#KillUserProcesses=yes", ""}:                              true,
		{"KillUserProcesses=no", "KillUserProcesses = true"}:        true,
		{"KillUserProcesses=yes", "KillExcludeUsers=root ann"}:      false,
		{"KillUserProcesses=yes\nKillOnlyUsers=bob", "# a comment"}: false,
	} {
		root := fstest.MapFS{
			"etc/systemd/logind.conf":          {Data: []byte(files[0])},
			"etc/systemd/logind.conf.d/a.conf": {Data: []byte(files[1])},
		}
		if got := LogoutWarning(root, info); (got != "") != want {
			t.Errorf("%q: got %q", files, got)
		}
	}
}

func BenchmarkList(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			s := Store{dir: b.TempDir()}
			for i := range count {
				must(b, os.CopyFS(string(s.task(fmt.Sprintf("b_%08x", i))), os.DirFS("testdata/format1/b_0000f001")))
			}
			for b.Loop() {
				if tasks, err := s.List(""); len(tasks) != count {
					b.Fatal(len(tasks), err)
				}
			}
		})
	}
}

func TestMacFindsItsTasksUnderAnyHostName(t *testing.T) {
	home := t.TempDir()
	// This is how the first release filed a task on every system.
	old, err := start(t, Open(envs.Info{OS: "linux", Hostname: "cafe-wifi", Home: home}), "true")
	must(t, err)
	fresh, err := start(t, Open(envs.Info{OS: "darwin", Hostname: "office", Home: home}), "true")
	must(t, err)

	mac := Open(envs.Info{OS: "darwin", Hostname: "airport", Home: home})
	for _, id := range []string{old.ID, fresh.ID} {
		got, err := mac.Output(t.Context(), id, envs.TaskOutputOptions{Wait: time.Minute})
		if err != nil || got.Outcome != envs.TaskSucceeded {
			t.Errorf("task %s: %+v, %v", id, got, err)
		}
	}
	if notes, err := mac.Notifications(""); len(notes) != 2 || err != nil {
		t.Errorf("the Mac has %d notifications: %v", len(notes), err)
	}
	if tasks, err := mac.List(""); len(tasks) != 2 || err != nil {
		t.Errorf("the Mac lists %d tasks: %v", len(tasks), err)
	}
	tasks, err := Open(envs.Info{OS: "linux", Hostname: "node2", Home: home}).List("")
	if len(tasks) != 0 || err != nil {
		t.Errorf("another node lists %d tasks: %v", len(tasks), err)
	}
}

func TestStartDoesNotLookAtEarlierTasks(t *testing.T) {
	s := Store{dir: t.TempDir()}
	allocations := func() float64 {
		return testing.AllocsPerRun(1, func() {
			spec := envs.TaskSpec{Command: envs.Command{Script: "true"}, Label: "test", Key: t.TempDir()}
			must(t, Check(&spec, envs.Info{}))
			task, err := s.Start(spec, proc.Spec{Path: "/bin/sh", Argv: []string{"sh", "-c", ":"}, Dir: "/"},
				proc.Executable())
			must(t, err)
			_, err = s.Stop(t.Context(), task.ID)
			must(t, err)
		})
	}
	first := allocations()
	const earlier = 800
	for i := range earlier {
		id := fmt.Sprintf("b_%08x", i)
		must(t, os.Mkdir(string(s.task(id)), 0o700))
		must(t, os.Symlink(id, s.owner("cli").path(keysDir, fileName(id))))
		must(t, touch(s.owner("cli").path(notesDir, id)))
	}
	// Even to list their names would take an allocation for each.
	if later := allocations(); later >= first+earlier {
		t.Errorf("a start made %v allocations at first, and %v after %d tasks", first, later, earlier)
	}
}
