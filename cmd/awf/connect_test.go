//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/workerstest"
)

var errorAndHint = regexp.MustCompile(`\Aawf: .+\nhint: .+\n\z`)

// wantError checks that stderr is one line and a hint, with each of the phrases.
func wantError(t *testing.T, stderr string, phrases ...string) {
	t.Helper()
	t.Log(stderr)
	if !errorAndHint.MatchString(stderr) {
		t.Error("want one line and a hint")
	}
	for _, phrase := range phrases {
		if !strings.Contains(stderr, phrase) {
			t.Errorf("want a mention of %q", phrase)
		}
	}
}

func TestSecondContactUploadsNothing(t *testing.T) {
	t.Parallel()
	workerstest.Need(t)
	eachHost(t, func(t *testing.T, m *machine) {
		want, err := exec.Command("uname", "-a").Output()
		must(t, err)
		for contact := 1; contact <= 2; contact++ {
			before := m.host.BytesIn()
			stdout, stderr := m.awf(t, "exec", m.target, "--", "uname", "-a").exits(0)
			sent := m.host.BytesIn() - before
			if uploaded := sent > 64<<10; stdout != string(want) || uploaded != (contact == 1) ||
				m.host.Logins() != contact {
				t.Errorf("contact %d: %d bytes sent, %d logins in all\n%s%s", contact, sent, m.host.Logins(),
					stdout, stderr)
			}
		}
	})
}

func TestUnreachableHost(t *testing.T) {
	t.Parallel()
	m := remoteMachine(t, testhost.InProcess(t, testhost.Options{}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	listener.Close()
	_, stderr := m.awf(t, "exec", "ssh://"+listener.Addr().String(), "--", "true").exits(255)
	wantError(t, stderr, "127.0.0.1", "refused")
}

func TestRefusedLogin(t *testing.T) {
	t.Parallel()
	stranger := testhost.KeyLine(testhost.WriteKey(t, filepath.Join(t.TempDir(), "key")).PublicKey()) + "\n"
	refused := func(t *testing.T, m *machine, file, content string, phrases ...string) {
		t.Helper()
		must(t, os.WriteFile(file, []byte(content), 0o600))
		_, stderr := m.script(t, "touch ran").exits(255)
		wantError(t, stderr, append(phrases, "127.0.0.1")...)
		if entries, _ := os.ReadDir(m.dir); len(entries) > 0 {
			t.Errorf("something ran: the home holds %v", entries)
		}
	}
	t.Run("refused key", func(t *testing.T) {
		eachHost(t, func(t *testing.T, m *machine) { refused(t, m, m.host.AuthorizedKeys, stranger, "id_ed25519") })
	})
	t.Run("unknown host key", func(t *testing.T) {
		eachHost(t, func(t *testing.T, m *machine) { refused(t, m, m.host.KnownHosts, "", "SHA256:", "accept-new") })
	})
	t.Run("changed host key", func(t *testing.T) {
		eachHost(t, func(t *testing.T, m *machine) {
			refused(t, m, m.host.KnownHosts, fmt.Sprintf("[127.0.0.1]:%d %s", m.host.Port, stranger), "changed",
				"known_hosts:1")
		})
	})
}

func TestConnectionFlags(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		dir := filepath.Join(m.dir, "workers")
		args := []string{
			"exec", m.host.User + "@127.0.0.1", "-p", fmt.Sprint(m.host.Port),
			"--remote-dir", dir, "-v", "-c", "ls workers",
		}
		p := m.awf(t, append(args, m.host.Flags()...)...)
		p.Env = append(p.Env, "AWF_SSH_CONFIG=/overridden/by/the/flag")
		if stdout, stderr := p.exits(0); stdout == "" || !strings.Contains(stderr, "level=DEBUG") {
			t.Errorf("stdout %q, stderr %q", stdout, stderr)
		}
	})
}

func TestInterruptWhileConnecting(t *testing.T) {
	t.Parallel()
	m := remoteMachine(t, testhost.InProcess(t, testhost.Options{}))
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	p := m.awf(t, "exec", "ssh://"+silent.Addr().String(), "--", "true").start()
	conn, err := silent.Accept()
	must(t, err)
	defer conn.Close()
	p.signal(syscall.SIGINT)
	p.exits(130)
}

func TestInstalledAwfNeedsNoClone(t *testing.T) {
	t.Parallel()
	testhost.SkipIfShort(t, "it builds awf and a worker")
	clone, bin := t.TempDir(), t.TempDir()
	copySource(t, "../..", clone)
	// With -trimpath the build cache serves a clone in any directory.
	install := exec.CommandContext(t.Context(), "go", "install", "-trimpath", "./cmd/awf")
	install.Dir, install.Env = clone, append(os.Environ(), "GOBIN="+bin, "CGO_ENABLED=0")
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("go install: %v\n%s", err, output)
	}
	must(t, os.RemoveAll(clone))

	eachHost(t, func(t *testing.T, m *machine) {
		m.env = slices.DeleteFunc(m.env, func(v string) bool { return strings.HasPrefix(v, "AWF_WORKER=") })
		if stdout, _ := m.command(t, filepath.Join(bin, "awf"), "exec", m.target, "--", "echo",
			"ok").exits(0); stdout != "ok\n" {
			t.Errorf("stdout is %q", stdout)
		}
	})
}

func copySource(t *testing.T, from, to string) {
	source := os.DirFS(from)
	must(t, fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case entry.IsDir() && (entry.Name()[0] == '.' || path == "dist"):
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(filepath.Join(to, path), 0o700)
		case !entry.Type().IsRegular():
			return nil
		}
		content, err := fs.ReadFile(source, path)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(to, path), content, 0o600)
	}))
}
