//go:build linux

package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/awf/awf/envs"
)

// A cost is a figure of awf's that has a ceiling and no peer.
type cost struct {
	name    string
	unit    string
	most    float64
	measure func() float64
}

func (c cost) report() (met bool) {
	got := c.measure()
	fmt.Printf("| %s | %.3g %s | %g%s |\n", c.name, got, c.unit, c.most, verdict(got <= c.most))
	return got <= c.most
}

func (l *lab) costs() []cost {
	ctx := context.Background()
	const oneTrip, linear = 1.2, 12
	return []cost{
		{"a stat", "round trips", oneTrip, trips(statHome)},
		{"a small write", "round trips", oneTrip, trips(func(env envs.ExecutionEnv) { check(envs.WriteFile(ctx, env, "note", []byte("text"))) })},
		{"a small read", "round trips", oneTrip, trips(func(env envs.ExecutionEnv) { must(envs.ReadFile(ctx, env, "/etc/passwd")) })},
		{"a short exec", "round trips", oneTrip, trips(execTrue)},
		{"a stat during an upload", "round trips", 3, tripsDuring(true)},
		{"a stat during a download", "round trips", 3, tripsDuring(false)},
		{"memory, 10 GiB in and out of `exec`", "MiB", 100, l.memory(func(file string) {
			want("the size", shell("awf exec "+near+" -- cat <"+file+" | wc -c"), huge)
		})},
		{"memory, 10 GiB up by `cp`", "MiB", 100, l.memory(func(file string) { copyHuge(file, near+":"+file+".copy") })},
		{"memory, 10 GiB down by `cp`", "MiB", 100, l.memory(func(file string) { copyHuge(near+":"+file, file+".copy") })},
		{"memory, 10 GiB by `fetch`", "MiB", 100, l.memory(fetchHuge)},
		{"time of `sync`, 100,000 files over 10,000", "times", linear, growth(10_000, syncFiles)},
		{"time of `exec`, 500 hosts over 50", "times", linear, growth(50, func(hosts int) time.Duration {
			return timed(awfCommand("exec", farHosts(hosts), "--", "true").turn)
		})},
		{"time of tasks, 200 over 20", "times", linear, growth(20, runTasks)},
		{"the worker", "MB", 9, l.workerSize("cat")},
		{"the worker, compressed", "MB", 4, l.workerSize("gzip")},
	}
}

func medianTrips(env envs.ExecutionEnv, call func(envs.ExecutionEnv)) float64 {
	var times []time.Duration
	for range 21 {
		times = append(times, timed(func() { call(env) }))
	}
	return float64(median(times)) / float64(roundTrip)
}

func trips(call func(envs.ExecutionEnv)) func() float64 {
	return func() float64 {
		env := open(far)
		defer env.Close()
		return medianTrips(env, call)
	}
}

// tripsDuring times a stat on a connection that an endless transfer keeps full.
func tripsDuring(upload bool) func() float64 {
	return func() float64 {
		env, zeros := open(far), must(os.OpenFile("/dev/zero", os.O_RDWR, 0))
		defer zeros.Close()
		script, streams := "cat /dev/zero", envs.ExecOptions{Stdout: zeros}
		if upload {
			script, streams = "cat >/dev/null", envs.ExecOptions{Stdin: zeros}
		}
		ended := make(chan error)
		go func() {
			_, err := env.Exec(context.Background(), envs.Command{Script: script}, streams)
			ended <- err
		}()
		medianTrips(env, statHome) // TCP gets up to speed meanwhile
		got := medianTrips(env, statHome)
		env.Close()
		want("the transfer's end", envs.KindOf(<-ended), envs.ErrAborted)
		return got
	}
}

const huge = "10737418240" // bytes

// memory returns the highest peak of any awf or worker while work moves a huge file.
func (l *lab) memory(work func(file string)) func() float64 {
	return func() (peak float64) {
		file := l.disk + "/data/huge"
		run("truncate", "-s", huge, file)
		done := make(chan struct{})
		go func() {
			work(file)
			close(done)
		}()
		for {
			select {
			case <-done:
				return peak
			case <-time.After(50 * time.Millisecond):
				peak = max(peak, peakMemory())
			}
		}
	}
}

func peakMemory() (mebibytes float64) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/status")) {
		status, _ := os.ReadFile(path) // it may have just ended
		_, mark, _ := strings.Cut(string(status), "VmHWM:")
		var name string
		var kibibytes float64
		_, _ = fmt.Sscanf(string(status), "Name: %s", &name)
		if _, err := fmt.Sscan(mark, &kibibytes); err == nil && (name == "awf" || strings.HasPrefix(name, "worker-")) {
			mebibytes = max(mebibytes, kibibytes/1024)
		}
	}
	return mebibytes
}

func copyHuge(from, to string) {
	run("awf", "cp", from, to)
	run("cmp", onDisk(from), onDisk(to))
	check(os.Remove(onDisk(to)))
}

func fetchHuge(file string) {
	listener := must(net.Listen("tcp", near+":0"))
	defer listener.Close()
	go http.Serve(listener, http.FileServer(http.Dir("/"))) //nolint:errcheck // It ends with the listener.
	want("the size", shell(fmt.Sprintf("awf fetch %s http://%s%s | wc -c", near, listener.Addr(), file)), huge)
}

// growth returns how many times as long ten times the work takes.
func growth(size int, work func(size int) time.Duration) func() float64 {
	return func() float64 {
		var small, large []time.Duration
		for range 3 {
			small, large = append(small, work(size)), append(large, work(10*size))
		}
		return float64(median(large)) / float64(median(small))
	}
}

func syncFiles(files int) time.Duration {
	const from, to = here + "/many", there + "/many"
	fill(from, files)
	defer run("rm", "-rf", from, to)
	defer run("diff", "-rq", from, to)
	return timed(awfCommand("sync", from, near+":"+to).turn)
}

func runTasks(tasks int) time.Duration {
	run("awf", "connect", near)
	defer run("awf", "disconnect", near)
	return timed(func() {
		var ids []string
		for range tasks {
			ids = append(ids, run("awf", "task", "start", near, "--", "true"))
		}
		for _, id := range ids {
			run("awf", "task", "wait", near, id)
			run("awf", "task", "discard", near, id)
		}
	})
}

func (l *lab) workerSize(filter string) func() float64 {
	return func() float64 {
		return must(strconv.ParseFloat(shell(filter+" <"+l.disk+"/awf-worker | wc -c"), 64)) / 1e6
	}
}
