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

func (l *lab) races() []race {
	return []race{
		coldExec("loopback", near, 21, 2),
		coldExec("50 ms", far, 9, 1.15),
		firstContact(),
		heldExec("loopback", near, 101, 2),
		heldExec("50 ms", far, 21, 1.8),
		libraryExec(),
		libraryStat(),
		largeFile("256 MiB up, loopback", here+"/large", near+":"+there+"/copy", 1.3),
		largeFile("256 MiB down, loopback", near+":"+there+"/large", here+"/copy", 1.3),
		largeFile("256 MiB up, 50 ms", here+"/large", far+":"+there+"/copy", 2),
		largeFile("256 MiB down, 50 ms", far+":"+there+"/large", here+"/copy", 2),
		l.newTree(),
		l.unchangedTree(),
		smallFiles(),
		manyHosts(),
	}
}

func coldExec(link, host string, rounds int, target float64) race {
	return race{name: "cold `exec true`, " + link, rounds: rounds, enter: field(
		awfCommand("exec", host, "--", "true"),
		command("default ssh", 0, "ssh", host, "true"),
		command("tuned ssh", target, tuned("ssh", host, "true")...),
	)}
}

func firstContact() race {
	return race{
		name: "first contact, with the worker's upload, 50 ms", rounds: 9,
		before: func() { check(os.RemoveAll(there + "/.cache")) },
		enter: func() ([]runner, func()) {
			return []runner{
				awfCommand("exec", far, "--", "true"),
				command("default ssh", 1/1.4, "ssh", far, "true"),
				command("tuned ssh", 0, tuned("ssh", far, "true")...),
			}, func() { run("awf", "worker", "install", near) }
		},
	}
}

func heldExec(link, host string, rounds int, target float64) race {
	const socket = "-oControlPath=" + here + "/master"
	return race{name: "held `exec true`, " + link, rounds: rounds, enter: func() ([]runner, func()) {
		run("awf", "connect", host)
		shell(fmt.Sprintf("ssh %s %s -MNf %s >/dev/null 2>&1", tuning, socket, host))
		leave := func() {
			run("awf", "disconnect", host)
			run("ssh", socket, "-O", "exit", host)
		}
		return []runner{
			awfCommand("exec", host, "--", "true"),
			command("ControlMaster", target, "ssh", socket, host, "true"),
		}, leave
	}}
}

func open(host string) envs.ExecutionEnv {
	return must(awf.Open(context.Background(), host, awf.Options{}))
}

// library races one call of an environment against the like on x/crypto/ssh.
func library(name string, rounds int, ours func(envs.ExecutionEnv), peer func(*ssh.Client) runner) race {
	return race{name: name, rounds: rounds, enter: func() ([]runner, func()) {
		hostKey := must(ssh.ParsePrivateKey(must(os.ReadFile("/run/host_key")))).PublicKey()
		env, client := open(near), must(ssh.Dial("tcp", near+":22", &ssh.ClientConfig{
			User:            user,
			Auth:            []ssh.AuthMethod{ssh.PublicKeys(must(ssh.ParsePrivateKey(must(os.ReadFile(here + "/.ssh/id_ed25519")))))},
			HostKeyCallback: ssh.FixedHostKey(hostKey),
		}))
		return []runner{{turn: func() { ours(env) }}, peer(client)}, func() { env.Close(); client.Close() }
	}}
}

func execTrue(env envs.ExecutionEnv) {
	want("the exit code", must(env.Exec(context.Background(), envs.Command{Argv: []string{"true"}}, envs.ExecOptions{})).Code, 0)
}

func statHome(env envs.ExecutionEnv) {
	want("the kind", must(env.Stat(context.Background(), there, envs.StatOptions{})).Kind(), envs.KindDir)
}

func libraryExec() race {
	return library("library exec, loopback", 1001, execTrue, func(client *ssh.Client) runner {
		return runner{"an SSH session a command", 2.5, func() {
			session := must(client.NewSession())
			defer session.Close()
			check(session.Run("true"))
		}}
	})
}

func libraryStat() race {
	return library("library stat, loopback", 10001, statHome, func(client *ssh.Client) runner {
		files := must(sftp.NewClient(client))
		return runner{"pkg/sftp", 0.8, func() { want("being a directory", must(files.Lstat(there)).IsDir(), true) }}
	})
}

// onDisk returns where a location, which may be on a host, is in the lab.
func onDisk(location string) string { return location[strings.IndexByte(location, ':')+1:] }

// copying is a race in which each turn makes to hold what from does, from nothing.
func copying(name string, rounds int, from, to string, create func(path string), runners ...runner) race {
	from, to = onDisk(from), onDisk(to)
	return race{
		name: name, rounds: rounds,
		enter: func() ([]runner, func()) {
			create(from)
			return runners, func() { run("rm", "-rf", from, to) }
		},
		before: func() { check(os.RemoveAll(to)) },
		after:  func() { run("diff", "-rq", "--no-dereference", from, to) },
	}
}

func largeFile(name, from, to string, target float64) race {
	return copying(name, 5, from, to, func(path string) { shell("head -c 256M /dev/urandom >" + path) },
		awfCommand("cp", from, to),
		command("default scp", target, "scp", from, to),
		command("tuned scp", 0, tuned("scp", from, to)...))
}

const treeHere, treeThere = here + "/tree/", far + ":" + there + "/tree"

func (l *lab) syncing(name, rsyncFlags string, target float64) race {
	return copying(name, 5, treeHere, treeThere, func(path string) { run("cp", "-rLp", "--no-preserve=mode", l.tree, path) },
		awfCommand("sync", treeHere, treeThere),
		command("`rsync "+rsyncFlags+"`", target, "rsync", rsyncFlags, treeHere, treeThere),
		command("the same on tuned ssh", 0, "rsync", rsyncFlags, "-e", "ssh "+tuning, treeHere, treeThere))
}

func (l *lab) newTree() race { return l.syncing("Go's `src` tree, 50 ms", "-az", 1.2) }

func (l *lab) unchangedTree() race {
	r := l.syncing("the tree again, nothing changed, 50 ms", "-a", 2)
	r.before = func() { run("rsync", "-a", "--chown", user, treeHere, onDisk(treeThere)) }
	return r
}

func smallFiles() race {
	const from, to = here + "/small", far + ":" + there + "/small"
	return copying("100 small files, 50 ms", 3, from, to, func(dir string) { fill(dir, 100) },
		awfCommand("cp", "-r", from, to),
		command("default `scp -r`", 15, "scp", "-r", from, to),
		command("tuned `scp -r`", 0, tuned("scp", "-r", from, to)...))
}

// fill makes a tree of files of about 1 KB, a hundred to a directory.
func fill(root string, files int) {
	for i := range files {
		dir := fmt.Sprint(root, "/", i/100)
		check(os.MkdirAll(dir, 0o755))
		write(fmt.Sprint(dir, "/", i), strings.Repeat(fmt.Sprintf("%9d ", i), 100))
	}
}

func manyHosts() race {
	hosts := farHosts(50)
	return race{name: "`true` on 50 hosts, 50 ms", rounds: 5, enter: field(
		awfCommand("exec", hosts, "--", "true"),
		command("default pdsh", 3, "pdsh", "-S", "-R", "ssh", "-w", hosts, "true"),
		command("tuned pdsh, 64 at once", 1, "env", "PDSH_SSH_ARGS_APPEND="+tuning, "pdsh", "-S", "-R", "ssh", "-f", "64", "-w", hosts, "true"),
	)}
}
