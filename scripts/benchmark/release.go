//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

const (
	releaseSize  = 10_000_000
	releaseTree  = clientHome + "/release/"
	releaseHosts = clientHome + "/release-hosts"
	// fleetHome holds a directory for each host, since one sshd is all of them.
	fleetHome = serverHome + "/fleet"

	fleetSize = 50
	// The first hosts of the list do not work: nothing listens on deadPort, and nothing answers on stalledPort.
	brokenHosts = 2
	deadPort    = 2221
	stalledPort = 2222
)

// releaseToFleet is timed until the sound hosts have the release. How long a tool
// then waits for the stalled host is a setting, not a speed.
func (l *lab) releaseToFleet() comparison {
	return comparison{
		name:   "a 10 MB tree to 50 hosts, one dead and one stalled, 50 ms",
		rounds: 5,
		setUp: func() ([]contender, func()) {
			copyFirstFiles(l.tree, releaseTree, releaseSize)
			stalled := must(net.Listen("tcp", fmt.Sprint(":", stalledPort)))
			var targets []string
			for i := range fleetSize {
				address, port, dir := fleetHost(i)
				targets = append(targets, fmt.Sprintf("ssh://%s:%d%s", address, port, dir))
			}
			write(releaseHosts, targets...)
			tearDown := func() {
				stalled.Close()
				run("rm", "-rf", releaseTree, releaseHosts, fleetHome)
			}
			return []contender{
				{name: "awf", work: releaseWithAwf},
				{name: "50 `rsync -az` at once", target: 2, work: func() { releaseWithRsync("ssh") }},
				{name: "the same on tuned ssh", work: func() { releaseWithRsync("ssh " + tuning) }},
			}, tearDown
		},
		before: func() {
			shell(fmt.Sprintf("rm -rf %s; mkdir -p %[1]s/{1..%d}; chown -R %s %[1]s", fleetHome, fleetSize, user))
		},
		after: func() {
			for i := brokenHosts; i < fleetSize; i++ {
				_, _, dir := fleetHost(i)
				run("diff", "-rq", releaseTree, dir+"/app")
			}
		},
	}
}

func fleetHost(i int) (address string, port int, dir string) {
	port = sshPort
	if i < brokenHosts {
		port = []int{deadPort, stalledPort}[i]
	}
	return fmt.Sprint("10.77.1.", i+1), port, fmt.Sprint(fleetHome, "/", i+1)
}

// copyFirstFiles copies the files of a tree, in order, until they add up to size. It leaves
// out any that would be a large part of that.
func copyFirstFiles(from, to string, size int) {
	left := size
	check(fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if left <= 0 {
			return fs.SkipAll
		}
		content := must(os.ReadFile(filepath.Join(from, name)))
		if len(content) > size/20 {
			return nil
		}
		left -= len(content)
		check(os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o755))
		return os.WriteFile(filepath.Join(to, name), content, 0o644)
	}))
}

// releaseWithAwf counts summaries, of which awf prints one for each host that has the release.
func releaseWithAwf() {
	cmd := newCommand("awf", "sync", releaseTree, "@:"+releaseHosts+":app")
	summaries := bufio.NewScanner(must(cmd.StdoutPipe()))
	defer startGroup(cmd)()
	for range fleetSize - brokenHosts {
		want("having a further summary", summaries.Scan(), true)
	}
}

func releaseWithRsync(ssh string) {
	var sound []*exec.Cmd
	for i := range fleetSize {
		address, port, dir := fleetHost(i)
		cmd := newCommand("rsync", "-az", "-e", fmt.Sprint(ssh, " -p ", port), releaseTree, address+":"+dir+"/app")
		if i < brokenHosts {
			defer startGroup(cmd)()
			continue
		}
		check(cmd.Start())
		sound = append(sound, cmd)
	}
	for _, cmd := range sound {
		check(cmd.Wait())
	}
}

// startGroup starts cmd, and returns a function that kills it with its children.
func startGroup(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(cmd.Start())
	return func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have ended by itself.
		_ = cmd.Wait()
	}
}
