//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/workerstest"
	"github.com/awf/awf/internal/text"
)

// resumingRoute is one way to reach a machine.
type resumingRoute struct {
	*machine
	flags []string
	// edge is the host that the client's own connection goes to.
	edge *testhost.Host
}

func directRoute(t *testing.T, flags ...string) resumingRoute {
	m := openSSHMachine(t, testhost.Options{Env: []string{"TMPDIR=" + testhost.ShortDir(t)}})
	return resumingRoute{machine: m, flags: flags, edge: m.host}
}

func jumpRoute(t *testing.T, flags ...string) resumingRoute {
	r := directRoute(t, flags...)
	r.edge = testhost.OpenSSH(t, testhost.Options{})
	jump, err := os.ReadFile(r.edge.ConfigFile)
	must(t, err)
	target, err := os.ReadFile(r.host.ConfigFile)
	must(t, err)
	jump = bytes.Replace(jump, []byte(" 127.0.0.1\nHostName"), []byte("\nHostName"), 1)
	must(t, os.WriteFile(r.host.ConfigFile, slices.Concat(jump, target), 0o600))
	r.flags = append(r.flags, "-J", r.edge.Alias)
	return r
}

func masterRoute(t *testing.T) resumingRoute {
	r := directRoute(t)
	control := "ControlPath=" + filepath.Join(filepath.Dir(r.host.ConfigFile), "master")
	r.startMaster(t, r.host.Alias, "-o", control)
	r.flags = []string{"--ssh", "openssh", "-o", control}
	return r
}

// startMaster runs a ControlMaster for a host until the test ends.
func (r resumingRoute) startMaster(t *testing.T, alias string, flags ...string) {
	ssh := func(args ...string) *process {
		return r.command(t, "ssh", slices.Concat([]string{"-F", r.host.ConfigFile}, flags, args)...)
	}
	master := ssh("-M", "-N", alias)
	master.Cancel = nil // Its end would release whoever waits on its dead link.
	master.start()
	t.Cleanup(func() {
		_ = master.Process.Kill() // A cut may have ended it.
		_ = master.Wait()
	})
	eventually(t, "the master listens", func() bool { return ssh("-O", "check", alias).Run() == nil })
}

// sudoRoute logs in as nobody, whose session alone sees a rule that allows sudo.
func sudoRoute(t *testing.T) resumingRoute {
	sudo, unshare, setpriv := testhost.Need(t, "sudo"), testhost.Need(t, "unshare"), testhost.Need(t, "setpriv")
	if os.Getuid() != 0 {
		t.Skip("only root can set up a sudo of its own")
	}
	dir := testhost.ShortDir(t)
	const rules = "Defaults !fqdn, !syslog, env_keep += \"TESTHOST\"\n#65534 ALL=(ALL) NOPASSWD: ALL\n"
	must(t, os.WriteFile(dir+"/sudoers", []byte(rules), 0o440))
	enter := fmt.Sprintf(`mount --bind %s/sudoers /etc/sudoers && cd / && PATH=%s:$PATH `+
		`exec %s --reuid 65534 --regid 65534 --clear-groups sh "$@"`, dir, filepath.Dir(sudo), setpriv)
	shell := "#!/bin/sh\nexec " + text.Quote(unshare, "-m", "sh", "-c", enter, "sh") + ` "$@"` + "\n"
	must(t, os.WriteFile(dir+"/shell", []byte(shell), 0o700))
	m := openSSHMachine(t, testhost.Options{Shell: dir + "/shell"})
	return resumingRoute{machine: m, flags: []string{"--sudo"}, edge: m.host}
}

// viaRoute runs ssh as any --via command, which has to keep its arguments apart.
func viaRoute(t *testing.T) resumingRoute {
	r := directRoute(t)
	r.put(t, "via", `#!/bin/sh
for word; do line="$line '$(printf %s "$word" | sed "s/'/'\\\\''/g")'"; done
exec `+text.Quote("ssh", "-F", r.host.ConfigFile, "-o", "ConnectTimeout=3", r.host.Alias)+` "$line"`)
	r.flags = []string{"--via", filepath.Join(r.dir, "via")}
	return r
}

func dropbearRoute(t *testing.T) resumingRoute {
	testhost.Need(t, "ssh")
	m := remoteMachine(t, testhost.Dropbear(t))
	return resumingRoute{machine: m, edge: m.host}
}

func eachRoute(t *testing.T, test func(*testing.T, resumingRoute)) {
	t.Parallel()
	for name, route := range map[string]func(*testing.T) resumingRoute{
		"native":       func(t *testing.T) resumingRoute { return directRoute(t) },
		"openssh":      func(t *testing.T) resumingRoute { return directRoute(t, "--ssh", "openssh") },
		"jump":         func(t *testing.T) resumingRoute { return jumpRoute(t) },
		"openssh-jump": func(t *testing.T) resumingRoute { return jumpRoute(t, "--ssh", "openssh") },
		"master":       masterRoute,
		"sudo":         sudoRoute,
		"via":          viaRoute,
		"dropbear":     dropbearRoute,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, route(t))
		})
	}
}

