package envtest

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/awf/awf/envs"
)

var taskCases = []testCase{
	taskOutlivesItsEnvironment,
	refusedTaskLeavesNothing,
	taskEndsWhenItsOutputCloses,
	racingStartsMakeOneTask,
	queueDrainsInOrder,
	stopLeavesNoProcess,
	killedSupervisorInterrupts,
	taskInputIsLiteral,
	snapshotsAreBounded,
	outputWaitsForALine,
	logKeepsStartAndEnd,
	onlyDetachedTasksNotify,
	terminalTaskTakesKeys,
	badFilesHarmNoOtherTask,
	foregroundLeavesNoTask,
	foregroundBecomesATask,
	foregroundSparesTheBackground,
	foregroundKeepsALongLog,
}

// spec returns a task that this case alone owns, and that ends with it.
func (f *fixture) spec(text string) envs.TaskSpec {
	f.Cleanup(func() {
		tasks, _ := f.env.ListTasks(f.ctx, f.dir)
		for _, task := range tasks {
			if task.Owner == f.dir {
				f.ok(f.env.DiscardTask(f.ctx, task.ID, envs.DiscardTaskOptions{Delete: true}))
			}
		}
	})
	return envs.TaskSpec{Command: script(text), Label: "test", Owner: f.dir}
}

func (f *fixture) startTask(spec envs.TaskSpec) envs.Task {
	f.Helper()
	task, err := f.env.StartTask(f.ctx, spec)
	f.ok(err)
	return task
}

// awaitTask waits for a task's end, or for a line.
func (f *fixture) awaitTask(id, until string) envs.TaskSnapshot {
	f.Helper()
	s, err := f.env.TaskOutput(f.ctx, id, envs.TaskOutputOptions{Wait: patience, Until: until})
	f.ok(err)
	return s
}

func (f *fixture) ownTasks() (own []envs.Task) {
	tasks, err := f.env.ListTasks(f.ctx, f.dir)
	f.ok(err)
	for _, task := range tasks {
		if task.Owner != "" {
			own = append(own, task)
		}
	}
	return own
}

func taskOutlivesItsEnvironment(f *fixture) {
	scope := f.env.Scope("")
	spec := f.spec(`read -r _; echo "$A"; echo err >&2; exit 3`)
	spec.Command.Env = map[string]string{"A": "\xffsecret", "GOMEMLIMIT": "meant for the task, not for awf"}
	task, err := scope.StartTask(f.ctx, spec)
	f.ok(err)
	scope.Close()
	equal(f, task.State, envs.TaskRunning)
	f.ok(f.env.TaskInput(f.ctx, task.ID, envs.TaskInput{EOF: true}))
	s := f.awaitTask(task.ID, "")
	equal(f, fmt.Sprint(s.State, s.Outcome, s.Exit.Code, s.Dir, s.Next),
		fmt.Sprint(envs.TaskDone, envs.TaskFailed, 3, f.dir, 12))
	equal(f, string(s.Output), "\xffsecret\nerr\n")
	equal(f, !s.Accepted.IsZero() && !s.Started.Before(s.Accepted) && !s.Ended.Before(s.Started) &&
		!s.LastOutput.IsZero(), true)
	dir := path.Dir(s.LogPath)
	equal(f, []fs.FileMode{f.perm(dir), f.perm(s.LogPath), f.perm(dir + "/metadata.json")},
		[]fs.FileMode{0o700, 0o600, 0o600})
	equal(f, strings.Contains(f.read(dir+"/metadata.json")+f.read(dir+"/history.md"), "secret"), false)
}

func refusedTaskLeavesNothing(f *fixture) {
	for kind, spoils := range map[envs.ErrorKind][]func(*envs.TaskSpec){
		envs.ErrInvalid: {
			func(s *envs.TaskSpec) { s.Command.Script = " \n" },
			func(s *envs.TaskSpec) { s.Command.Script = "a\x00" },
			func(s *envs.TaskSpec) { s.Label = " " },
			func(s *envs.TaskSpec) { s.Label = strings.Repeat("l", 81) },
		},
		envs.ErrTooLarge: {func(s *envs.TaskSpec) { s.Command.Script = strings.Repeat("x", 64<<10+1) }},
		envs.ErrSpawn: {
			func(s *envs.TaskSpec) { s.Command.Dir = "missing" },
			func(s *envs.TaskSpec) { s.Command = argv("no-such-program") },
		},
	} {
		for _, spoil := range spoils {
			spec := f.spec("true")
			spoil(&spec)
			f.fails(errOf(f.env.StartTask(f.ctx, spec)), kind)
		}
	}
	equal(f, len(f.ownTasks()), 0)
	f.fails(errOf(f.env.StopTask(f.ctx, "b_00000000")), envs.ErrNotFound)
	f.fails(errOf(f.env.StopTask(f.ctx, "../x")), envs.ErrInvalid)
}

