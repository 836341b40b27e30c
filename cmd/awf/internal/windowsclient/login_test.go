//go:build unix

package windowsclient

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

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
