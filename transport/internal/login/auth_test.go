package login

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/transport/internal/sshconfig"
)

const (
	password     = "correct horse"
	passwordHash = "$6$awftests$.vhg9DijJjj7S9yhpYx0PdsermhEDMwvi.XYjQXAh/xnPghLfHJaRqH2qXbsY7e3vrEl0Xl8/Ra0/Ku9OTGGO0"
)

// user answers questions from a list, and remembers them.
type user struct {
	answers, asked []string
}

func (u *user) dialer() Dialer {
	return Dialer{Ask: func(_ context.Context, _, question string, _ bool) (string, error) {
		u.asked = append(u.asked, question)
		if len(u.asked) > len(u.answers) {
			return "", errors.New("the user gave up")
		}
		return u.answers[len(u.asked)-1], nil
	}}
}

// logIn returns the questions that a login with these answers asked, and its error.
func logIn(t *testing.T, host *sshconfig.Host, answers ...string) (asked []string, err error) {
	u := &user{answers: answers}
	client, err := u.dialer().Dial(t.Context(), host)
	if err == nil {
		client.Close()
	}
	return u.asked, err
}

func wantLogin(t *testing.T, host *sshconfig.Host, failure string, answers ...string) (asked []string) {
	t.Helper()
	asked, err := logIn(t, host, answers...)
	if (err == nil) != (failure == "") || err != nil && !strings.Contains(err.Error(), failure) {
		t.Errorf("got %v, want %q", err, failure)
	}
	if len(asked) != len(answers) {
		t.Errorf("asked %q, want %d questions", asked, len(answers))
	}
	return asked
}

// passwordHost is an sshd, run as a ProxyCommand, that alone sees a shadow file
// in which the user has a password.
func passwordHost(t *testing.T, config ...string) (*testhost.Host, *sshconfig.Host) {
	t.Parallel()
	unshare := testhost.Need(t, "unshare")
	if os.Getuid() != 0 {
		t.Skip("only root's sshd can check a password")
	}
	h := testhost.OpenSSH(t, testhost.Options{Config: append(config, "PermitRootLogin yes")})
	dir := filepath.Dir(h.ConfigFile)
	shadow := write(t, dir+"/shadow", h.User+":"+passwordHash+":19000::::::\n")
	return h, configure(t, h, "BatchMode=no", fmt.Sprintf(
		"ProxyCommand=%s -m sh -c 'mount --bind %s /etc/shadow && exec %s -i -f %s/sshd_config -E /dev/null'",
		unshare, shadow, testhost.Need(t, "sshd"), dir))
}

func TestPassword(t *testing.T) {
	h, host := passwordHost(t, "PasswordAuthentication yes", "PubkeyAuthentication no")
	asked := wantLogin(t, host, "", "wrong", password)
	if asked[0] != h.User+"@127.0.0.1's password: " || !strings.Contains(asked[1], "refused") {
		t.Errorf("asked %q", asked)
	}
	host.NumberOfPasswordPrompts = 2
	wantLogin(t, host, "what you typed was refused", "wrong", "wrong")
	if _, err := logIn(t, host); err == nil || err.Error() != "the user gave up" {
		t.Errorf("got %v", err)
	}
	host.BatchMode = true
	refuse(t, host, "only password", "SSH_ASKPASS")

	// A changed key that is let through gets no password.
	host.BatchMode, host.StrictHostKeyChecking = false, sshconfig.Off
	write(t, h.KnownHosts, "* "+testhost.KeyLine(testhost.WriteKey(t, t.TempDir()+"/key").PublicKey()))
	wantLogin(t, host, "permission denied")
}

func TestKeyThenSecondFactor(t *testing.T) {
	said, _ := exec.Command(testhost.Need(t, "sshd"), "-t", "-f", os.DevNull, "-o", "UsePAM=yes").CombinedOutput()
	if strings.Contains(string(said), "Unsupported option") {
		t.Skip("this sshd was built without PAM")
	}
	h, host := passwordHost(t, "UsePAM yes", "KbdInteractiveAuthentication yes",
		"AuthenticationMethods publickey,keyboard-interactive")
	if asked := wantLogin(t, host, "", password); asked[0] != "("+h.User+"@127.0.0.1) Password: " {
		t.Errorf("asked %q", asked)
	}
	host.BatchMode = true
	refuse(t, host, "accepted publickey but also wants keyboard-interactive")
}

func keygen(t *testing.T, file string, flags ...string) string {
	t.Helper()
	run(t, "ssh-keygen", append(flags, "-q", "-a", "1", "-N", "secret", "-f", file)...)
	return file
}