func taskEndsWhenItsOutputCloses(f *fixture) {
	f.sh("mkfifo go")
	task := f.startTask(f.spec(`sleep 600 >/dev/null 2>&1 & echo $! >quiet; (read -r _ <go; echo late) & echo $$`))
	shell := strings.TrimSpace(string(f.awaitTask(task.ID, ".").Output))
	f.eventually("the shell exited", func() bool { return !f.alive(shell) })
	f.sh("echo >go")
	s := f.awaitTask(task.ID, "")
	equal(f, string(s.Output), shell+"\nlate\n")
	equal(f, s.Outcome, envs.TaskSucceeded)
	equal(f, f.alive(f.sh("cat quiet")), false)
}

func racingStartsMakeOneTask(f *fixture) {
	spec := f.spec("echo ran >>runs")
	spec.Key = "once"
	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() {
			if _, err := f.env.StartTask(f.ctx, spec); err != nil {
				f.Error(err)
			}
		})
	}
	starts.Wait()
	equal(f, len(f.ownTasks()), 1)
	first := f.awaitTask(f.startTask(spec).ID, "")
	equal(f, f.read("runs"), "ran\n")

	f.ok(f.env.DiscardTask(f.ctx, first.ID, envs.DiscardTaskOptions{}))
	equal(f, len(f.ownTasks()) == 0 && f.exists(first.LogPath), true)
	equal(f, f.startTask(spec).ID != first.ID, true)
	f.ok(f.env.DiscardTask(f.ctx, first.ID, envs.DiscardTaskOptions{Delete: true}))
	equal(f, f.exists(first.LogPath), false)
}

func queueDrainsInOrder(f *fixture) {
	var tasks []envs.Task
	for i := range 5 {
		spec := f.spec(fmt.Sprintf("mkdir busy && echo %d >>order; [ %[1]d != 0 ] || cat; rmdir busy", i))
		spec.MaxRunning = 1
		tasks = append(tasks, f.startTask(spec))
	}
	equal(f, tasks[1].State == envs.TaskQueued && tasks[1].Reason != "", true)
	f.contains(f.env.TaskInput(f.ctx, tasks[1].ID, envs.TaskInput{EOF: true}).Error(), "queued")
	stopped, err := f.env.StopTask(f.ctx, tasks[2].ID)
	f.ok(err)
	equal(f, stopped.Outcome == envs.TaskStopped && stopped.Started.IsZero(), true)
	unqueued := f.spec("true")
	unqueued.MaxRunning, unqueued.Unqueued = 1, true
	equal(f, f.awaitTask(f.startTask(unqueued).ID, "").Outcome, envs.TaskSucceeded)

	f.ok(f.env.TaskInput(f.ctx, tasks[0].ID, envs.TaskInput{EOF: true}))
	f.awaitTask(tasks[4].ID, "")
	equal(f, f.read("order"), "0\n1\n3\n4\n")
}

const stubborn = `trap '' TERM; sleep 600 & a=$!; set -m; sleep 600 & echo $$ $a $!; wait`

func stopLeavesNoProcess(f *fixture) {
	task := f.startTask(f.spec(stubborn))
	pids := strings.TrimSpace(string(f.awaitTask(task.ID, ".").Output))
	for range 2 {
		stopped, err := f.env.StopTask(f.ctx, task.ID)
		f.ok(err)
		equal(f, stopped.Outcome, envs.TaskStopped)
	}
	equal(f, f.alive(pids), false)
	spec := f.spec("sleep 600")
	spec.Command.Timeout = time.Millisecond
	equal(f, f.awaitTask(f.startTask(spec).ID, "").Outcome, envs.TaskTimedOut)
}

