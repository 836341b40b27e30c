//go:build unix

package main

import "testing"

func TestInventoryNamesHostsAndSaysHowToReachThem(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "inv", `[web]
one ansible_host=two
two ansible_host=h2
gone ansible_host=dead ansible_ssh_private_key_file=key
[here]
me ansible_connection=local
[bad]
typo ansible_host=a;b
`)

	// One host's address is another's name, which must not lead to that other host.
	stdout, _ := m.onFleet(t, "exec", "@inv:web,!gone", "--parallel", "1", "-c", "echo $NAME").exits(0)
	if stdout != "one: two\ntwo: h2\n" {
		t.Errorf("the hosts printed %q", stdout)
	}
	stdout, stderr := m.onFleet(t, "exec", "@inv:web", "--json", "-c", "true").exits(255)
	wantAll(t, stdout, `"target":"one"`, `"target":"two"`, `"target":"gone"`)
	wantAll(t, stderr, "failed on 1 of 3: gone", "ansible_ssh_private_key_file (give -i)")

	stdout, _ = m.awf(t, "exec", "@inv:here", "--", "echo", "hi").exits(0)
	wantAll(t, stdout, "me: hi")
	_, stderr = m.awf(t, "connect", "@inv:here").exits(2)
	wantAll(t, stderr, "this machine needs no connection")
	_, stderr = m.awf(t, "exec", "@inv:bad", "--", "true").exits(2)
	wantAll(t, stderr, "inv:8: invalid target")
}
