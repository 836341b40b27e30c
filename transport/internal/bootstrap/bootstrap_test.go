//go:build unix

package bootstrap

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/workerstest"
)

func (h *host) cache() string { return h.home + "/.cache/awf" }

func (h *host) fallback(parent string) string {
	return fmt.Sprintf("%s/%s/awf-%d", h.root, parent, os.Geteuid())
}

func TestScriptNeedsNoEscapes(t *testing.T) {
	if line := oneLine(script); strings.ContainsAny(line, "'\\!\n") {
		t.Errorf("the script holds a character that some login shell changes: %s", line)
	}
}

func TestLoginShells(t *testing.T) {
	for _, shell := range []string{"sh", "bash", "zsh", "fish", "tcsh"} {
		t.Run(shell, func(t *testing.T) {
			const awkward = `it's "a" $dir! \\ * [x] é`
			h := newHost(t)
			h.shell, h.opts.Dir = testhost.Need(t, shell), "~/"+awkward
			h.wantInstall(filepath.Join(h.home, awkward))
		})
	}
}

func TestBusyboxWithoutGzip(t *testing.T) {
	h := newHost(t)
	h.path = h.root + "/bin"
	for _, applet := range []string{"sh", "uname", "id", "ls", "mkdir", "chmod", "rm", "head", "cat"} {
		must(t, os.Symlink(testhost.Need(t, "busybox"), filepath.Join(h.path, applet)))
	}
	h.wantInstall(h.cache())
}

func TestNoiseIsSkipped(t *testing.T) {
	h := newHost(t)
	h.profile = `head -c 300000 /dev/urandom; head -c 300000 /dev/urandom >&2; printf "no newline"; `
	h.wantInstall(h.cache())
}

func TestRepair(t *testing.T) {
	h := newHost(t)
	path := h.wantInstall(h.cache())
	intact, err := os.ReadFile(path)
	must(t, err)
	flipped := bytes.Clone(intact)
	flipped[len(flipped)-1] ^= 1
	for _, damaged := range [][]byte{nil, intact[:len(intact)/2], flipped, []byte("echo hello\n")} {
		must(t, os.WriteFile(path, damaged, 0o700))
		h.wantInstall(h.cache())
	}
	must(t, os.Chmod(path, 0o600))
	h.wantInstall(h.cache())
}

func TestOnlyDamageTakesASecondCommand(t *testing.T) {
	h := newHost(t)
	path := h.wantInstall(h.cache())
	if got := h.launches.Swap(0); got != 2 {
		t.Errorf("a first and a second contact took %d commands, want one each", got)
	}
	must(t, os.WriteFile(path+".new", []byte("#!/bin/sh\nkill -KILL $$\n"), 0o700))
	must(t, os.Rename(path+".new", path))
	must(t, h.contact())
	if got := h.launches.Load(); got != 2 {
		t.Errorf("replacing a worker that crashes took %d commands, want 2", got)
	}
	h.onlyWorker(h.cache())
}

func TestConcurrentFirstContacts(t *testing.T) {
	workerstest.Need(t)
	h := newHost(t)
	var contacts errgroup.Group
	for range 12 {
		contacts.Go(h.contact)
	}
	must(t, contacts.Wait())
	h.onlyWorker(h.cache())
}

func TestFallback(t *testing.T) {
	for name, spoil := range map[string]func(*host){
		"missing home": func(h *host) { h.home += "/missing" },
		"no cache":     func(h *host) { must(h.t, os.WriteFile(h.home+"/.cache", nil, 0o600)) },
		"noexec": func(h *host) {
			h.replace("chmod", `case $2 in "$HOME"/*) ;; *) exec $real "$@" ;; esac`)
		},
		"full disk": func(h *host) {
			h.replace("gzip", `mkdir "$HOME/filled" 2>/dev/null || exec $real "$@"; echo no space >&2; exit 1`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			spoil(h)
			h.wantInstall(h.fallback("tmp"))
			if litter, _ := os.ReadDir(h.cache()); len(litter) > 0 {
				t.Errorf("left %v behind", litter)
			}
		})
	}
}