// exec prepares a resuming "awf exec" of a script that starts in the machine's directory.
func (r resumingRoute) exec(t *testing.T, script string) *process {
	args := []string{"exec", r.target, "--resume", "10m", "--worker-path", workerstest.Path()}
	return r.awf(t, slices.Concat(args, r.flags, []string{"-c", "cd " + text.Quote(r.dir) + "; " + script})...)
}

// remoteShell is a running awf whose command runs each line that it is sent.
type remoteShell struct {
	*process
	input           io.WriteCloser
	output          *bufio.Reader
	command, worker int
}

func (r resumingRoute) startShell(t *testing.T) *remoteShell {
	s := &remoteShell{process: r.exec(t, `while read -r line; do eval "$line"; done; exec sleep 600`)}
	var err error
	s.input, err = s.StdinPipe()
	must(t, err)
	s.output = bufio.NewReader(s.startPiped())
	t.Cleanup(func() {
		_ = s.Process.Kill() // The test may have ended it already.
		_ = s.Wait()
	})
	_, err = fmt.Sscan(s.ask("echo $$ $PPID"), &s.command, &s.worker)
	must(t, err)
	return s
}

// ask runs a command that prints one line, and returns that.
func (s *remoteShell) ask(command string) string {
	s.t.Helper()
	fmt.Fprintln(s.input, command)
	line, err := s.output.ReadString('\n')
	if err != nil {
		s.t.Fatalf("%s: %v, %v: %s", command, err, s.Wait(), &s.stderr)
	}
	return strings.TrimSuffix(line, "\n")
}

// linkDir returns the directory of the worker's socket.
func (s *remoteShell) linkDir() string {
	s.t.Helper()
	return s.ask(`echo "${TMPDIR:-/tmp}"/awf-link-$PPID-*`)
}

func (r resumingRoute) awaitNothingLeft(t *testing.T, paths ...string) {
	t.Helper()
	eventually(t, "the worker has ended", func() bool { return len(r.host.Workers()) == 0 })
	eventually(t, "the guard has ended", func() bool { return len(r.host.Guards()) == 0 })
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s was left", path)
		}
	}
}

func TestEveryRouteCarriesOnExactlyOnce(t *testing.T) {
	eachRoute(t, func(t *testing.T, r resumingRoute) {
		// This is more than the buffers at the two ends hold.
		input := make([]byte, 10<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(input)
		p := r.exec(t, "echo ran >>ran; cat; exit 7")
		p.Stdin = bytes.NewReader(input)
		secondFault := make(chan struct{})
		r.edge.After(1<<20, func() {
			r.edge.Silence()
			r.edge.After(7<<20, func() {
				r.edge.Cut()
				close(secondFault)
			})
		})

		stdout, _ := p.exits(7)
		<-secondFault
		if ran := r.line(t, "ran"); stdout != string(input) || ran != "ran" {
			t.Errorf("got %d bytes of %d, or wrong ones, from the runs %q", len(stdout), len(input), ran)
		}
		r.awaitNothingLeft(t)
	})
}

func TestKilledClientLeavesNothing(t *testing.T) {
	eachRoute(t, func(t *testing.T, r resumingRoute) {
		s := r.startShell(t)
		dir := s.linkDir()
		if _, err := os.Stat(dir); err != nil || len(r.host.Workers()) == 0 || len(r.host.Guards()) == 0 {
			t.Fatalf("workers %v, guards %v, directory: %v", r.host.Workers(), r.host.Guards(), err)
		}
		s.signal(syscall.SIGKILL)
		awaitGone(t, s.command)
		r.awaitNothingLeft(t, dir)
	})
}

func TestLeavingDuringAnOutageLeavesNothing(t *testing.T) {
	eachRoute(t, func(t *testing.T, r resumingRoute) {
		s := r.startShell(t)
		dir := s.linkDir()
		r.edge.Stall()
		s.signal(syscall.SIGKILL)
		awaitGone(t, s.Process.Pid)
		r.edge.Restore()
		awaitGone(t, s.command)
		r.awaitNothingLeft(t, dir)
	})
}

func TestGuardUsesAMasterIfItCannotLogIn(t *testing.T) {
	t.Parallel()
	r := masterRoute(t)
	s := r.startShell(t)
	must(t, os.Truncate(r.host.AuthorizedKeys, 0))
	s.signal(syscall.SIGKILL)
	awaitGone(t, s.command)
	r.awaitNothingLeft(t)
}

func TestExitLeavesNothing(t *testing.T) {
	eachRoute(t, func(t *testing.T, r resumingRoute) {
		r.exec(t, "true").exits(0)
		r.awaitNothingLeft(t)

		// A connection that is closed while data arrives is reset, which can lose the bye.
		p := r.exec(t, "exec cat /dev/zero")
		stdout := p.startPiped()
		_, err := io.CopyN(io.Discard, stdout, 1<<20)
		must(t, err)
		stdout.Close()
		_ = p.Wait() // It ends by its broken pipe.
		r.awaitNothingLeft(t)
	})
}

func TestKilledWorkerIsALostConnectionAndIsSwept(t *testing.T) {
	t.Parallel()
	r := directRoute(t)
	s := r.startShell(t)
	dir := s.linkDir()
	must(t, syscall.Kill(s.worker, syscall.SIGKILL))
	_, stderr := s.exits(255)
	wantAll(t, stderr, "connection lost", "the worker is gone")
	awaitGone(t, s.command)
	r.awaitNothingLeft(t)

	eventually(t, "the worker is reaped", func() bool { return syscall.Kill(s.worker, 0) != nil })
	r.startShell(t)
	eventually(t, "its directory is swept", func() bool {
		_, err := os.Lstat(dir)
		return err != nil
	})
}

func TestAgentAndSocketOutliveALinkAndACleaner(t *testing.T) {
	t.Parallel()
	r := directRoute(t, "-o", "IdentityAgent=SSH_AUTH_SOCK", "-o", "ForwardAgent=yes")
	r.startSSHAgent(t)
	r.command(t, "ssh-add", r.host.IdentityFile).exits(0)
	s := r.startShell(t)
	const listKeys = "ssh-add -l 2>&1 | head -n 1"
	wantAll(t, s.ask(listKeys), "SHA256:")

	r.edge.Cut()
	wantAll(t, s.ask(listKeys), "SHA256:")
	must(t, os.RemoveAll(s.linkDir()))
	r.edge.Cut()
	wantAll(t, s.ask(listKeys), "SHA256:")
}

func TestAnotherUserCannotTakeOrEndAWorker(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can be another user")
	}
	r := directRoute(t)
	s := r.startShell(t)
	dir := s.linkDir()
	open := testhost.ShortDir(t)
	worker, err := os.ReadFile(workerstest.Path())
	must(t, err)
	must(t, os.WriteFile(open+"/worker", worker, 0o755))
	must(t, os.Chmod(open, 0o755))
	must(t, os.Chmod(filepath.Dir(dir), 0o755))

	tryAsNobody := func() {
		for _, request := range []string{"attach", "goodbye"} {
			p := r.command(t, open+"/worker", request, dir+"/socket")
			p.Dir = "/"
			p.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
			if stdout, _ := p.exits(0); strings.Contains(stdout, dir) {
				t.Errorf("%s was greeted by the worker: %q", request, stdout)
			}
		}
		wantAll(t, s.ask("echo still here"), "still here")
	}
	tryAsNobody()
	// Not only the modes of the files keep others out.
	must(t, os.Chmod(dir, 0o755))
	must(t, os.Chmod(dir+"/socket", 0o777))
	tryAsNobody()
}

