//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestAnAliasWithASlash(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	config, err := os.ReadFile(m.host.ConfigFile)
	must(t, err)
	nested := strings.Replace(string(config), "Host ", "Host prod/web1 ", 1)
	must(t, os.WriteFile(m.host.ConfigFile, []byte(nested), 0o600))
	source := filepath.Join(t.TempDir(), "source")
	must(t, os.WriteFile(source, []byte("hello\n"), 0o600))

	m.awf(t, "cp", source, "prod/web1:one").exits(0)
	m.awf(t, "cp", "prod/web1:one", "ssh://prod%2Fweb1/~/two").exits(0)
	for _, client := range []string{"native", "openssh"} {
		stdout, _ := m.awf(t, "exec", "prod/web1", "--ssh", client, "--", "cat", "two").exits(0)
		wantAll(t, stdout, "hello\n")
	}
}

func TestDoctorListsWhatIsLeftOut(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	doctor := func(flags ...string) string {
		args := append([]string{"doctor", m.target, "-o", "ForwardX11=yes", "-o", "Compression=yes"}, flags...)
		stdout, _ := m.awf(t, args...).exits(0)
		return stdout
	}
	wantAll(t, doctor(), "awf leaves out these SSH settings: ForwardX11, Compression\n")
	wantAll(t, doctor("--json"), `"left_out":["ForwardX11","Compression"]`)
	wantAll(t, doctor("--json", "--ssh", "openssh"), `"left_out":["ForwardX11"]`)
}