func TestEveryPlaceTriedIsNamed(t *testing.T) {
	h := newHost(t)
	h.home += "/missing"
	h.wantInstall(h.fallback("tmp"))
	// Each of these holds a good worker, which must not be run.
	must(t, os.Rename(h.fallback("tmp"), h.root+"/private"))
	must(t, os.Symlink(h.root+"/private", h.fallback("tmp")))
	must(t, os.CopyFS(h.fallback("var-tmp"), os.DirFS(h.root+"/private")))
	must(t, os.Chmod(h.fallback("var-tmp"), 0o777))
	must(t, os.WriteFile(h.fallback("shm"), nil, 0o600))
	h.wantFailure(
		h.home+": the home directory does not exist",
		h.fallback("tmp")+": belongs to someone else, is open to others or is a link",
		h.fallback("var-tmp")+": belongs to",
		h.fallback("shm")+": mkdir",
		"--remote-dir")
}

func TestReasonOfSeveralLinesIsKept(t *testing.T) {
	h := newHost(t)
	h.replace("gzip", `printf "\ngzip: stdout: No space left\n*\n" >&2; exit 1`)
	h.wantFailure(h.cache() + ": gzip: stdout: No space left *; ")
}

// wrongWorkers supplies content with the hash of something else.
type wrongWorkers struct {
	Workers
	content []byte
}

func (w wrongWorkers) Load(context.Context, string, string) ([]byte, [sha256.Size]byte, error) {
	var buf bytes.Buffer
	z, _ := gzip.NewWriterLevel(&buf, gzip.NoCompression)
	_, _ = z.Write(w.content)
	err := z.Close()
	return buf.Bytes(), sha256.Sum256(nil), err
}

func TestBadUploadIsNotKept(t *testing.T) {
	intact, err := os.ReadFile(workerstest.Need(t))
	must(t, err)
	for content, want := range map[string]string{
		string(intact):     "SHA-256",
		"":                 "self-check",
		"\x7fELF\x00\x00n": "AWF_WORKER",
	} {
		h := newHost(t)
		h.workers = wrongWorkers{realWorkers, []byte(content)}
		h.wantFailure("does not run", want)
		if litter, _ := os.ReadDir(h.cache()); len(litter) > 0 {
			t.Errorf("left %v behind", litter)
		}
	}
}

func TestUnfitHosts(t *testing.T) {
	for _, tt := range []struct{ profile, uname, want string }{
		{profile: `printf "\033[1mgo away\n"; echo really >&2; exit; `, want: `\x1b[1mgo away\nreally`},
		{profile: "echo This service allows sftp connections only.; exit 1; ", want: "allows only sftp"},
		{profile: "echo exec is not recognized as a command >&2; exit 1; ", want: "Windows"},
		{uname: "MINGW64_NT-10.0 x86_64", want: "Windows"},
		{uname: "SunOS i86pc", want: `system, "SunOS"`},
		{uname: "Linux vax", want: `CPU, "vax"`},
	} {
		h := newHost(t)
		h.profile = tt.profile
		h.replace("uname", "echo "+tt.uname)
		h.wantFailure(tt.want)
	}
}

func TestTimeLimitsNameTheStep(t *testing.T) {
	t.Run("start-up file reads stdin", func(t *testing.T) {
		h := newHost(t)
		h.profile, h.opts.WaitLimit = "read -r answer; ", 100*time.Millisecond
		h.wantFailure("timed out after 100ms", "reads stdin")
	})
	t.Run("upload stalls", func(t *testing.T) {
		workerstest.Need(t) // only a real worker is large enough to fill the pipe
		h := newHost(t)
		h.opts.WaitLimit = 3 * time.Second
		h.replace("head", "exec sleep 600")
		h.wantFailure("timed out", "take more of the worker")
	})
}

func TestCancel(t *testing.T) {
	h := newHost(t)
	h.profile = "read -r answer; "
	ctx, cancel := context.WithCancel(t.Context())
	launch := func(ctx context.Context, cmd Command) (Process, error) {
		defer cancel()
		return h.launch(ctx, cmd)
	}
	if _, err := Start(ctx, launch, h.workers, h.opts); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

func TestChosenDirectoryIsTheOnlyOne(t *testing.T) {
	h := newHost(t)
	h.home += "/missing"
	var notices strings.Builder
	h.opts.Notices = &notices
	h.wantInstall(h.fallback("tmp"))
	if strings.Count(notices.String(), "temporary directory") != 1 {
		t.Errorf("the fallback was announced as %q", &notices)
	}
	h.opts.Dir = h.root + "/chosen"
	worker := h.wantInstall(h.opts.Dir)
	must(t, os.Chmod(h.opts.Dir, 0o777))
	if os.Chown(worker, 12345, -1) != nil {
		must(t, os.Remove(worker))
	}
	h.wantFailure(h.opts.Dir + ": anyone may write there")
}