func TestPassphraseIsAskedOnlyForAnAcceptedKey(t *testing.T) {
	h := testhost.OpenSSH(t, testhost.Options{})
	dir := t.TempDir()
	useless, useful := keygen(t, dir+"/useless", "-t", "ed25519"), keygen(t, dir+"/useful", "-t", "rsa", "-b", "2048")
	old := keygen(t, dir+"/old", "-t", "ecdsa", "-m", "PEM")
	write(t, h.AuthorizedKeys, string(must(os.ReadFile(useful+".pub")))+string(must(os.ReadFile(old+".pub"))))
	host := configure(t, h, "BatchMode=no")

	host.IdentityFiles = []string{useless, useful}
	if asked := wantLogin(t, host, "", "typo", "secret"); !strings.Contains(asked[0], useful) {
		t.Errorf("asked %q", asked)
	}
	wantLogin(t, host, "the passphrase was wrong", "a", "b", "c")
	wantLogin(t, host, "it needs a passphrase", "")

	// Without its public half, the old format has to be unlocked first.
	os.Remove(old + ".pub")
	host.IdentityFiles = []string{old}
	wantLogin(t, host, "", "secret")

	u := &user{answers: []string{"secret"}}
	dialer := u.dialer()
	dialer.Pool = new(Pool)
	defer dialer.Pool.Close()
	var logins sync.WaitGroup
	for range 4 {
		logins.Go(func() {
			if client, err := dialer.Dial(t.Context(), host); err != nil {
				t.Error(err)
			} else {
				client.Close()
			}
		})
	}
	logins.Wait()
	if len(u.asked) != 1 {
		t.Errorf("logins that share a pool asked %q", u.asked)
	}
}

func TestUnknownHostIsAskedAbout(t *testing.T) {
	h := testhost.InProcess(t, testhost.Options{})
	write(t, h.KnownHosts, "")
	host := configure(t, h, "BatchMode=no")
	host.ConnectTimeout = time.Second
	var asked []string
	dial := func(answer bool, thinking time.Duration) error {
		client, err := Dialer{Confirm: func(_ context.Context, _, _, fingerprint string) (bool, error) {
			asked = append(asked, fingerprint)
			time.Sleep(thinking)
			return answer, nil
		}}.Dial(t.Context(), host)
		if err == nil {
			client.Close()
		}
		return err
	}
	host.StrictHostKeyChecking = sshconfig.Strict
	if dial(true, 0) == nil {
		t.Error("StrictHostKeyChecking=yes let an unknown key through")
	}
	host.StrictHostKeyChecking = sshconfig.Ask
	if dial(false, 0) == nil {
		t.Error("a declined key was let through")
	}
	// Time at a prompt does not count, and the answer is remembered.
	if err := errors.Join(dial(true, 3*host.ConnectTimeout/2), dial(false, 0)); err != nil {
		t.Error(err)
	}
	if fingerprint := ssh.FingerprintSHA256(h.HostKey); !slices.Equal(asked, []string{fingerprint, fingerprint}) {
		t.Errorf("asked about %q", asked)
	}
}

func TestConfirmedHostKeyNeedsTheUserOnlyIfNotRecorded(t *testing.T) {
	h := testhost.InProcess(t, testhost.Options{})
	write(t, h.KnownHosts, "")
	dialer := Dialer{Confirm: func(context.Context, string, string, string) (bool, error) { return true, nil }}
	for file, want := range map[string]bool{h.KnownHosts: false, os.DevNull: true, t.TempDir(): true} {
		host := configure(t, h, "BatchMode=no")
		host.StrictHostKeyChecking = sshconfig.Ask
		host.UserKnownHostsFiles = []string{file}
		client, err := dialer.Dial(t.Context(), host)
		if err != nil {
			t.Fatal(err)
		}
		client.Close()
		if client.Prompted != want {
			t.Errorf("with %s, Prompted is %v", file, client.Prompted)
		}
	}
}

func TestKerberosTicketHandsOverToOpenSSH(t *testing.T) {
	h := testhost.OpenSSH(t, testhost.Options{Config: []string{"GSSAPIAuthentication yes"}})
	write(t, h.AuthorizedKeys, "")
	host := configure(t, h, "GSSAPIAuthentication=yes")
	klist := filepath.Join(t.TempDir(), "klist")
	t.Setenv("PATH", filepath.Dir(klist))
	for status, want := range []bool{true, false} {
		if err := os.WriteFile(klist, fmt.Appendln(nil, "#!/bin/sh\nexit", status), 0o700); err != nil {
			t.Fatal(err)
		}
		if _, err := (Dialer{Fallback: true}).Dial(t.Context(), host); errors.Is(err, NeedsOpenSSH("GSSAPI")) != want {
			t.Errorf("with klist exiting %d: %v", status, err)
		}
	}
}
