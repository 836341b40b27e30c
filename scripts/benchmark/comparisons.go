//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/awf/awf"
	"github.com/awf/awf/envs"
)

// tuning replaces OpenSSH's default key exchange and cipher with its fastest.
const tuning = "-oKexAlgorithms=curve25519-sha256 -oCiphers=aes128-gcm@openssh.com"

func tuned(program string, args ...string) []string {
	return slices.Concat([]string{program}, strings.Fields(tuning), args)
}

func (l *lab) comparisons() []comparison {
	return []comparison{
		coldExec("loopback", nearHost, 21, 2),
		coldExec("50 ms", farHost, 9, 1.15),
		firstContact(),
		heldExec("loopback", nearHost, 101, 1.4),
		heldExec("50 ms", farHost, 21, 1.8),
		libraryExec(),
		libraryStat(),
		largeFile("256 MiB up, loopback", clientHome+"/large", nearHost+":"+serverHome+"/copy", 1.3),
		largeFile("256 MiB down, loopback", nearHost+":"+serverHome+"/large", clientHome+"/copy", 1.3),
		largeFile("256 MiB up, 50 ms", clientHome+"/large", farHost+":"+serverHome+"/copy", 2),
		largeFile("256 MiB down, 50 ms", farHost+":"+serverHome+"/large", clientHome+"/copy", 2),
		l.newTree(),
		l.unchangedTree(),
		manySmallFiles(),
		smallFiles(),
		manyHosts(),
		l.releaseToFleet(),
	}
}

func coldExec(link, host string, rounds int, target float64) comparison {
	return comparison{name: "cold `exec true`, " + link, rounds: rounds, setUp: withoutSetUp(
		awfCommand("exec", host, "--", "true"),
		command("default ssh", 0, "ssh", host, "true"),
		command("tuned ssh", target, tuned("ssh", host, "true")...),
	)}
}

func firstContact() comparison {
	return comparison{
		name:   "first contact, with the worker's upload, 50 ms",
		rounds: 9,
		before: func() { check(os.RemoveAll(serverHome + "/.cache")) },
		setUp: func() ([]contender, func()) {
			return []contender{
				awfCommand("exec", farHost, "--", "true"),
				command("default ssh", 1/1.4, "ssh", farHost, "true"),
				command("tuned ssh", 0, tuned("ssh", farHost, "true")...),
			}, func() { run("awf", "worker", "install", nearHost) }
		},
	}
}

func heldExec(link, host string, rounds int, target float64) comparison {
	const socket = "-oControlPath=" + clientHome + "/master"
	return comparison{name: "held `exec true`, " + link, rounds: rounds, setUp: func() ([]contender, func()) {
		run("awf", "connect", host)
		shell(fmt.Sprintf("ssh %s %s -MNf %s >/dev/null 2>&1", tuning, socket, host))
		tearDown := func() {
			run("awf", "disconnect", host)
			run("ssh", socket, "-O", "exit", host)
		}
		return []contender{
			awfCommand("exec", host, "--", "true"),
			command("ControlMaster", target, "ssh", socket, host, "true"),
		}, tearDown
	}}
}

func open(host string) envs.ExecutionEnv {
	return must(awf.Open(context.Background(), host, awf.Options{}))
}

// library compares one call of an environment with its equivalent on x/crypto/ssh.
func library(name string, rounds int, ours func(envs.ExecutionEnv), peer func(*ssh.Client) contender) comparison {
	return comparison{name: name, rounds: rounds, setUp: func() ([]contender, func()) {
		env := open(nearHost)
		client := must(ssh.Dial("tcp", nearHost+":22", &ssh.ClientConfig{
			User:            user,
			Auth:            []ssh.AuthMethod{ssh.PublicKeys(readKey(clientHome + "/.ssh/id_ed25519"))},
			HostKeyCallback: ssh.FixedHostKey(readKey("/run/host_key").PublicKey()),
		}))
		tearDown := func() {
			env.Close()
			client.Close()
		}
		return []contender{{work: func() { ours(env) }}, peer(client)}, tearDown
	}}
}

func readKey(path string) ssh.Signer {
	return must(ssh.ParsePrivateKey(must(os.ReadFile(path))))
}

func execTrue(env envs.ExecutionEnv) {
	result := must(env.Exec(context.Background(), envs.Command{Argv: []string{"true"}}, envs.ExecOptions{}))
	want("the exit code", result.Code, 0)
}

