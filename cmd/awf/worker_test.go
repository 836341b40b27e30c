//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awf/awf/cmd/awf/internal/doctor"
	"github.com/awf/awf/internal/testkit/testhost"
)

// profile returns a login shell that runs a start-up script first.
func profile(t *testing.T, script string) string {
	shell := filepath.Join(t.TempDir(), "shell")
	must(t, os.WriteFile(shell, []byte("#!/bin/sh\n"+script+"\nexec /bin/sh \"$@\"\n"), 0o700))
	return shell
}

func (m *machine) worker(t *testing.T, verb string, flags ...string) *process {
	return m.awf(t, append([]string{"worker", verb, m.target}, flags...)...)
}

func TestWorkerInstallByEachMethod(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "scp")
	m := openSSHMachine(t,
		testhost.Options{Config: []string{"MaxSessions 1"}, Home: filepath.Join(t.TempDir(), "it's $a home")})
	must(t, os.Mkdir(m.dir, 0o700))
	for _, flags := range [][]string{
		{"--method", "scp"}, {"--method", "sftp"}, {"--method", "stdin"}, {"--ssh", "openssh", "--method", "sftp"},
	} {
		before := m.host.Logins()
		stdout, _ := m.worker(t, "install", flags...).exits(0)
		wantAll(t, stdout, "installed by "+flags[len(flags)-1]+": "+m.dir+"/.cache/awf/worker-")
		if logins := m.host.Logins() - before; len(flags) == 2 && logins != 1 {
			t.Errorf("%q took %d logins", flags, logins)
		}
		sent := m.host.BytesIn()
		m.script(t, "true").exits(0)
		stdout, _ = m.worker(t, "install", "--json").exits(0)
		wantAll(t, stdout, `"method":null`)
		if m.host.BytesIn()-sent > 64<<10 {
			t.Errorf("%q: the worker was uploaded again", flags)
		}
		stdout, _ = m.worker(t, "status", "--json").exits(0)
		wantAll(t, stdout, `"current":true,"intact":true`)
		m.worker(t, "uninstall").exits(0)
		if left, _ := os.ReadDir(m.dir + "/.cache"); len(left) > 0 {
			t.Errorf("left %v", left)
		}
	}
}

func TestWorkerInstallFallsThrough(t *testing.T) {
	t.Parallel()
	for want, opts := range map[string]testhost.Options{
		"sftp":  {Shell: profile(t, `case $2 in *"scp -t"*) echo no scp here >&2; exit 127 ;; esac`)},
		"stdin": {Shell: profile(t, "echo Welcome")},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			m := openSSHMachine(t, opts)
			_, stderr := m.worker(t, "install", "--method", "scp").exits(1)
			wantAll(t, stderr, "scp failed", "--method stdin")
			stdout, _ := m.worker(t, "install").exits(0)
			wantAll(t, stdout, "installed by "+want)
			if files, _ := os.ReadDir(m.dir + "/.cache/awf"); len(files) != 1 {
				t.Errorf("left %v", files)
			}
		})
	}
	t.Run("no sftp", func(t *testing.T) {
		m := remoteMachine(t, testhost.InProcess(t, testhost.Options{}))
		_, stderr := m.worker(t, "install", "--method", "sftp").exits(1)
		wantAll(t, stderr, "the server has no sftp")
	})
	t.Run("sftp only", func(t *testing.T) {
		m := openSSHMachine(t, testhost.Options{Config: []string{"ForceCommand internal-sftp"}})
		_, stderr := m.worker(t, "install").exits(1)
		wantAll(t, stderr, "allows only sftp")
	})
}

func TestUninstallKeepsTaskRecordsUnlessPurged(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	m.script(t, `mkdir -p .local/state/awf/tasks/$(uname -n) .local/state/awf/tasks/other
		echo mine >.cache/awf/notes`).exits(0)
	count := func() int {
		hosts, _ := os.ReadDir(m.dir + "/.local/state/awf/tasks")
		return len(hosts)
	}
	m.worker(t, "uninstall").exits(0)
	if count() != 2 {
		t.Error("uninstall removed task records")
	}
	stdout, _ := m.worker(t, "uninstall", "--purge").exits(0)
	if _, err := os.Stat(m.dir + "/.cache/awf/notes"); count() != 1 || err != nil ||
		!strings.Contains(stdout, "no worker") {
		t.Errorf("after a purge: %d hosts have records, %v, %s", count(), err, stdout)
	}
}

func TestWorkerCopiedByHand(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	_, stderr := m.awf(t, "exec", m.target, "--worker-path", "~/mine", "--", "true").exits(255)
	wantAll(t, stderr, "is not an executable file", "awf worker build")
	m.awf(t, "worker", "build", "-o", m.dir+"/mine").exits(0)
	if stdout, _ := m.awf(t, "exec", m.target, "--worker-path", "~/mine", "--", "ls",
		"-A").exits(0); stdout != "mine\n" {
		t.Errorf("the home holds %q", stdout)
	}
	m.awf(t, "worker", "build", "plan9/amd64").exits(2)
}

func TestDoctorNamesTheStepThatFails(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	for want, flags := range map[string][]string{
		"config":                               {"-o", "Nonsense=1"},
		"connect":                              {"-o", "ProxyCommand=false"},
		"config,connect,host key":              {"-o", "UserKnownHostsFile=none"},
		"config,connect,host key,auth":         {"-o", "PubkeyAuthentication=no"},
		"config,connect,host key,auth,install": {"--remote-dir", "/dev/null/x"},
		"config,connect,host key,auth,install,round trip": nil,
	} {
		var report doctor.Report
		stdout, _ := m.awf(t, append([]string{"doctor", m.target, "--json"}, flags...)...).exits(min(len(flags), 1))
		must(t, json.Unmarshal([]byte(stdout), &report))
		var steps []string
		for _, step := range report.Steps {
			steps = append(steps, string(step.Name))
		}
		last := report.Steps[len(steps)-1]
		if !strings.HasSuffix(strings.Join(steps, ","), want) || (last.Hint == "") != report.OK {
			t.Errorf("%q: %s", flags, stdout)
		}
	}
}
