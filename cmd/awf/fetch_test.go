//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/cmd/awf/internal/fetchview"
)

func fetchServer(t *testing.T) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %d %q %q %s", r.Method, r.ContentLength, r.Header["Content-Type"], r.Header["Token"], body)
	})
	mux.HandleFunc("/host", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, " ", r.UserAgent()) })
	mux.HandleFunc("/moved", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "/echo")
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	mux.HandleFunc("/binary", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "\xff\x00") })
	mux.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "half")
	})
	mux.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "data: first")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close) // which waits until every client has gone
	return server.URL
}

func TestFetch(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		url := fetchServer(t)
		fetch := func(path string, flags ...string) *process {
			return m.awf(t, append([]string{"fetch", m.target, url + path}, flags...)...)
		}
		file := filepath.Join(m.dir, "file")
		must(t, os.WriteFile(file, []byte("old\n"), 0o600))
		holds := func(want string) {
			t.Helper()
			if got, _ := os.ReadFile(file); string(got) != want {
				t.Errorf("the file holds %q, want %q", got, want)
			}
		}

		const form = `["application/x-www-form-urlencoded"]`
		for _, c := range []struct {
			p      *process
			code   int
			stdout string
		}{
			{m.awf(t, "fetch", m.target, strings.TrimPrefix(url, "http://")+"/echo?to=http://x"), 0, "GET 0 [] [] "},
			{fetch("/echo", "-d", "a=1", "-d", "@file", "-d", "@-"), 0, "POST 14 " + form + " [] a=1&old\n&stdin"},
			{
				fetch("/echo", "-XPUT", "-d", "", "-H", "Content-Type:", "-H", "token: a", "-H", "Token;"),
				0, `PUT 0 [] ["a" ""] `,
			},
			{fetch("/host", "-H", "Host: virtual"), 0, "virtual awf"},
			{fetch("/moved"), 0, ""},
			{fetch("/moved", "-fL", "-d", "@-"), 0, "POST 5 " + form + " [] stdin"},
			{fetch("/absent"), 0, "404 page not found\n"},
			{fetch("/absent", "-f", "-o", "file"), 22, ""},
			{fetch("/cut", "-o", "file"), 1, ""},
			{fetch("/binary", "-o", os.DevNull), 0, ""},
			{fetch("/binary", "-o", "-"), 0, "\xff\x00"},
		} {
			c.p.Stdin = strings.NewReader("stdin")
			stdout, stderr := c.p.exits(c.code)
			if stdout != c.stdout || (c.code != 0) != strings.Contains(stderr, "awf: "+m.target+": ") {
				t.Errorf("%q printed %q and %q, want %q", c.p.Args, stdout, stderr, c.stdout)
			}
		}
		holds("old\n")
		fetch("/binary", "-o", "file").exits(0)
		holds("\xff\x00")

		got, _ := fetch("/binary", "-i").exits(0)
		if !strings.HasPrefix(got, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n") ||
			!strings.HasSuffix(got, "\r\n\r\n\xff\x00") {
			t.Errorf("-i printed %q", got)
		}
		var report fetchview.Report
		stdout, _ := fetch("/binary", "--json").exits(0)
		must(t, json.Unmarshal([]byte(stdout), &report))
		if report.Status != 200 || report.Headers["content-length"][0] != "2" ||
			string(report.BodyBytes) != "\xff\x00" {
			t.Errorf("--json printed %s", stdout)
		}
		if got, _ := fetch("/absent", "--json", "-f").exits(22); !strings.Contains(got,
			`"body":"404 page not found\n"}`) {
			t.Errorf("--json -f printed %s", got)
		}

		streaming := func() *process {
			p := fetch("/events")
			if line, err := bufio.NewReader(p.startPiped()).ReadString('\n'); line != "data: first\n" {
				t.Fatalf("got %q, %v", line, err)
			}
			return p
		}
		p := streaming()
		p.signal(syscall.SIGINT)
		p.exits(130)
		if m.host != nil {
			p = streaming()
			m.host.Cut()
			p.exits(255)
		}
	})
}

func TestFetchTrustsTheMachinesCertificates(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "darwin" {
		t.Skip("macOS keeps its certificates in the keychain")
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Proto)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	m := localMachine(t)
	if _, stderr := m.awf(t, "fetch", m.target, server.URL).exits(1); !strings.Contains(stderr, "SSL_CERT_FILE") {
		t.Errorf("said %q", stderr)
	}
	issuer := filepath.Join(m.dir, "issuer.pem")
	must(t, os.WriteFile(issuer,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	m.env = append(m.env, "SSL_CERT_FILE="+issuer)
	if stdout, _ := m.awf(t, "fetch", m.target, server.URL).exits(0); stdout != "HTTP/2.0" {
		t.Errorf("got %q", stdout)
	}
}
