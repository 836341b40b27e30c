//go:build unix

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestDeployExampleGoesOnThroughAFailedHost(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	here := localMachine(t)
	here.env = m.env
	health := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer health.Close()
	here.put(t, "release/restart", "#!/bin/sh\necho restarted >>../../restarts")
	m.put(t, "app/current", "a file in the link's way")

	file := example(t, "deploy.star")
	first := here.awf(t, "run", file, "--", "local,"+m.target, "release", health.URL)
	here.command(t, "sh", "-c", strings.Replace(nextHint(t, first.startWithProgress()), "…", "yes", 1)).exits(0)
	first.exits(1)
	stdout, _ := here.awf(t, "runs", "deploy/").exits(0)
	wantAll(t, stdout, `1 of 1 items of "rollout" failed: `+m.target, "not a symbolic link")

	must(t, os.Remove(m.dir+"/app/current"))
	here.awf(t, "run", file, "--continue").exits(0)
	for _, dir := range []string{here.dir, m.dir} {
		restarts, err := os.ReadFile(dir + "/app/restarts")
		if string(restarts) != "restarted\n" {
			t.Errorf("%s: the restarts are %q, %v; want one", dir, restarts, err)
		}
	}
}