func killedSupervisorInterrupts(f *fixture) {
	spec := f.spec("echo $PPID >supervisor; " + stubborn)
	spec.MaxRunning = 1
	victim := f.startTask(spec)
	spec.Command = script("true")
	next := f.startTask(spec)
	before := f.awaitTask(victim.ID, ".").Output
	f.sh("kill -KILL $(cat supervisor)")
	after := f.awaitTask(victim.ID, "")
	equal(f, after.Outcome, envs.TaskInterrupted)
	equal(f, after.Output, before)
	equal(f, f.alive(strings.TrimSpace(string(before))), false)
	equal(f, f.awaitTask(next.ID, "").Outcome, envs.TaskSucceeded)
}

func taskInputIsLiteral(f *fixture) {
	task := f.startTask(f.spec("cat; echo closed; exec sleep 600"))
	for _, data := range []string{"a", "\x00\xff\r\n"} {
		f.ok(f.env.TaskInput(f.ctx, task.ID, envs.TaskInput{Data: []byte(data), EOF: data != "a"}))
	}
	equal(f, string(f.awaitTask(task.ID, "closed").Output), "a\x00\xff\r\nclosed\n")
	f.contains(f.env.TaskInput(f.ctx, task.ID, envs.TaskInput{Data: []byte("x")}).Error(), "closed")
	f.contains(f.read(path.Dir(task.LogPath)+"/history.md"), "\n    a\n")
	f.fails(f.env.TaskInput(f.ctx, task.ID, envs.TaskInput{Data: make([]byte, 64<<10+1)}), envs.ErrTooLarge)

	// A task that does not read holds its input up, until that is cancelled.
	deaf := f.startTask(f.spec("sleep 600"))
	var err error
	for err == nil {
		ctx, cancel := context.WithTimeout(f.ctx, 200*time.Millisecond)
		err = f.env.TaskInput(ctx, deaf.ID, envs.TaskInput{Data: make([]byte, 64<<10)})
		cancel()
	}
	f.fails(err, envs.ErrTimeout)
	f.contains(err.Error(), "may have been written")
}

func snapshotsAreBounded(f *fixture) {
	lines := f.awaitTask(f.startTask(f.spec("yes | head -n 3000")).ID, "")
	equal(f, fmt.Sprint(len(lines.Output), lines.Offset, lines.Next, lines.Truncated), "4000 2000 6000 true")
	wide := f.awaitTask(f.startTask(f.spec(`yes 日 | head -n 30000 | tr -d '\n'`)).ID, "")
	equal(f, string(wide.Output) == strings.Repeat("日", 50<<10/3), true)
	head, err := f.env.TaskOutput(f.ctx, wide.ID, envs.TaskOutputOptions{From: 3, Head: true})
	f.ok(err)
	equal(f, fmt.Sprint(head.Offset, head.Next, head.Truncated), "3 51201 true")
	f.fails(errOf(f.env.TaskOutput(f.ctx, wide.ID, envs.TaskOutputOptions{From: 1 << 20})), envs.ErrInvalid)
}

func outputWaitsForALine(f *fixture) {
	task := f.startTask(f.spec(`echo starting; read -r _; printf 'listening on 80\r\nprompt> '; exec sleep 600`))
	s, err := f.env.TaskOutput(f.ctx, task.ID, envs.TaskOutputOptions{Wait: time.Millisecond, Until: "listening"})
	f.ok(err)
	equal(f, s.Matched, false)
	f.ok(f.env.TaskInput(f.ctx, task.ID, envs.TaskInput{Data: []byte("\n")}))
	for _, until := range []string{`^listening on \d+$`, "prompt> $"} {
		s = f.awaitTask(task.ID, until)
		equal(f, s.Matched && s.State == envs.TaskRunning, true)
	}
	f.fails(errOf(f.env.TaskOutput(f.ctx, task.ID, envs.TaskOutputOptions{Until: "("})), envs.ErrInvalid)
}

func logKeepsStartAndEnd(f *fixture) {
	whole := noise(1 << 20)
	f.write("whole", whole)
	spec := f.spec("cat whole")
	spec.MaxLog = 40_000
	task := f.startTask(spec)
	for _, follow := range []bool{true, false} {
		var kept, first, next int64
		ended, err := f.env.ReadTask(f.ctx, task.ID, envs.ReadTaskOptions{Follow: follow},
			func(offset int64, data []byte) error {
				if offset < next || string(data) != whole[offset:][:len(data)] {
					return fmt.Errorf("wrong bytes at %d", offset)
				}
				if offset == first {
					first += int64(len(data))
				}
				kept += int64(len(data))
				next = offset + int64(len(data))
				return nil
			})
		f.ok(err)
		equal(f, next, 1<<20)
		equal(f, ended.OutputSize, next)
		equal(f, first >= 20_000 && kept >= 30_000 && (follow || kept <= 40_000), true)
	}
}

