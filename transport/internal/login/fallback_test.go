package login

import (
	"context"
	"encoding/pem"
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/testkit/testhost"
)

func needsOpenSSH(err error) bool {
	_, needs := errors.AsType[NeedsOpenSSH](err)
	return needs
}

func TestUnresolvedNameIsLeftToOpenSSH(t *testing.T) {
	host := configure(t, testhost.InProcess(t, testhost.Options{}))
	host.HostName = "pi.invalid"
	noServer := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no server") }
	dialer := Dialer{resolver: &net.Resolver{PreferGo: true, Dial: noServer}}
	_, err := dialer.Dial(t.Context(), host)
	if !errors.Is(err, ErrUnresolved) {
		t.Errorf("without ssh: got %v", err)
	}

	dialer.Fallback = true
	_, err = dialer.Dial(t.Context(), host)
	if !needsOpenSSH(err) {
		t.Errorf("with ssh: got %v", err)
	}
}

func TestLockedKeyIsLeftToTheKeychain(t *testing.T) {
	h := testhost.InProcess(t, testhost.Options{})
	key := privateKey(h.IdentityFile)
	encrypted := must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("secret")))
	write(t, h.IdentityFile, string(pem.EncodeToMemory(encrypted)))

	mac := Dialer{Fallback: true, Keychain: true}
	_, err := mac.Dial(t.Context(), configure(t, h))
	if !needsOpenSSH(err) || h.BytesIn() != 0 {
		t.Errorf("got %v after sending %d bytes", err, h.BytesIn())
	}
	for _, other := range []Dialer{{Fallback: true}, {Keychain: true}} {
		_, err := other.Dial(t.Context(), configure(t, h))
		if err == nil || !strings.Contains(err.Error(), "needs a passphrase") {
			t.Errorf("%+v: got %v", other, err)
		}
	}

	client, err := mac.Dial(t.Context(), configure(t, h, "IdentityAgent="+startAgent(t, 0, key)))
	if err != nil {
		t.Fatalf("with the key in the agent: %v", err)
	}
	client.Close()
}

func TestNoRouteOnAMacNamesLocalNetworkPrivacy(t *testing.T) {
	names := func(goos string, err error) bool {
		return strings.Contains(unreachableAdvice(goos, 22, err), "Local Network")
	}
	if !names("darwin", syscall.EHOSTUNREACH) {
		t.Error("the setting is not named")
	}
	if names("linux", syscall.EHOSTUNREACH) || names("darwin", syscall.ECONNREFUSED) {
		t.Error("the setting is named where it cannot be the cause")
	}
}
