//go:build unix

package main

import "testing"

func TestATaskIsStoppedAfterTheLinkIsCut(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"0", "10m"} {
		t.Run(limit, func(t *testing.T) { testStoppingAfterACut(t, limit) })
	}
}

func testStoppingAfterACut(t *testing.T, limit string) {
	eachHost(t, func(t *testing.T, m *machine) {
		m.put(t, "w.star", `
def main(wf):
    wf.env.task("echo $$ >task; exec sleep 600")
    wf.local.write("started", "yes\n")
    while not wf.local.exists("cut"):
        wf.sleep("5ms")`)
		p := m.run(t, "--resume", limit).start()
		m.line(t, "started")
		task := m.number(t, "task")
		m.host.Cut()
		m.put(t, "cut", "")
		p.exits(0)
		awaitGone(t, task)
	})
}
