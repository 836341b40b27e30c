package transport

import (
	"fmt"
	"net"
	"os"
	"testing"

	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/testkit/testhost"
)

// buildOnly is a supply of workers for a connection that never gets as far as needing one.
type buildOnly struct{ Workers }

func (buildOnly) Build() string { return "0123456789abcdef" }

// dialError returns why a connection to host has failed.
func dialError(t *testing.T, host string, opts Options) error {
	t.Helper()
	conn, err := Dial(t.Context(), Target{Host: host}, buildOnly{}, opts)
	if err == nil {
		conn.Close()
		t.Fatal("connected")
	}
	return err
}

func TestRefusalsAreMarkedOnEveryRoute(t *testing.T) {
	testhost.SkipIfShort(t, "it runs ssh many times")
	testhost.Need(t, "ssh")
	routes := map[string]func(h *testhost.Host) Options{
		"native": func(*testhost.Host) Options { return Options{SSH: ClientNative} },
		"ssh":    func(*testhost.Host) Options { return Options{SSH: ClientOpenSSH} },
		"quiet ssh": func(*testhost.Host) Options {
			return Options{SSH: ClientOpenSSH, SSHOptions: []string{"LogLevel=QUIET"}}
		},
		"jump":     func(h *testhost.Host) Options { return Options{Jump: h.Alias} },
		"ssh jump": func(h *testhost.Host) Options { return Options{SSH: ClientOpenSSH, Jump: h.Alias} },
		"proxy": func(h *testhost.Host) Options {
			return Options{SSHOptions: []string{"ProxyCommand=ssh -F " + h.ConfigFile + " -W %h:%p " + h.Alias}}
		},
		"via": func(h *testhost.Host) Options { return Options{Via: "ssh -F " + h.ConfigFile + " " + h.Alias} },
	}
	for name, route := range routes {
		t.Run(name, func(t *testing.T) {
			h := testhost.InProcess(t, testhost.Options{})
			opts := route(h)
			if opts.Via == "" {
				opts.ConfigFile = h.ConfigFile
			}
			for _, emptied := range []string{h.AuthorizedKeys, h.KnownHosts} {
				err := os.WriteFile(emptied, nil, 0o600)
				if err != nil {
					t.Fatal(err)
				}
				err = dialError(t, "127.0.0.1", opts)
				if !redial.IsRefused(err) {
					t.Errorf("with an empty %s, this is no refusal: %v", emptied, err)
				}
			}
		})
	}
}

func TestOutageIsNoRefusal(t *testing.T) {
	testhost.Need(t, "ssh")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	port := fmt.Sprint("Port=", listener.Addr().(*net.TCPAddr).Port)
	for _, client := range []Client{ClientNative, ClientOpenSSH} {
		err := dialError(t, "127.0.0.1", Options{SSH: client, ConfigFile: os.DevNull, SSHOptions: []string{port}})
		if redial.IsRefused(err) {
			t.Errorf("%s: this is marked as a refusal: %v", client, err)
		}
	}
}
