//go:build unix

package windowsclient

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/awf/awf/internal/testkit/testhost"
)

const standIn = "cmd/awf/internal/windowsclient/testdata/ssh"

// The settings are spelt as by ssh.exe -G, with its line ends and its name for C:\ProgramData.
func (c client) testSettingsFromSSH(t *testing.T) {
	write(t, c.Path("C:/Open SSH/ssh.exe"), read(t, c.Path(c.Build(t, standIn))))
	write(t, c.Path("C:/ProgramData/ssh/ssh_known_hosts"), read(t, c.host.KnownHosts))
	write(t, c.home("work key"), read(t, c.host.IdentityFile))
	settings := []string{
		"user " + c.host.User,
		"hostname 127.0.0.1",
		fmt.Sprint("port ", c.host.Port),
		"serveralivecountmax 3",
		"numberofpasswordprompts 3",
		"stricthostkeychecking true",
		"hostkeyalgorithms ssh-ed25519",
		"pubkeyacceptedalgorithms ssh-ed25519",
		"kexalgorithms curve25519-sha256",
		"ciphers aes128-ctr",
		"macs hmac-sha2-256",
		`identityfile ~\work key`,
		`userknownhostsfile C:\users\Jo Doé/.ssh/absent C:\users\Jo Doé/.ssh/absent2`,
		`globalknownhostsfile C:\absent __PROGRAMDATA__\ssh/ssh_known_hosts`,
		`proxycommand "C:\Open SSH\ssh.exe" -W %h:%p`,
	}
	write(t, c.Path("C:/settings.txt"), strings.Join(settings, "\r\n")+"\r\n")
	equal(t, c.with(`WINEPATH=C:\Open SSH`).run(t, "exec", "work", "--", "echo", "in"), "in\n")
}

func (c client) testAgent(t *testing.T) {
	check(t, os.Rename(c.home(".ssh/id_ed25519"), c.Path("C:/key")))
	t.Cleanup(func() { check(t, os.Rename(c.Path("C:/key"), c.home(".ssh/id_ed25519"))) })
	agent := c.Command(t.Context(), c.Build(t, standIn), "agent", `C:\key`)
	said, err := agent.StdoutPipe()
	check(t, err)
	check(t, agent.Start())
	t.Cleanup(func() { _ = agent.Wait() }) // The end of the test kills it.
	_, err = bufio.NewReader(said).ReadString('\n')
	check(t, err)

	listed := c.run(t, "exec", "BOX", "-o", "ForwardAgent=yes", "--", testhost.Need(t, "ssh-add"), "-L")
	contains(t, listed, strings.Fields(read(t, c.host.IdentityFile+".pub"))[1])
}

// Wine makes a console of the terminal that it runs in.
func (c client) testConsole(t *testing.T) {
	cmd := c.command(t, "shell", "BOX", "-o", "UserKnownHostsFile=~/new_hosts", "-o", "GlobalKnownHostsFile=/dev/null")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 30, Cols: 100})
	check(t, err)
	defer terminal.Close()
	var screen transcript
	go io.Copy(&screen, terminal) //nolint:errcheck // It ends with the terminal.
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the screen got %q", screen.String())
		}
	})

	screen.await(t, `fingerprint\]`)
	send(t, terminal, "yes\r")
	screen.await(t, `[$#]( |\x1b|$)`)
	send(t, terminal, "echo é$((6*7))x$(stty size | tr ' ' x)\r")
	screen.await(t, "é42x30x100")
	send(t, terminal, "echo $((7*7))s; sleep 600\r")
	screen.await(t, "49s")
	send(t, terminal, "\x03")
	screen.await(t, `(?s)49s.*[$#]`)
	send(t, terminal, "exit 5\r")
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 5 {
		t.Errorf("the shell ended with %v, want exit code 5", err)
	}
	contains(t, read(t, c.home("new_hosts")), testhost.KeyLine(c.host.HostKey))
}
