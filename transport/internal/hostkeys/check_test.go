package hostkeys

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/transport/internal/sshconfig"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func newKey(t *testing.T) ssh.Signer { return testhost.WriteKey(t, filepath.Join(t.TempDir(), "key")) }

func ecdsaKey() ssh.PublicKey {
	return must(ssh.NewPublicKey(&must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).PublicKey))
}

func load(name string, port int, file string, policy sshconfig.Strictness) *Checker {
	host := &sshconfig.Host{
		HostName:              name,
		Port:                  port,
		UserKnownHostsFiles:   []string{file},
		StrictHostKeyChecking: policy,
	}
	return Load(host, func(string) {})
}

// sshVerdict has ssh judge the server's key by the given file. With no method
// to authenticate by, an accepted key ends in "Permission denied".
func sshVerdict(t *testing.T, h *testhost.Host, file string) error {
	t.Helper()
	out, _ := exec.CommandContext(t.Context(), testhost.Need(t, "ssh"), "-F", h.ConfigFile,
		"-o", "ProxyCommand="+h.OneShotServer(t),
		"-o", "UserKnownHostsFile="+file,
		"-o", "StrictHostKeyChecking=yes",
		"-o", "PubkeyAuthentication=no",
		"-o", "KexAlgorithms=curve25519-sha256",
		h.Alias, "true").CombinedOutput()
	switch said := string(out); {
	case strings.Contains(said, "Permission denied"):
		return nil
	case strings.Contains(said, "REVOKED"):
		return ErrRevoked
	case strings.Contains(said, "HAS CHANGED"):
		return ErrChanged
	case strings.Contains(said, "host key is known"):
		return ErrUnknown
	}
	t.Fatalf("ssh said: %s", out)
	return nil
}

// agreeWithSSH checks that awf and ssh both judge the shown key as each case wants.
// A case is the content of a known_hosts file, whose capitalised words are filled in.
func agreeWithSSH(t *testing.T, h *testhost.Host, shown, authority ssh.PublicKey, cases map[string]error) {
	t.Helper()
	name := fmt.Sprintf("[127.0.0.1]:%d", h.Port)
	fill := strings.NewReplacer("NAME", name, "HASHED", hashName(make([]byte, 20), name),
		"KEY", testhost.KeyLine(plainKey(shown)), "OTHER", testhost.KeyLine(newKey(t).PublicKey()),
		"ECDSA", testhost.KeyLine(ecdsaKey()), "AUTHORITY", testhost.KeyLine(authority))
	for content, want := range cases {
		file := write(t, filepath.Join(t.TempDir(), "known_hosts"), fill.Replace(content))
		_, got := load("127.0.0.1", h.Port, file, sshconfig.Strict).Check(nil, shown)
		if oracle := sshVerdict(t, h, file); !errors.Is(got, want) || oracle != want {
			t.Errorf("%q: got %v, ssh says %v, want %v", content, got, oracle, want)
		}
	}
}

func TestPlainKeysAgreeWithSSH(t *testing.T) {
	h := testhost.OpenSSH(t, testhost.Options{})
	agreeWithSSH(t, h, h.HostKey, newKey(t).PublicKey(), map[string]error{
		"":                               ErrUnknown,
		"NAME KEY":                       nil,
		"HASHED KEY\n":                   nil,
		" \tx,NAME\tKEY a comment\r\n":   nil,
		"junk\n\xff\nNAME a b\nNAME KEY": nil,
		"#NAME KEY":                      ErrUnknown,
		"\ufeffNAME KEY":                 ErrUnknown,
		"@other NAME KEY":                ErrUnknown,
		"* KEY":                          nil,
		"[127.0.0.?]:* KEY":              nil,
		"*,!NAME,!127.* KEY":             ErrUnknown,
		"[127.0.0.1]:1 KEY":              ErrUnknown,
		"127.0.0.1 KEY":                  nil,
		"127.0.0.1 OTHER":                ErrUnknown,
		"127.0.0.1 KEY\nNAME OTHER":      ErrChanged,
		"NAME OTHER":                     ErrChanged,
		"NAME ECDSA":                     ErrChanged,
		"NAME OTHER\nNAME KEY":           nil,
		"@cert-authority * KEY":          ErrUnknown,
		"NAME KEY\n@revoked * KEY":       ErrRevoked,
		"NAME KEY\n@revoked x KEY":       nil,
	})
}