func TestWithoutAGuardAClosedLinkIsWaitedForBriefly(t *testing.T) {
	t.Parallel()
	r := directRoute(t, "--ssh", "native")
	// Without an ssh program there is no guard, and no configuration is read.
	r.env = slices.DeleteFunc(r.env, func(entry string) bool { return strings.HasPrefix(entry, "AWF_SSH_CONFIG=") })
	r.env = append(r.env, "PATH="+t.TempDir())
	r.flags = append(r.flags, "-i", r.host.IdentityFile, "-o", "UserKnownHostsFile="+r.host.KnownHosts)
	s := r.startShell(t)
	dir := s.linkDir()
	if guards := r.host.Guards(); len(guards) > 0 {
		t.Fatalf("there are guards: %v", guards)
	}

	r.edge.Silence()
	wantAll(t, s.ask("echo resumed"), "resumed")
	s.signal(syscall.SIGKILL)
	_, stderr := s.exits(-1)
	wantAll(t, stderr, "only 5 seconds")
	awaitGone(t, s.command)
	r.awaitNothingLeft(t, dir)
}

func TestAnAgentsTurnsOutliveFaultsAtRandomBytes(t *testing.T) {
	t.Parallel()
	r := directRoute(t)
	r.put(t, "w.star", `
def main(wf):
    agent = wf.agent("a", command='''cat >/dev/null; echo $AWF_OPERATION >>turns
        seq 20000 | "$AWF_WFA" result $AWF_CALL_ID''')
    wf.env.exec("echo >started; until [ -e go ]; do sleep 0.01; done")
    return [len(agent.run("count").value.split()) for _ in range(4)]`)
	p := r.run(t, "--worker-path", workerstest.Path()).start()
	r.line(t, "started")

	// Each answer is over 100 kB, so all four faults strike.
	random := rand.New(rand.NewPCG(1, 0))
	faults := make(chan func(), 4)
	for _, fault := range []func(){r.edge.Cut, r.edge.Silence, r.edge.Cut, r.edge.Silence} {
		faults <- fault
	}
	var arm func()
	arm = func() {
		r.edge.After(20_000+random.Int64N(70_000), func() {
			fault := <-faults
			fault()
			if len(faults) > 0 {
				arm()
			}
		})
	}
	arm()
	r.put(t, "go", "")

	stdout, _ := p.exits(0)
	turns := r.line(t, "turns")
	if stdout != "[20000,20000,20000,20000]\n" || turns != "1\n2\n3\n4" || len(faults) > 0 {
		t.Errorf("got %q from the turns %q, with %d faults to go", stdout, turns, len(faults))
	}
}
