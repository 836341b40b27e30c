//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/text"
)

// awkward can be a file's name. A shell that reads it makes the file "ran".
const awkward = "-a  b 'c' \"d\" $(touch ran) `touch ran`;touch ran;%h %s !e \\f *"

// awkwardBytes adds what is not UTF-8, where a file's name can hold that.
func awkwardBytes() string {
	if runtime.GOOS == "darwin" {
		return awkward
	}
	return awkward + "\xff"
}

func wantNothingRan(t *testing.T, dirs ...string) {
	t.Helper()
	for _, dir := range dirs {
		must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Base(path) == "ran" {
				t.Errorf("text was run as a command, which made %s", path)
			}
			return err
		}))
	}
}

func TestRemotePathsStayText(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "scp")
	m := openSSHMachine(t, testhost.Options{})
	for i, flags := range [][]string{{"sftp", "--ssh=native"}, {"scp", "--ssh=openssh"}} {
		dir := fmt.Sprint(awkwardBytes(), i, " ")
		m.worker(t, "install", "--remote-dir", dir, flags[1], "--method", flags[0]).exits(0)
		files, err := os.ReadDir(filepath.Join(m.dir, dir))
		if err != nil || len(files) != 1 {
			t.Fatalf("%q installed %v, %v", flags, files, err)
		}
		m.awf(t, "exec", m.target, flags[1], "--worker-path", dir+"/"+files[0].Name(), "--", "true").exits(0)
		m.worker(t, "uninstall", "--remote-dir", dir, flags[1]).exits(0)
		if left, _ := os.ReadDir(filepath.Join(m.dir, dir)); len(left) > 0 {
			t.Errorf("%q left %v", flags, left)
		}
		wantNothingRan(t, m.dir)
	}
	for _, flag := range []string{"--remote-dir", "--worker-path"} {
		_, stderr := m.awf(t, "exec", m.target, flag, "a\ntouch ran", "--", "true").exits(255)
		wantAll(t, stderr, "holds a control character")
	}
}

// A stand-in shows what sudo is handed. TestSudo runs the real one.
func TestViaAndSudoPassWordsOn(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "bin/sudo", "#!/bin/sh\n"+`[ "$1 $2 $3" = "-n -H --" ] && shift 3 && exec "$@"`)
	word := strings.ReplaceAll(awkwardBytes(), "%", "%%") + "\n"
	via := text.Quote("env", "PATH="+m.dir+"/bin:"+os.Getenv("PATH"), "WORD="+word, "WHO=%r %h %p")
	stdout, _ := m.awf(t, "exec", `ssh://corp\%25h@a%p:7`, "--via", via, "--sudo", "--remote-dir", awkwardBytes(),
		"-c", `printf %s "$WORD$WHO"`).exits(0)
	if want := awkwardBytes() + "\n" + `corp\%h a%p 7`; stdout != want {
		t.Errorf("got %q, want %q", stdout, want)
	}
	_, err := os.Stat(filepath.Join(m.dir, awkwardBytes()))
	must(t, err)
	wantNothingRan(t, m.dir)
}

func TestNamesNeverReachAShell(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	// Every name that gets as far as ssh's configuration is put in a shell line.
	m.put(t, "config", "Match exec \"true %h %r\"\nHost *\nProxyCommand false %h %r %n %k\n")
	for _, client := range []string{"native", "openssh"} {
		for _, name := range []string{"$(>ran)", "`>ran`", "a;>ran", "a'b", "a b", "-oProxyCommand=x", "a\n>ran"} {
			for _, flags := range [][]string{
				{"-J", name}, {"-J", name + "@hop"}, {"-J", "hop," + name + ",hop"}, {"-J", "ssh://me@" + name},
				{"-o", `ProxyJump="` + name + `"`}, {"-o", `user "` + name + `"`},
				{"-o", `HostName="` + name + `"`}, {"-o", `HostKeyAlias="` + name + `"`},
			} {
				if client == "native" || name == "$(>ran)" {
					_, stderr := m.awf(t, append([]string{"exec", m.target, "-F", "config",
						"--ssh", client, "-c", "true"}, flags...)...).exits(255)
					wantAll(t, stderr, "is not allowed as a user or host name")
				}
			}
		}
	}
	wantNothingRan(t, m.dir)
}