func TestCertificatesAgreeWithSSH(t *testing.T) {
	authority := newKey(t)
	for name, test := range map[string]struct {
		principal string
		before    uint64
		cases     map[string]error
	}{
		"valid": {"127.0.0.1", ssh.CertTimeInfinity, map[string]error{
			"@cert-authority * AUTHORITY":                       nil,
			"@cert-authority 127.0.0.1 AUTHORITY":               nil,
			"@cert-authority * AUTHORITY\nNAME OTHER":           nil,
			"@cert-authority * OTHER":                           ErrUnknown,
			"@cert-authority * OTHER\nNAME KEY":                 nil,
			"NAME AUTHORITY":                                    ErrChanged,
			"@cert-authority * AUTHORITY\n@revoked * AUTHORITY": ErrRevoked,
			"@cert-authority * AUTHORITY\n@revoked * KEY":       ErrRevoked,
		}},
		"expired": {"127.0.0.1", 1, map[string]error{
			"@cert-authority * AUTHORITY":           ErrUnknown,
			"@cert-authority * AUTHORITY\nNAME KEY": nil,
		}},
		"another name": {"elsewhere", ssh.CertTimeInfinity, map[string]error{
			"@cert-authority * AUTHORITY": ErrUnknown,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			keyFile := filepath.Join(t.TempDir(), "key")
			cert := &ssh.Certificate{
				Key: testhost.WriteKey(t, keyFile).PublicKey(), CertType: ssh.HostCert,
				ValidPrincipals: []string{test.principal}, ValidBefore: test.before,
			}
			if err := cert.SignCert(rand.Reader, authority); err != nil {
				t.Fatal(err)
			}
			certFile := write(t, keyFile+"-cert.pub", testhost.KeyLine(cert))
			config := []string{"HostKey " + keyFile, "HostCertificate " + certFile}
			h := testhost.OpenSSH(t, testhost.Options{Config: config})
			agreeWithSSH(t, h, cert, authority.PublicKey(), test.cases)
		})
	}
}

func TestNamesAgreeWithKeygen(t *testing.T) {
	keygen, key := testhost.Need(t, "ssh-keygen"), newKey(t).PublicKey()
	for _, pattern := range []string{
		"WEB.example", "*.example", "w?b.*", "*e*e*e", "*.example,!web.*", "[*.example]:22*", "web", "**",
	} {
		file := write(t, filepath.Join(t.TempDir(), "known_hosts"), pattern+" "+testhost.KeyLine(key)+"\n")
		for _, name := range []string{"web.example", "[web.example]:2200", "db.example"} {
			want := exec.CommandContext(t.Context(), keygen, "-F", name, "-f", file).Run() == nil
			if got := matchHosts(pattern, name); got != want {
				t.Errorf("%q matches %q: %v, but ssh-keygen says %v", pattern, name, got, want)
			}
		}
	}
}

func TestRecordedTypesComeFirst(t *testing.T) {
	file := write(t, filepath.Join(t.TempDir(), "known_hosts"), "web "+testhost.KeyLine(ecdsaKey()))
	got := load("WEB", 22, file, sshconfig.Ask).Prefer([]string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256})
	if len(got) != 2 || got[0] != ssh.KeyAlgoECDSA256 {
		t.Errorf("Prefer = %v", got)
	}
}

func TestPolicies(t *testing.T) {
	key, other := newKey(t).PublicKey(), newKey(t).PublicKey()
	for policy, want := range map[sshconfig.Strictness][2]error{
		sshconfig.Ask:       {ErrUnknown, ErrUnknown},
		sshconfig.Strict:    {ErrUnknown, ErrUnknown},
		sshconfig.AcceptNew: {nil, ErrChanged},
		sshconfig.Off:       {nil, nil},
	} {
		file := filepath.Join(t.TempDir(), ".ssh", "known_hosts")
		_, first := load("web", 22, file, policy).Check(nil, key)
		suspect, second := load("web", 22, file, policy).Check(nil, other)
		if !errors.Is(first, want[0]) || !errors.Is(second, want[1]) || suspect != (policy == sshconfig.Off) {
			t.Errorf("policy %d: got %v, then %v (suspect: %v), want %v", policy, first, second, suspect, want)
		}
	}
}

func TestRecordingKeepsTheFileWhole(t *testing.T) {
	key := newKey(t).PublicKey()
	old := "old " + testhost.KeyLine(key)
	separators := map[string]string{"": "", old: "\n", old + "\n": "", old + "\r\n": "", "# torn": "\n"}
	for before, separator := range separators {
		file := write(t, filepath.Join(t.TempDir(), "known_hosts"), before)
		var writers sync.WaitGroup
		for range 8 {
			writers.Go(func() { load("web", 2200, file, sshconfig.AcceptNew).Accept(key) })
		}
		writers.Wait()
		want := before + separator + "[web]:2200 " + testhost.KeyLine(key) + "\n"
		if got := string(must(os.ReadFile(file))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOddNameIsNotRecordedAsAPattern(t *testing.T) {
	key, file := newKey(t).PublicKey(), filepath.Join(t.TempDir(), "known_hosts")
	load("*", 22, file, sshconfig.AcceptNew).Accept(key)
	_, same := load("*", 22, file, sshconfig.Strict).Check(nil, key)
	_, other := load("web", 22, file, sshconfig.Strict).Check(nil, key)
	if same != nil || !errors.Is(other, ErrUnknown) {
		t.Errorf("the same name: %v; another: %v", same, other)
	}
}

func TestRevokedHostKeys(t *testing.T) {
	key := newKey(t).PublicKey()
	revoking := write(t, filepath.Join(t.TempDir(), "revoked"), testhost.KeyLine(key))
	for _, files := range [][]string{{revoking}, {os.DevNull, revoking}, {revoking, os.DevNull}} {
		c := load("web", 22, os.DevNull, sshconfig.Off)
		c.host.RevokedHostKeys = files
		if _, err := c.Check(nil, key); !errors.Is(err, ErrRevoked) {
			t.Errorf("%q: got %v, want %v", files, err, ErrRevoked)
		}
	}
}
