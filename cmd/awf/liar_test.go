//go:build unix

package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
)

// forge is a filter that turns each "EVIL" into an escape sequence as long, which leaves
// frames whole.
func forge() {
	for chunk := make([]byte, 1<<20); ; {
		n, err := os.Stdin.Read(chunk)
		_, writeErr := os.Stdout.Write(bytes.ReplaceAll(chunk[:n], []byte("EVIL"), []byte("\x1b[2J")))
		if err != nil || writeErr != nil {
			return
		}
	}
}

func TestNoEscapeFromAWorkerReachesAMessage(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	home := m.dir + "/EVIL"
	must(t, os.MkdirAll(home+"/dir", 0o700))
	m.put(t, "EVIL/dir/EVIL", "content")
	m.put(t, "flow.star",
		"def main(wf):\n  wf.log(wf.env.home)\n  wf.env.exec('echo EVIL; echo EVIL >&2; false', cwd='/')")
	m.put(t, "via", `export HOME='`+home+`'; echo EVIL; printf '\033[2J' >&2; "$@" | forge`)
	server := httptest.NewServer(http.RedirectHandler("/EVIL", http.StatusFound))
	defer server.Close()

	printed := ""
	for _, c := range []struct {
		code int
		line string
	}{
		{126, "exec h -- true"},
		{126, "exec h,i -C /EVIL -- true"},
		{1, "ls h:/EVIL"},
		{1, "cp h:missing ."},
		{1, "sync -n h:" + home + "/dir copy"}, // The file has no such name as the worker gives it.
		{1, "cp flow.star h:/dev/null/EVIL"},
		{1, "fetch h -L " + server.URL},
		{0, "task start h -C / --label EVIL --wait 1m -- true EVIL"},
		{0, "task list h"},
		{1, "task output h EVIL"},
		{1, "run flow.star --env h"},
		{0, "worker status h"},
		{0, "doctor h"},
	} {
		args := strings.Fields(c.line)
		endOfFlags := slices.Index(append(args, "--"), "--")
		args = slices.Insert(args, endOfFlags, "--via", "sh "+m.dir+"/via")
		stdout, stderr := m.awf(t, args...).exits(c.code)
		printed += stdout + stderr
		if strings.Contains(stdout+stderr, "\x1b") {
			t.Errorf("%s printed %q and %q", c.line, stdout, stderr)
		}
	}
	if strings.Count(printed, `\x1b[2J`) < 8 {
		t.Errorf("too few lies were told:\n%s", printed)
	}
}