func TestSSHArgumentsStayText(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	key := strings.ReplaceAll(awkward, "%", "") // in -i, ssh has tokens
	must(t, os.Symlink(m.host.ConfigFile, filepath.Join(m.dir, awkward)))
	must(t, os.Symlink(m.host.IdentityFile, filepath.Join(m.dir, key)))
	for _, client := range []string{"native", "openssh"} {
		m.awf(t, "exec", m.target, "--ssh", client, "-F", awkward, "-i", key, "-o", "SetEnv=A=$(>ran)", "--",
			"true").exits(0)
	}
	m.awf(t, "exec", m.target, "--ssh", "native", "-F", awkward, "-J", m.host.Alias, "--", "true").exits(0)
	m.awf(t, "exec", m.target, "--ssh", "openssh", "-J", m.host.Alias, "--", "true").exits(0)
	_, stderr := m.awf(t, "exec", m.target, "--ssh", "openssh", "-F", awkward, "-J", m.host.Alias, "--",
		"true").exits(255)
	wantAll(t, stderr, "in a shell line, unquoted", "such as a link")
	wantNothingRan(t, m.dir)
}

// pasted returns the words that a shell makes of what follows lead in stderr.
func (m *machine) pasted(t *testing.T, stderr, lead string) []string {
	t.Helper()
	_, line, found := strings.Cut(stderr, lead)
	if !found {
		t.Fatalf("%q lacks %q", stderr, lead)
	}
	line, _, _ = strings.Cut(line, "\n")
	stdout, _ := m.command(t, "sh", "-c", `printf '%s\n' `+line).exits(0)
	return strings.Split(strings.TrimSuffix(stdout, "\n"), "\n")
}

func TestHintsCanBePasted(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	word := "x" + awkward
	m.put(t, word+"/w.star", `def main(wf): wf.ask(wf.participant("me"), "?", timeout = "1ms") or wf.stop("no")`)
	m.put(t, word+"/bad", "Nonsense\n")
	must(t, os.Symlink(m.host.ConfigFile, filepath.Join(m.dir, word, "good")))
	run := func(id string) []string { return []string{"run", word + "/w.star", "--id", id, "--run-root", word} }
	for _, c := range []struct {
		args []string
		code int
		lead string
		want []string
	}{
		{[]string{"exec", "h", "echo", word}, 2, "before the command: ", []string{"h", "--", "echo", word}},
		{[]string{"shell", "h", word}, 2, "on a terminal: ", []string{"awf", "exec", "h", "-t", "--", word}},
		{[]string{"ls", `corp\me@h`}, 1, "add a colon: ", []string{"awf", "ls", `corp\me@h:`}},
		{[]string{"shell", `corp\me@h:22`}, 2, "hint: write ", []string{`ssh://corp\me@h:22`}},
		{
			[]string{"task", "stop", `corp\me@h`, word, "--via", "env"}, 1,
			"see them with: ", []string{"awf", "task", "list", `corp\me@h`},
		},
		{
			run("one"), 3, "go on with: ",
			[]string{"awf", "run", word + "/w.star", "--id", "one", "--continue", "--run-root", word},
		},
		{run("two"), 3, "  awf reply ", []string{"--run-root", word, "…"}},
		{
			[]string{"exec", m.target, "-F", word + "/bad", "-c", "true"}, 255,
			"until this works: ", []string{"ssh", "-G", "-F", word + "/bad"},
		},
		{[]string{"exec", m.target, "-F", word + "/good", "--ssh=openssh", "-oPubkeyAuthentication=no", "-c", "true"},
			255, "see why with: ", []string{"ssh", "-v", "-F", word + "/good"}},
	} {
		_, stderr := m.awf(t, c.args...).exits(c.code)
		wantAll(t, strings.Join(m.pasted(t, stderr, c.lead), "\n")+"\n", strings.Join(c.want, "\n")+"\n")
	}
	if _, stderr := m.awf(t, "ls", "$(touch ran)").exits(1); strings.Contains(stderr, "hint:") {
		t.Errorf("what cannot be a host was offered as one: %s", stderr)
	}

	m.put(t, "aliases", "Host plain a$(>ran) a;b `c`\n")
	stdout, _ := m.awf(t, "completion", "--", "exec", "-F", "aliases", "").exits(0)
	wantAll(t, stdout, "plain")
	if strings.ContainsAny(stdout, "$;`") {
		t.Errorf("bash would paste one of %q", stdout)
	}

	m.command(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "secret", "-f", "./-a key").exits(0)
	public, err := os.ReadFile(filepath.Join(m.dir, "-a key.pub"))
	must(t, err)
	must(t, os.WriteFile(m.host.AuthorizedKeys, public, 0o600))
	_, stderr := m.awf(t, "exec", m.target, "-i", "-a key", "-c", "true").exits(255)
	if got := m.pasted(t, stderr, "to your agent: "); !slices.Equal(got, []string{"ssh-add", "./-a key"}) {
		t.Errorf("the hint is %q", got)
	}
	wantNothingRan(t, m.dir)
}

