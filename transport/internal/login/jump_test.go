package login

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/transport/internal/sshconfig"
)

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(testhost.Need(t, program), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", program, err, out)
	}
}

// network is three servers, a, b and c, each with its own key and known_hosts.
type network struct {
	a, b, c *testhost.Host
	config  string
}

func newNetwork(t *testing.T, aConfig ...string) *network {
	testhost.Need(t, "ssh")
	return &network{
		a:      testhost.OpenSSH(t, testhost.Options{Config: aConfig}),
		b:      testhost.OpenSSH(t, testhost.Options{}),
		c:      testhost.OpenSSH(t, testhost.Options{}),
		config: t.TempDir() + "/config",
	}
}

// resolveC returns c's configuration with these lines in front.
func (n *network) resolveC(t *testing.T, lines string, flags sshconfig.Flags) *sshconfig.Host {
	for name, h := range map[string]*testhost.Host{"a": n.a, "b": n.b, "c": n.c} {
		_, settings, _ := strings.Cut(string(must(os.ReadFile(h.ConfigFile))), "\n")
		lines += "\nHost " + name + "\n" + settings
	}
	flags.ConfigFile = write(t, n.config, lines)
	return must(sshconfig.Resolve(t.Context(), "", "c", flags))
}

func (n *network) logins() [3]int { return [3]int{n.a.Logins(), n.b.Logins(), n.c.Logins()} }

func (n *network) dial(t *testing.T, host *sshconfig.Host, pool *Pool) error {
	client, err := Dialer{ConfigFile: n.config, Pool: pool}.Dial(t.Context(), host)
	if err != nil {
		return err
	}
	defer client.Close()
	return must(client.NewSession()).Run("true")
}

func TestJumpsTakeTheSameWayAsSSH(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	took := func(login func()) (through [3]int) {
		before := n.logins()
		login()
		for i, count := range n.logins() {
			through[i] = count - before[i]
		}
		return through
	}
	for _, c := range []struct{ lines, jump string }{
		{"Host c\nProxyJump a", ""},
		{"Host c\nProxyJump a,b", ""},
		{"Host c\nProxyJump b\nHost b\nProxyJump a", ""},
		{"Host a\nProxyJump none\nHost *\nProxyJump a", ""},
		{"Host c\nProxyJump a", "b"},
		{"", fmt.Sprintf("ssh://%s@a:%d,%s@b:%d", n.a.User, n.a.Port, n.b.User, n.b.Port)},
		{"Host c\nProxyCommand ssh -F " + n.config + " -W %h:%p b", ""},
	} {
		flags := sshconfig.Flags{Jump: c.jump}
		host := n.resolveC(t, c.lines, flags)
		want := took(func() { run(t, "ssh", append(flags.Args(), "-F", n.config, "c", "true")...) })
		got := took(func() {
			if err := n.dial(t, host, nil); err != nil {
				t.Errorf("%+v: %v", c, err)
			}
		})
		if got != want {
			t.Errorf("%+v: logged in to a, b and c %v times; ssh %v", c, got, want)
		}
	}
}

func TestPoolSharesAndRepairsALogin(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	host := n.resolveC(t, "", sshconfig.Flags{Jump: "a"})
	pool := new(Pool)
	defer pool.Close()
	var group sync.WaitGroup
	for range 5 {
		group.Go(func() {
			if err := n.dial(t, host, pool); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if err := n.dial(t, host, pool); err != nil || n.logins() != [3]int{1, 0, 6} {
		t.Errorf("%v after %v logins", err, n.logins())
	}
	shared, release, _ := pool.share(t.Context(), n.config+"\x00a", nil)
	n.a.Cut()
	_ = shared.Wait()
	release()
	if err := n.dial(t, host, pool); err != nil || n.a.Logins() != 2 {
		t.Errorf("after a cut: %v, with %v logins", err, n.logins())
	}
}

func TestFailuresOnTheWayAreNamed(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, "AllowTcpForwarding no")
	fails := func(lines string, want string) {
		t.Helper()
		err := n.dial(t, n.resolveC(t, lines, sshconfig.Flags{}), nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", lines, err, want)
		}
	}
	fails("Host c\nProxyJump a", "the jump host cannot connect to "+n.c.Addr)
	fails("Host *\nProxyJump a", "circle")
	fails("Host c\nProxyJump b\nHost b\nUserKnownHostsFile none", "jump host b: unknown host key")
	fails("Host c\nProxyJump b\nUserKnownHostsFile none", "unknown host key")
	fails("Host c\nProxyCommand sh -c 'echo token expired >&2'",
		"the ProxyCommand ended while waiting for the server's greeting: token expired")
	fails("Host c\nProxyCommand sleep 600\nConnectTimeout 1", "timed out after 1s waiting for the server's greeting")

	// A tunnel has no deadlines, yet neither a silent host nor a silent jump host holds us.
	host := n.resolveC(t, "Host c\nProxyJump b", sshconfig.Flags{})
	client := must(Dialer{ConfigFile: n.config}.Dial(t.Context(), host))
	n.b.Stall()
	client.Close()
	n.b.Cut()
	n.c.Stall()
	host.ConnectTimeout = 2 * time.Second
	if err := n.dial(t, host, nil); err == nil || !strings.Contains(err.Error(), "timed out") {
		t.Errorf("got %v", err)
	}
}