func statHome(env envs.ExecutionEnv) {
	want("the kind", must(env.Stat(context.Background(), serverHome, envs.StatOptions{})).Kind(), envs.KindDir)
}

func libraryExec() comparison {
	return library("library exec, loopback", 1001, execTrue, func(client *ssh.Client) contender {
		return contender{name: "an SSH session a command", target: 2.2, work: func() {
			session := must(client.NewSession())
			defer session.Close()
			check(session.Run("true"))
		}}
	})
}

func libraryStat() comparison {
	return library("library stat, loopback", 10001, statHome, func(client *ssh.Client) contender {
		files := must(sftp.NewClient(client))
		return contender{name: "pkg/sftp", target: 0.8, work: func() {
			want("being a directory", must(files.Lstat(serverHome)).IsDir(), true)
		}}
	})
}

// onDisk returns where a location, which may be on a host, is in the lab.
func onDisk(location string) string { return location[strings.IndexByte(location, ':')+1:] }

// copying returns a comparison in which each contender makes a copy at to, which does not exist
// beforehand. The function create makes the original at from.
func copying(
	name string, rounds int, from, to string, create func(path string), contenders ...contender,
) comparison {
	from, to = onDisk(from), onDisk(to)
	return comparison{
		name:   name,
		rounds: rounds,
		setUp: func() ([]contender, func()) {
			create(from)
			return contenders, func() { run("rm", "-rf", from, to) }
		},
		before: func() { check(os.RemoveAll(to)) },
		after:  func() { run("diff", "-rq", "--no-dereference", from, to) },
	}
}

func makeLargeFile(path string) { shell("head -c 256M /dev/urandom >" + path) }

func largeFile(name, from, to string, target float64) comparison {
	return copying(name, 5, from, to, makeLargeFile,
		awfCommand("cp", from, to),
		command("default scp", target, "scp", from, to),
		command("tuned scp", 0, tuned("scp", from, to)...))
}

const (
	clientTree = clientHome + "/tree/"
	serverTree = farHost + ":" + serverHome + "/tree"
)

func (l *lab) syncing(name, rsyncFlags string, target float64) comparison {
	create := func(path string) { run("cp", "-rLp", "--no-preserve=mode", l.tree, path) }
	return copying(name, 5, clientTree, serverTree, create,
		awfCommand("sync", clientTree, serverTree),
		command("`rsync "+rsyncFlags+"`", target, "rsync", rsyncFlags, clientTree, serverTree),
		command("the same on tuned ssh", 0, "rsync", rsyncFlags, "-e", "ssh "+tuning, clientTree, serverTree))
}

func (l *lab) newTree() comparison { return l.syncing("Go's `src` tree, 50 ms", "-az", 1.3) }

func (l *lab) unchangedTree() comparison {
	r := l.syncing("the tree again, nothing changed, 50 ms", "-a", 2)
	r.before = func() { run("rsync", "-a", "--chown", user, clientTree, onDisk(serverTree)) }
	return r
}

func smallFiles() comparison {
	const from, to = clientHome + "/small", farHost + ":" + serverHome + "/small"
	return copying("100 small files, 50 ms", 3, from, to, func(dir string) { makeSmallFiles(dir, 100) },
		awfCommand("cp", "-r", from, to),
		command("default `scp -r`", 15, "scp", "-r", from, to),
		command("tuned `scp -r`", 0, tuned("scp", "-r", from, to)...))
}

// makeSmallFiles makes a tree of files of about 1 KB, a hundred to a directory.
func makeSmallFiles(root string, files int) {
	for i := range files {
		dir := fmt.Sprint(root, "/", i/100)
		check(os.MkdirAll(dir, 0o755))
		write(fmt.Sprint(dir, "/", i), strings.Repeat(fmt.Sprintf("%9d ", i), 100))
	}
}

func manyHosts() comparison {
	hosts := farHosts(50)
	return comparison{name: "`true` on 50 hosts, 50 ms", rounds: 5, setUp: withoutSetUp(
		awfCommand("exec", hosts, "--", "true"),
		command("default pdsh", 3, "pdsh", "-S", "-R", "ssh", "-w", hosts, "true"),
		command("tuned pdsh, 64 at once", 1, "env", "PDSH_SSH_ARGS_APPEND="+tuning,
			"pdsh", "-S", "-R", "ssh", "-f", "64", "-w", hosts, "true"),
	)}
}
