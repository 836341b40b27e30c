package login

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/awf/awf/internal/testkit/testhost"
)

// startAgent serves keys, after a crowd of others that no host accepts.
func startAgent(t *testing.T, crowd int, keys ...crypto.PrivateKey) (socket string) {
	t.Helper()
	held := agent.NewKeyring()
	for range crowd {
		_, key, _ := ed25519.GenerateKey(nil)
		keys = slices.Insert(keys, 0, crypto.PrivateKey(key))
	}
	for _, key := range keys {
		if err := held.Add(agent.AddedKey{PrivateKey: key}); err != nil {
			t.Fatal(err)
		}
	}
	dir := must(os.MkdirTemp("/tmp", "agent")) // TMPDIR may be too long for a socket's path
	socket = filepath.Join(dir, "socket")
	listener := must(net.Listen("unix", socket))
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() {
				defer conn.Close()
				_ = agent.ServeAgent(held, conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
		os.RemoveAll(dir)
	})
	return socket
}

func privateKey(file string) crypto.PrivateKey {
	return must(ssh.ParseRawPrivateKey(must(os.ReadFile(file))))
}

func TestRefusalSaysWhatWasTried(t *testing.T) {
	testhost.Each(t, testhost.Options{}, func(t *testing.T, h *testhost.Host) {
		write(t, h.AuthorizedKeys, "")
		junk := write(t, t.TempDir()+"/junk", "junk")
		refuse(t, configure(t, h, "IdentityFile=/no/key", "IdentityFile="+junk, "IdentityAgent="+t.TempDir()+"/gone"),
			"permission denied for "+h.User, "tried "+h.IdentityFile, "/no/key (no such file", junk, "the agent (")
	})
}

func TestAgent(t *testing.T) {
	testhost.Each(t, testhost.Options{}, func(t *testing.T, h *testhost.Host) {
		host := configure(t, h, "IdentityAgent="+startAgent(t, 2, privateKey(h.IdentityFile)))
		host.IdentityFiles = nil
		refuse(t, host, "no key to offer")
		host.IdentitiesOnly = false
		connect(t, host)
	})
}

func TestCrowdedAgent(t *testing.T) {
	testhost.Each(t, testhost.Options{}, func(t *testing.T, h *testhost.Host) {
		host := configure(t, h, "IdentitiesOnly=no", "IdentityAgent="+startAgent(t, 30, privateKey(h.IdentityFile)))
		ring := loadKeyring(t.Context(), host, time.Minute)
		ring.close()
		if len(ring.keys) != 31 || ring.keys[0].name != h.IdentityFile {
			t.Errorf("would offer %s", keyNames(ring.keys))
		}
		host.IdentityFiles = []string{h.IdentityFile + ".pub"}
		connect(t, host)
		host.IdentityFiles = nil
		refuse(t, host, "authentication failures", "agent key SHA256:", "IdentitiesOnly=yes")
	})
}

func TestEncryptedKeyNeedsTheAgent(t *testing.T) {
	h := testhost.InProcess(t, testhost.Options{})
	key := privateKey(h.IdentityFile)
	encrypted := must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("secret")))
	write(t, h.IdentityFile, string(pem.EncodeToMemory(encrypted)))
	refuse(t, configure(t, h), "needs a passphrase", "ssh-add "+h.IdentityFile)
	connect(t, configure(t, h, "IdentityAgent="+startAgent(t, 0, key)))
}

func TestRSAKeysAndCertificates(t *testing.T) {
	dir := t.TempDir()
	authority := testhost.WriteKey(t, dir+"/authority")
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	public := must(ssh.NewPublicKey(&key.PublicKey))
	file := write(t, dir+"/rsa", string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, "")))))
	config := []string{"TrustedUserCAKeys " + dir + "/authority.pub", "HostKey " + file}
	h := testhost.OpenSSH(t, testhost.Options{Config: config})
	host := configure(t, h)
	host.IdentityFiles = []string{file}
	refuse(t, host, "tried "+file)

	cert := &ssh.Certificate{
		Key:             public,
		CertType:        ssh.UserCert,
		ValidPrincipals: []string{h.User},
		ValidBefore:     ssh.CertTimeInfinity,
	}
	if err := cert.SignCert(rand.Reader, authority); err != nil {
		t.Fatal(err)
	}
	write(t, file+"-cert.pub", testhost.KeyLine(cert))
	connect(t, host)

	// The key in the agent alone, and the server's second host key alone on record.
	write(t, h.KnownHosts, "* "+testhost.KeyLine(public))
	host.IdentityFiles = nil
	host.CertificateFiles = []string{file + "-cert.pub"}
	host.IdentityAgent = startAgent(t, 0, key)
	connect(t, host)
}

func TestServerThatWantsTwoKeys(t *testing.T) {
	h := testhost.OpenSSH(t, testhost.Options{Config: []string{"AuthenticationMethods publickey,publickey"}})
	refuse(t, configure(t, h), "accepted publickey but also wants publickey")
	second := t.TempDir() + "/second"
	secondLine := testhost.KeyLine(testhost.WriteKey(t, second).PublicKey())
	write(t, h.AuthorizedKeys, string(must(os.ReadFile(h.AuthorizedKeys)))+secondLine)
	connect(t, configure(t, h, "IdentityFile="+second))
}
