//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"
)

func TestWatchSurvivesAnOutageAndARestart(t *testing.T) {
	m := outageMachine(t)
	createFiles(t, m.dir, "d/old")
	w := startWatching(m.awf(t, "watch", m.target+":d", "--json"))
	scanTo(t, w.notices, "watching")
	m.host.Stall()
	scanTo(t, w.notices, lostNotice)
	createFiles(t, m.dir, "d/meanwhile")
	m.host.Restore()
	if _, before := scanTo(t, w.out, `/d/meanwhile","overflow":false`); strings.Contains(before, "true") {
		t.Errorf("an outage was reported as an overflow: %s", before)
	}

	m.restartHost(t)
	scanTo(t, w.out, `/d","overflow":true`)
	createFiles(t, m.dir, "d/later")
	scanTo(t, w.out, "/d/later")

	m.host.Stall()
	scanTo(t, w.notices, "watching")
	scanTo(t, w.notices, lostNotice)
	w.signal(syscall.SIGINT)
	w.exits(130)
}

func TestWatchEndsWhenItsTimeToResumeIsUp(t *testing.T) {
	m := outageMachine(t)
	w := startWatching(m.awf(t, "watch", m.target+":d", "--resume", "3s"))
	scanTo(t, w.notices, "watching")
	m.host.Stall()
	scanTo(t, w.notices, "gave up reconnecting after 3s")
	w.exits(255)
}

func TestSyncWatchSurvivesACutAndARestart(t *testing.T) {
	for _, direction := range []string{"up", "down"} {
		t.Run(direction, func(t *testing.T) {
			m := outageMachine(t)
			words := []string{"src", m.target + ":dst"}
			if direction == "down" {
				words = []string{m.target + ":src", "dst"}
			}
			m.put(t, "src/first", "1\n")
			p := m.awf(t, "sync", "--watch", "--delete", words[0], words[1]).start()
			m.number(t, "dst/first")
			m.host.Stall()
			m.put(t, "src/second", "2\n")
			m.host.Cut()
			m.number(t, "dst/second")

			m.host.Stall()
			m.put(t, "src/third", "3\n")
			m.restartHost(t)
			m.number(t, "dst/third")
			m.put(t, "src/fourth", "4\n")
			m.number(t, "dst/fourth")
			p.signal(syscall.SIGINT)
			p.exits(130)
		})
	}
}

func TestSyncWatchFailsWithoutResuming(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		m.put(t, "src/first", "1\n")
		p := m.awf(t, "sync", "--watch", "--resume", "0", m.target+":src", "dst").start()
		m.number(t, "dst/first")
		m.host.Cut()
		p.exits(255)
	})
}
