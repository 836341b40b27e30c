//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// onHomes runs awf on pretended hosts, each with a home of its own in homes/. A host cannot be
// reached while down/ has its name.
func (m *machine) onHomes(t *testing.T, args ...string) *process {
	m.put(t, "enter-home", `test -e "down/$1" && exit 1
mkdir -p "homes/$1" && cd "homes/$1" || exit
shift
HOME=$PWD exec "$@"`)
	return m.awf(t, append(args, "--via", "sh enter-home %h")...)
}

func putTree(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
}

func wantContent(t *testing.T, root, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(root, name)); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func TestReleaseGoesOutLogsComeBackAndOnlyFailuresAreRetried(t *testing.T) {
	testhost.SkipIfShort(t, "it logs in to four servers")
	testhost.Need(t, "ssh")
	t.Parallel()
	var hosts []*testhost.Host
	var config []string
	for i := range 4 {
		h := testhost.InProcess(t, testhost.Options{})
		hosts = append(hosts, h)
		config = append(config, fmt.Sprintf(
			"Host web%d\nHostName 127.0.0.1\nPort %d\nUser %s\nIdentityFile %s\nUserKnownHostsFile %s\n",
			i, h.Port, h.User, h.IdentityFile, h.KnownHosts))
		putTree(t, h.Home, map[string]string{"log/app.log": fmt.Sprint("log of ", i)})
	}
	m := localMachine(t)
	m.env = append(m.env, "AWF_SSH_CONFIG="+filepath.Join(m.dir, "config"))
	dead := "Host web0\nProxyCommand false\n"
	putTree(t, m.dir, map[string]string{"dist/bin/app": "v2", "config": dead + strings.Join(config, "")})

	// The stalled host is early in the list, and is given up only when the later ones have the release.
	hosts[1].Stall()
	p := m.awf(t, "sync", "dist", "web[0-3]:app", "--failed-to", "failed").start()
	for _, h := range hosts[2:] {
		eventually(t, "a sound host has the release", func() bool {
			_, err := os.Stat(filepath.Join(h.Home, "app/bin/app"))
			return err == nil
		})
	}
	eventually(t, "the stalled host is given up", func() bool {
		hosts[1].Cut()
		_, err := os.Stat(filepath.Join(m.dir, "failed"))
		return err == nil
	})
	stdout, stderr := p.exits(255)
	wantAll(t, stdout, "web2: 3 copied", "web3: 3 copied")
	wantAll(t, stderr, "awf: failed on 2 of 4: web0 (255), web1 (255)\n")

	hosts[1].Restore()
	m.put(t, "config", strings.Join(config, ""))
	stdout, _ = m.awf(t, "sync", "dist", "@failed:app", "--failed-to", "failed").exits(0)
	if want := "web0: 3 copied (2 bytes), 0 deleted, 0 unchanged, 0 failed\n" +
		"web1: 3 copied (2 bytes), 0 deleted, 0 unchanged, 0 failed\n"; sortedLines(stdout) != want {
		t.Errorf("the second attempt printed %q", stdout)
	}
	wantContent(t, m.dir, "failed", "")

	m.awf(t, "cp", "web[0-3]:log/app.log", "logs").exits(0)
	for i, h := range hosts {
		wantContent(t, h.Home, "app/bin/app", "v2")
		wantContent(t, m.dir, fmt.Sprintf("logs/web%d/app.log", i), fmt.Sprint("log of ", i))
	}
}

func TestCopyToAList(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	putTree(t, m.dir, map[string]string{"a": "A", "b": "B", "down/h3": "", "homes/h2/etc": "a file"})

	stdout, stderr := m.onHomes(t, "cp", "a", "b", "h[1-3]:etc", "--json").exits(255)
	for _, target := range []string{"h1", "h2", "h3"} {
		if n := strings.Count(stdout, `"target":"`+target+`"`); n != 1 {
			t.Errorf("%d objects for %s in %s", n, target, stdout)
		}
	}
	wantAll(t, stderr, "failed on 3 of 3: h1 (1), h2 (1), h3 (255)")

	stdout, _ = m.onHomes(t, "cp", "a", "b", "h1,h2:conf/", "--json").exits(0)
	wantAll(t, stdout, `{"target":"h1","source":"local:`, `{"target":"h2","source":"local:`)
	wantContent(t, m.dir, "homes/h1/conf/a", "A")
	wantContent(t, m.dir, "homes/h2/conf/b", "B")

	m.onHomes(t, "cp", "a", "h3:", "--failed-to", "failed").exits(255)
	wantContent(t, m.dir, "failed", "h3\n")

	m.put(t, "inventory", "[web]\none ansible_host=h1\n[db]\ntwo ansible_host=h2\n")
	m.onHomes(t, "cp", "@inventory:web:conf/a", "back").exits(0)
	wantContent(t, m.dir, "back/one/a", "A")
	if entries, _ := os.ReadDir(filepath.Join(m.dir, "back")); len(entries) != 1 {
		t.Errorf("one group brought %v", entries)
	}

	p := m.onHomes(t, "cp", "-", "h1,h2:piped")
	p.Stdin = strings.NewReader("in")
	p.exits(0)
	wantContent(t, m.dir, "homes/h1/piped", "in")
	wantContent(t, m.dir, "homes/h2/piped", "in")

	for _, source := range []string{"missing", "down"} {
		if _, stderr := m.onHomes(t, "cp", source, "h[1-3]:").exits(1); strings.Contains(stderr, "h1") {
			t.Errorf("a fault of the source was left to the hosts: %s", stderr)
		}
	}
}

func TestCopyFromAListStaysInItsDirectory(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	putTree(t, m.dir, map[string]string{"precious": "mine", "homes/h1/app.log": "theirs", "homes/h1/log/old": ""})
	must(t, os.Symlink(filepath.Join(m.dir, "precious"), filepath.Join(m.dir, "homes/h1/log/app.log")))

	m.onHomes(t, "sync", "h[1]:log", "logs").exits(0)
	wantContent(t, m.dir, "logs/h1/old", "")
	_, stderr := m.onHomes(t, "cp", "h[1]:*.log", "logs").exits(1)
	wantAll(t, stderr, "logs/h1/app.log is a link")
	wantContent(t, m.dir, "precious", "mine")
}

func TestCopiesThatNoListCanMake(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	for line, want := range map[string]string{
		"cp a,b:x c,d:y":           "cannot both",
		"cp a,b:x file logs":       "that same list",
		"cp a,b:x -":               "needs a directory",
		"cp a,A:x logs":            "would share a directory",
		"cp file a[2-1]:x":         "not a range",
		"sync . a,b:x --watch":     "not a list",
		"sync a,b:x . --two-way":   "not a list",
		"sync . @missing:x":        "missing",
		"cp file @:./missing:a:bc": "missing",
	} {
		_, stderr := m.onHomes(t, strings.Fields(line)...).exits(2)
		wantAll(t, stderr, want)
	}
}

func TestSlashBeforeTheColonKeepsAPathLocal(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "hosts", "h1\n")

	_, stderr := m.awf(t, "cp", "hosts", "@./hosts:copy").exits(0)
	wantAll(t, stderr, "is a local path", "@:./hosts:copy")
	wantContent(t, m.dir, "@./hosts:copy", "h1\n")

	m.onHomes(t, "cp", "hosts", "@:./hosts:copy").exits(0)
	m.onHomes(t, "cp", "@:./hosts:copy", "back").exits(0)
	wantContent(t, m.dir, "back/h1/copy", "h1\n")
}
