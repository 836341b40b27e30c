//go:build linux

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A recovery is the time from a fault, or from the end of an outage, until a typed line comes back.
type recovery struct {
	name   string
	rounds int
	// target is the most that the median may be, or zero.
	target time.Duration
	// route is the flags and the target of awf exec.
	route []string
	// fault breaks the session's link, and returns when the clock is to start.
	fault func(*echoSession)
}

func recoveries(network *link) []recovery {
	const afterOutage = 1500 * time.Millisecond
	direct := []string{farHost}
	silence := func(s *echoSession) { network.silenced.Store(s.port) }
	outage := func(length time.Duration) func(*echoSession) {
		return func(s *echoSession) {
			network.cut.Store(true)
			s.send()
			time.Sleep(length + s.phase)
			network.cut.Store(false)
		}
	}
	short, long := outage(10*time.Second), outage(time.Minute)
	return []recovery{
		{name: "resuming: sshd's child is killed", rounds: 9, target: 1200 * time.Millisecond,
			route: direct, fault: (*echoSession).killServer},
		{name: "resuming: the connection goes silent while typing", rounds: 9, target: 2500 * time.Millisecond,
			route: direct, fault: silence},
		{name: "resuming: an outage of 10 s ends", rounds: 5, target: afterOutage, route: direct, fault: short},
		{name: "resuming: an outage of 60 s ends", rounds: 3, target: afterOutage, route: direct, fault: long},
		{name: "resuming: 10 s, with `--ssh openssh`", rounds: 5,
			route: []string{"--ssh", "openssh", farHost}, fault: short},
		{name: "resuming: 10 s, through a jump host", rounds: 5,
			route: []string{"-J", farHost, nearHost}, fault: short},
	}
}

func (r recovery) title() string { return r.name }

func (r recovery) report(rounds int) (met bool) {
	rounds = cmp.Or(rounds, r.rounds)
	var times []time.Duration
	for round := range rounds {
		s := startEcho(r.route)
		s.phase = time.Duration(round) * 2300 * time.Millisecond / time.Duration(rounds)
		r.fault(s)
		times = append(times, timed(s.roundTrip))
		s.close()
	}

	met = r.target == 0 || median(times) <= r.target
	target := ""
	if r.target > 0 {
		target = formatDuration(r.target) + verdict(met)
	}
	fmt.Printf("| %s | %s | %s | %s |\n",
		r.name, formatDuration(median(times)), formatDuration(slices.Max(times)), target)
	return met
}

// echoSession is an awf exec of cat, to which numbered lines are typed.
type echoSession struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Scanner
	worker int    // its pid
	port   uint32 // the client's port of the first link
	// phase lengthens an outage, so that the rounds end at different points between two tries.
	phase          time.Duration
	sent, received int
}

func startEcho(route []string) *echoSession {
	argv := slices.Concat([]string{"awf", "exec", "--resume", "10m"}, route, []string{"-c", "echo $PPID; exec cat"})
	s := &echoSession{cmd: newCommand(argv...)}
	s.stdin = must(s.cmd.StdinPipe())
	s.stdout = bufio.NewScanner(must(s.cmd.StdoutPipe()))
	check(s.cmd.Start())
	s.worker = s.readNumber()
	s.roundTrip()
	s.port = newestPort()
	return s
}

func (s *echoSession) readNumber() int {
	want("the session's being open", s.stdout.Scan(), true)
	return must(strconv.Atoi(s.stdout.Text()))
}

func (s *echoSession) send() {
	s.sent++
	must(fmt.Fprintln(s.stdin, s.sent))
}

// roundTrip types a line, and waits until every line has come back, once and in order.
func (s *echoSession) roundTrip() {
	s.send()
	for s.received < s.sent {
		s.received++
		want("the echo", s.readNumber(), s.received)
	}
}

// killServer kills the process of sshd that carries the session.
func (s *echoSession) killServer() {
	pid := s.worker
	for !strings.HasPrefix(read(fmt.Sprint("/proc/", pid, "/comm")), "sshd") {
		_, afterName, _ := strings.Cut(read(fmt.Sprint("/proc/", pid, "/stat")), ") ")
		pid = must(strconv.Atoi(strings.Fields(afterName)[1]))
	}
	check(unix.Kill(pid, unix.SIGKILL))
}

func (s *echoSession) close() {
	check(s.stdin.Close())
	want("there being more output", s.stdout.Scan(), false)
	check(s.cmd.Wait())
}

// openPorts returns the client's port of each connection that is open to the far host.
func openPorts() (ports []uint32) {
	for line := range strings.Lines(run("ss", "-Htn", "state", "established", "dst", farHost+":22")) {
		_, port, _ := strings.Cut(strings.Fields(line)[2], ":")
		ports = append(ports, uint32(must(strconv.ParseUint(port, 10, 16))))
	}
	return ports
}

// newestPort waits for earlier connections to the far host to close, and returns the port of the last.
func newestPort() uint32 {
	var ports []uint32
	waitUntil("one connection is open", func() bool {
		ports = openPorts()
		return len(ports) == 1
	})
	return ports[0]
}
