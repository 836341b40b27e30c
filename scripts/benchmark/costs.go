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

// A cost is a figure that is held to a fixed ceiling, not compared with another tool.
type cost struct {
	name    string
	unit    string
	ceiling float64
	measure func() float64
}

func (c cost) title() string { return c.name }

func (c cost) report(int) (met bool) {
	got := c.measure()
	fmt.Printf("| %s | %.3g %s | %g%s |\n", c.name, got, c.unit, c.ceiling, verdict(got <= c.ceiling))
	return got <= c.ceiling
}

func (l *lab) costs() []cost {
	const oneTrip = 1.2
	return []cost{
		latencyCost("a stat", oneTrip, roundTrips(statHome)),
		latencyCost("a small write", oneTrip, roundTrips(writeSmall)),
		latencyCost("a small read", oneTrip, roundTrips(readSmall)),
		latencyCost("a short exec", oneTrip, roundTrips(execTrue)),
		latencyCost("a stat during an upload", 3, roundTripsDuring(true)),
		latencyCost("a stat during a download", 3, roundTripsDuring(false)),
		l.memoryCost("memory, 10 GiB in and out of `exec`", pipeHuge),
		l.memoryCost("memory, 10 GiB up by `cp`", uploadHuge),
		l.memoryCost("memory, 10 GiB down by `cp`", downloadHuge),
		l.memoryCost("memory, 10 GiB by `fetch`", fetchHuge),
		growthCost("time of `sync`, 100,000 files over 10,000", 10_000, syncFiles),
		growthCost("time of `exec`, 500 hosts over 50", 50, execOnHosts),
		growthCost("time of tasks, 200 over 20", 20, runTasks),
		{name: "the worker", unit: "MB", ceiling: 10.5, measure: l.workerSize("cat")},
		{name: "the worker, compressed", unit: "MB", ceiling: 4.3, measure: l.workerSize("gzip")},
	}
}

func latencyCost(name string, ceiling float64, measure func() float64) cost {
	return cost{name: name, unit: "round trips", ceiling: ceiling, measure: measure}
}

func (l *lab) memoryCost(name string, work func(file string)) cost {
	return cost{name: name, unit: "MiB", ceiling: 100, measure: l.memory(work)}
}

// growthCost allows ten times the work to take a little more than ten times as long.
func growthCost(name string, size int, work func(size int) time.Duration) cost {
	return cost{name: name, unit: "times", ceiling: 12, measure: growth(size, work)}
}

func writeSmall(env envs.ExecutionEnv) {
	check(envs.WriteFile(context.Background(), env, "note", []byte("text")))
}

func readSmall(env envs.ExecutionEnv) {
	must(envs.ReadFile(context.Background(), env, "/etc/passwd"))
}

func medianRoundTrips(env envs.ExecutionEnv, call func(envs.ExecutionEnv)) float64 {
	var times []time.Duration
	for range 21 {
		times = append(times, timed(func() { call(env) }))
	}
	return float64(median(times)) / float64(roundTrip)
}

func roundTrips(call func(envs.ExecutionEnv)) func() float64 {
	return func() float64 {
		env := open(farHost)
		defer env.Close()
		return medianRoundTrips(env, call)
	}
}

// roundTripsDuring times a stat on a connection that an endless transfer keeps full.
func roundTripsDuring(upload bool) func() float64 {
	return func() float64 {
		env := open(farHost)
		stop := startEndlessTransfer(env, upload)
		defer stop()
		medianRoundTrips(env, statHome) // This result is dropped, since TCP is still getting up to speed.
		return medianRoundTrips(env, statHome)
	}
}

const hugeSize = "10737418240" // bytes

// memory returns the highest peak of any awf or worker while work moves a huge file.
func (l *lab) memory(work func(file string)) func() float64 {
	return func() (peak float64) {
		file := l.disk + "/data/huge"
		run("truncate", "-s", hugeSize, file)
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
		status, _ := os.ReadFile(path) // The process may have just ended.
		_, mark, _ := strings.Cut(string(status), "VmHWM:")
		var name string
		var kibibytes float64
		_, _ = fmt.Sscanf(string(status), "Name: %s", &name)
		isOurs := name == "awf" || strings.HasPrefix(name, "worker-")
		if _, err := fmt.Sscan(mark, &kibibytes); err == nil && isOurs {
			mebibytes = max(mebibytes, kibibytes/1024)
		}
	}
	return mebibytes
}

func pipeHuge(file string) {
	want("the size", shell("awf exec "+nearHost+" -- cat <"+file+" | wc -c"), hugeSize)
}

func uploadHuge(file string)   { copyHuge(file, nearHost+":"+file+".copy") }
func downloadHuge(file string) { copyHuge(nearHost+":"+file, file+".copy") }

func copyHuge(from, to string) {
	run("awf", "cp", from, to)
	run("cmp", onDisk(from), onDisk(to))
	check(os.Remove(onDisk(to)))
}

func fetchHuge(file string) {
	listener := must(net.Listen("tcp", nearHost+":0"))
	defer listener.Close()
	go http.Serve(listener, http.FileServer(http.Dir("/"))) //nolint:errcheck // It ends with the listener.
	script := fmt.Sprintf("awf fetch %s http://%s%s | wc -c", nearHost, listener.Addr(), file)
	want("the size", shell(script), hugeSize)
}

// growth returns how many times as long ten times the work takes.
func growth(size int, work func(size int) time.Duration) func() float64 {
	return func() float64 {
		var small, large []time.Duration
		for range 3 {
			small = append(small, work(size))
			large = append(large, work(10*size))
		}
		return float64(median(large)) / float64(median(small))
	}
}

func syncFiles(files int) time.Duration {
	const from, to = clientHome + "/many", serverHome + "/many"
	makeSmallFiles(from, files)
	defer run("rm", "-rf", from, to)
	defer run("diff", "-rq", from, to)
	return timed(awfCommand("sync", from, nearHost+":"+to).work)
}

func execOnHosts(hosts int) time.Duration {
	return timed(awfCommand("exec", farHosts(hosts), "--", "true").work)
}

func runTasks(tasks int) time.Duration {
	run("awf", "connect", nearHost)
	defer run("awf", "disconnect", nearHost)
	return timed(func() {
		var ids []string
		for range tasks {
			ids = append(ids, run("awf", "task", "start", nearHost, "--", "true"))
		}
		for _, id := range ids {
			run("awf", "task", "wait", nearHost, id)
			run("awf", "task", "discard", nearHost, id)
		}
	})
}

func (l *lab) workerSize(filter string) func() float64 {
	return func() float64 {
		return must(strconv.ParseFloat(shell(filter+" <"+l.disk+"/awf-worker | wc -c"), 64)) / 1e6
	}
}
