//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The lab's own /run is in memory, and holds both users' homes.
const (
	clientHome = "/run/client"
	serverHome = "/run/bench"
	user       = "bench"
	sshdLog    = "/run/sshd.log"
)

// lab is a client, an sshd with its defaults, and a user whose shell reads no start-up file.
type lab struct {
	disk string // for what is too large for memory
	tree string // the source tree that is copied
}

func newLab(disk, tree string) *lab {
	check(unix.Mount("lab", "/run", "tmpfs", 0, "mode=755"))
	for _, dir := range []string{"/run/sshd", clientHome + "/.ssh", serverHome + "/.ssh"} {
		check(os.MkdirAll(dir, 0o755))
	}
	write("/run/passwd",
		"root:*:0:0::"+clientHome+":/bin/sh",
		"sshd:*:100:65534::/run/sshd:/bin/false",
		user+":*:2000:2000::"+serverHome+":/bin/sh")
	check(unix.Mount("/run/passwd", "/etc/passwd", "", unix.MS_BIND, ""))
	path := disk + ":" + os.Getenv("PATH")
	os.Clearenv()
	check(os.Setenv("PATH", path))
	check(os.Setenv("HOME", clientHome))
	check(os.Setenv("AWF_WORKER", disk+"/awf-worker"))
	check(os.Chdir(clientHome))

	for _, key := range []string{"/run/host_key", clientHome + "/.ssh/id_ed25519"} {
		run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	}
	write(serverHome+"/.ssh/authorized_keys", read(clientHome+"/.ssh/id_ed25519.pub"))
	write(clientHome+"/.ssh/known_hosts", "* "+read("/run/host_key.pub"))
	write(clientHome+"/.ssh/config", "User "+user, "BatchMode yes")
	write("/run/sshd_config",
		"HostKey /run/host_key", "PidFile none", "MaxStartups 1000", "Subsystem sftp internal-sftp")
	check(os.Chmod(disk, 0o755))
	check(os.MkdirAll(disk+"/data", 0o700))
	run("chown", "-R", user, serverHome, disk+"/data")

	check(exec.Command(must(exec.LookPath("sshd")), "-D", "-f", "/run/sshd_config", "-E", sshdLog).Start())
	waitUntil("sshd listens", func() bool {
		conn, err := net.Dial("tcp", nearHost+":22")
		return err == nil && conn.Close() == nil
	})
	run("awf", "worker", "install", nearHost)
	return &lab{disk: disk, tree: tree}
}

func write(path string, lines ...string) {
	check(os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
}

func read(path string) string { return strings.TrimSpace(string(must(os.ReadFile(path)))) }

// newCommand leaves AWF_WORKER out of the environment: only the library needs that, since the awf
// command carries its own workers.
func newCommand(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + clientHome}
	return cmd
}

// run runs a program that must succeed, and returns its output.
func run(argv ...string) string {
	cmd := newCommand(argv...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		check(fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, &stderr))
	}
	return strings.TrimSpace(stdout.String())
}

func shell(script string) string { return run("bash", "-o", "pipefail", "-ec", script) }

func waitUntil(what string, holds func() bool) {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			check(fmt.Errorf("gave up waiting until %s", what))
		}
	}
}

func want[T comparable](what string, got, wanted T) {
	if got != wanted {
		check(fmt.Errorf("%s is %v, not %v", what, got, wanted))
	}
}