func onlyDetachedTasksNotify(f *fixture) {
	inTime, err := envs.RunTask(f.ctx, f.env, f.spec("echo quick"), patience)
	f.ok(err)
	equal(f, string(inTime.Output), "quick\n")
	f.ok(errOf(f.env.StopTask(f.ctx, f.startTask(f.spec("sleep 600")).ID)))
	detached, err := envs.RunTask(f.ctx, f.env, f.spec("cat; yes | head -c 10000"), time.Millisecond)
	f.ok(err)
	notified := func() (ids string) {
		ended, err := f.env.Notifications(f.ctx, f.dir)
		f.ok(err)
		for _, s := range ended {
			ids += fmt.Sprint(s.ID, " ", len(s.Output))
		}
		return ids
	}
	equal(f, notified(), "")
	f.ok(f.env.TaskInput(f.ctx, detached.ID, envs.TaskInput{EOF: true}))
	f.awaitTask(detached.ID, "")
	equal(f, []string{notified(), notified()}, []string{detached.ID + " 2048", detached.ID + " 2048"})
	f.ok(f.env.Acknowledge(f.ctx, detached.ID))
	equal(f, notified(), "")
}

func terminalTaskTakesKeys(f *fixture) {
	spec := f.spec(`stty size; read -r keys; stty size`)
	spec.Terminal = &envs.TerminalSize{Rows: 10, Cols: 40}
	task := f.startTask(spec)
	f.awaitTask(task.ID, "10 40")
	f.eventually("the screen shows the output", func() bool {
		screen, err := f.env.AttachTask(f.ctx, task.ID, *spec.Terminal)
		f.ok(err)
		return screen.Next == int64(len("10 40\r\n")) && strings.Contains(string(screen.Drawing), "10 40")
	})
	for _, size := range []envs.TerminalSize{{Rows: 501}, {Cols: 1001}} {
		f.fails(errOf(f.env.AttachTask(f.ctx, task.ID, size)), envs.ErrTooLarge)
	}
	f.ok(f.env.ResizeTask(f.ctx, task.ID, envs.TerminalSize{Rows: 20, Cols: 60}))
	f.ok(f.env.TaskInput(f.ctx, task.ID, envs.TaskInput{Data: []byte("password\r")}))
	equal(f, string(f.awaitTask(task.ID, "").Output), "10 40\r\npassword\r\n20 60\r\n")
	equal(f, strings.Contains(f.read(path.Dir(task.LogPath)+"/history.md"), "password"), false)
}

func badFilesHarmNoOtherTask(f *fixture) {
	run := func() envs.TaskSnapshot { return f.awaitTask(f.startTask(f.spec("echo fine")).ID, "") }
	good, swapped := run(), run()
	f.write("secret", "not for the log")
	f.ok(f.env.Remove(f.ctx, swapped.LogPath, envs.RemoveOptions{}))
	f.ok(f.env.Symlink(f.ctx, f.dir+"/secret", swapped.LogPath))
	f.contains(errOf(f.env.TaskOutput(f.ctx, swapped.ID, envs.TaskOutputOptions{})).Error(), "replaced by a symlink")

	for content, state := range map[string]envs.TaskState{`{"format": 1, "ow`: envs.TaskDamaged,
		`{"format": 99, "state": []}`: envs.TaskNewer} {
		bad := run()
		dir := path.Dir(bad.LogPath)
		f.write(dir+"/metadata.json", content)
		all, err := f.env.ListTasks(f.ctx, f.dir)
		f.ok(err)
		states := map[string]envs.TaskState{}
		for _, task := range all {
			states[task.ID] = task.State
		}
		equal(f, []envs.TaskState{states[bad.ID], states[good.ID]}, []envs.TaskState{state, envs.TaskDone})
		f.contains(errOf(f.env.TaskOutput(f.ctx, bad.ID, envs.TaskOutputOptions{})).Error(), "its record")
		equal(f, f.env.DiscardTask(f.ctx, bad.ID, envs.DiscardTaskOptions{Delete: true}) == nil,
			state == envs.TaskDamaged)
		equal(f, f.read(dir+"/metadata.json"), content)
		f.ok(f.env.Remove(f.ctx, dir, envs.RemoveOptions{Recursive: true}))
	}
}
