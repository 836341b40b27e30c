package login

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"os"
	"slices"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/transport/internal/sshconfig"
)

// offer returns what the native client offers to the host web under a configuration.
func offer(t *testing.T, config string, options ...string) *ssh.ClientConfig {
	t.Helper()
	testhost.Need(t, "ssh")
	flags := sshconfig.Flags{ConfigFile: write(t, t.TempDir()+"/config", config+"\n"), Options: options}
	return must(algorithms(must(sshconfig.Resolve(t.Context(), "", "web", flags))))
}

func TestKeyExchangesKeepTheirOrder(t *testing.T) {
	h := testhost.InProcess(t, testhost.Options{})
	for _, order := range [][]string{
		{ssh.KeyExchangeMLKEM768X25519, ssh.KeyExchangeCurve25519},
		{ssh.KeyExchangeCurve25519, ssh.KeyExchangeMLKEM768X25519},
		{ssh.KeyExchangeECDHP256, ssh.KeyExchangeCurve25519},
	} {
		host := configure(t, h)
		host.KexAlgorithms = order
		got := connect(t, host).Conn.(ssh.AlgorithmsConnMetadata).Algorithms().KeyExchange
		if got != order[0] {
			t.Errorf("%q: negotiated %s", order, got)
		}
	}
}

func TestCiphersKeepTheUsersOrder(t *testing.T) {
	for config, want := range map[string]string{
		"":                               ssh.CipherAES128GCM,
		"Ciphers -aes192-ctr":            ssh.CipherAES128GCM,
		"Ciphers ^aes256-ctr":            ssh.CipherAES256CTR,
		"Host other\nCiphers aes256-ctr": ssh.CipherAES128GCM,
		"Ciphers aes256-ctr,aes128-gcm@openssh.com": ssh.CipherAES256CTR,
	} {
		if got := offer(t, config).Ciphers[0]; got != want {
			t.Errorf("%q: %s comes first, want %s", config, got, want)
		}
	}
}

func TestWeakAlgorithmsMustBeNamed(t *testing.T) {
	for config, want := range map[string][]string{
		"":                                   nil,
		"MACs ^hmac-sha2-512":                nil,
		"MACs -umac*":                        nil,
		"MACs -umac*,*etm*":                  nil,
		"MACs ^hmac-sha1":                    {"hmac-sha1"},
		"MACs hmac-sha2-256,hmac-sha1 # old": {"hmac-sha1"},
		"Host other\nMACs hmac-sha1\nMACs +hmac-sha1\nMACs ^hmac-sha1\nHost *\nMACs ^hmac-sha2-512": nil,
		"Ciphers ^aes256-ctr\nKexAlgorithms ^ecdh-sha2-nistp256\nHostKeyAlgorithms ^rsa-sha2-256":   nil,
		"Ciphers +aes128-cbc":                        {"aes128-cbc"},
		"KexAlgorithms +diffie-hellman-group14-sha1": {"diffie-hellman-group14-sha1"},
		"HostKeyAlgorithms=+ssh-rsa":                 {"ssh-rsa"},
	} {
		c := offer(t, config)
		offered := slices.Concat(c.KeyExchanges, c.Ciphers, c.MACs, c.HostKeyAlgorithms)
		got := slices.DeleteFunc(offered, func(name string) bool { return !isWeak(name) })
		if !slices.Equal(got, want) {
			t.Errorf("%q: offered %q, want %q", config, got, want)
		}
	}
	if got := offer(t, "", "MACs=+hmac-sha1").MACs; !slices.Contains(got, "hmac-sha1") {
		t.Errorf("offered %q despite the option", got)
	}
}

// writeShortRSAKey writes a key of 1024 bits, and returns its file and its public half.
func writeShortRSAKey(t *testing.T) (string, ssh.PublicKey) {
	t.Helper()
	private := must(rsa.GenerateKey(rand.Reader, 1024))
	content := pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))
	return write(t, t.TempDir()+"/rsa", string(content)), must(ssh.NewPublicKey(&private.PublicKey))
}

func TestRequiredRSASizeForAHostKey(t *testing.T) {
	file, _ := writeShortRSAKey(t)
	h := testhost.OpenSSH(t, testhost.Options{Config: []string{"HostKey " + file}})
	requiring := func(bits string) *sshconfig.Host {
		return configure(t, h, "RequiredRSASize="+bits,
			"HostKeyAlgorithms=rsa-sha2-256", "StrictHostKeyChecking=no", "UserKnownHostsFile="+os.DevNull)
	}
	connect(t, requiring("1024"))
	refuse(t, requiring("1025"), "1024 bits", "RequiredRSASize")
}

func TestRequiredRSASizeForTheUsersKey(t *testing.T) {
	file, public := writeShortRSAKey(t)
	authorized := write(t, t.TempDir()+"/authorized_keys", testhost.KeyLine(public))
	h := testhost.OpenSSH(t, testhost.Options{Config: []string{"AuthorizedKeysFile " + authorized}})
	connect(t, configure(t, h, "IdentityFile="+file))
	refuse(t, configure(t, h, "IdentityFile="+file, "RequiredRSASize=2048"), "permission denied", "1024 bits")
}