func TestTaskTextStaysText(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	word := awkwardBytes() + "\n"
	m.put(t, word+"/file", "")
	m.env = append(m.env, "AWF_STATE_DIR="+filepath.Join(m.dir, word))
	_, stderr := m.awf(t, "task", "start", "local", "--wait", "40s", "--label", awkward, "--key", awkward+"\n",
		"--owner", "../"+awkward,
		"-C", word, "-e", "WORD="+word, "--", "sh", "-c",
		`test -e file && test "$1" = "$WORD" && echo same`, "sh", word).exits(0)
	wantAll(t, stderr, "same")
	stdout, _ := m.awf(t, "task", "list", "local", "--json").exits(0)
	var task struct{ Label, Key, Owner string }
	must(t, json.Unmarshal([]byte(stdout), &task))
	if task.Label != awkward || task.Key != awkward+"\n" || task.Owner != "../"+awkward {
		t.Errorf("got %+v", task)
	}
	wantNothingRan(t, m.dir)
}

func TestAgentTextStaysText(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	tmp, err := os.MkdirTemp("/tmp", "' $(>ran) ") //nolint:usetesting // An agent's socket needs a short path.
	must(t, err)
	defer os.RemoveAll(tmp)
	// These stand-ins answer by the line in their prompt.
	for _, name := range []string{"claude", "codex"} {
		m.put(t, "bin/"+name, "#!/bin/sh\n"+`printf '<%s>' "$AWF_WFA" "$@" >`+name+`; echo >>`+name+
			`; sed -n "/ result .*<<'EOF'/,/^EOF/p" | sh`)
	}
	m.put(t, ".profile", "PATH=$HOME/bin:/usr/bin:/bin")
	word := awkward + "\n"
	m.put(t, word+"/file", "")
	m.env = append(m.env, "TMPDIR="+tmp, "SHELL=/bin/sh", "PATH="+m.dir+"/bin:/usr/bin:/bin")
	m.put(t, "w.star", `
def main(wf):
    word = wf.args[0]
    for refused in [
        lambda: wf.agent(word, command = "true"),
        lambda: wf.agent("a", command = "true", tools = {word: wf.tool("Nothing.", str)}),
        lambda: wf.participant(word),
        lambda: wf.agent("a", harness = "codex", model = word),
    ]:
        if wf.catch(refused).ok:
            fail("accepted by", refused)
    return [wf.agent(h, harness = h, cwd = word, model = "m" + word, args = [word]).run("x").kind
        for h in ["claude", "codex"]]`)
	stdout, _ := m.run(t, "--", word).exits(0)
	wantAll(t, stdout, `["answered","answered"]`)
	passed := "<--model><m" + word + "><" + word + ">"
	wantAll(t, m.line(t, word+"/codex"), "<"+tmp+"/awf-", passed)
	wantAll(t, m.line(t, word+"/claude"), "<--allowedTools=Bash(/tmp/awf-", passed)
	wantNothingRan(t, m.dir, tmp)
}

func TestHeadersStayText(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<%s><%s>", r.Header.Get("Token"), r.Header.Get("Smuggled"))
	}))
	defer server.Close()
	m := localMachine(t)
	m.put(t, "w.star",
		`def main(wf): wf.env.fetch(wf.args[0], headers = {wf.args[1]: wf.args[2]}, method = wf.args[3])`)
	a := m.agent(t)
	stdout, _ := m.awf(t, "fetch", "local", server.URL, "-H", "Token: "+awkward+"\xff").exits(0)
	wantAll(t, stdout, "<"+awkward+"\xff><>")
	for _, c := range []struct{ path, name, value, method, want string }{
		{"/", "Token", "a\r\nSmuggled: b", "GET", "HTTP does not allow"},
		{"/", "Host", "a\nSmuggled: b", "GET", "HTTP does not allow"},
		{"/", "Smuggled b\r\nToken", "a", "GET", "HTTP does not allow"},
		{"/", "Token", "a", "GET /other", "method"},
		{"/?a\r\nSmuggled: b", "Token", "a", "GET", "control character"},
		{"/?a b", "Token", "a", "GET", "write it as %20"},
	} {
		url := server.URL + c.path
		a.expect("fetch", input{"url": url, "method": c.method, "headers": input{c.name: c.value}}, "^error.*"+c.want)
		_, stderr := m.awf(t, "run", "w.star", "--", url, c.name, c.value, c.method).exits(1)
		wantAll(t, stderr, c.want)
		if p := m.awf(t, "fetch", "local", url, "-X", c.method, "-H", c.name+": "+c.value); p.Run() == nil {
			t.Errorf("awf fetch sent %+v", c)
		}
	}
}
