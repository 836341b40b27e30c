//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf"
	"github.com/awf/awf/envs"
)

const (
	saturationTime = time.Minute
	// maxProbes is how many logins a client may spend on finding that its link is only slow.
	maxProbes = 2
)

// A saturation keeps a narrow link full, which awf must not mistake for a dead one.
type saturation struct {
	name    string
	network *link
	upload  bool
}

func saturations(network *link) []saturation {
	return []saturation{
		{name: "resuming: uploading at 1 Mbit/s", network: network, upload: true},
		{name: "resuming: downloading at 1 Mbit/s", network: network},
	}
}

func (s saturation) title() string { return s.name }

func (s saturation) report(int) (met bool) {
	s.network.setNarrow(true)
	defer s.network.setNarrow(false)
	var notices bytes.Buffer
	opts := awf.Options{Resume: 10 * time.Minute}
	opts.Transport.Notices = &notices
	env := must(awf.Open(context.Background(), farHost, opts))
	port := newestPort()
	loginsBefore := countLogins()

	stop := startEndlessTransfer(env, s.upload)
	time.Sleep(saturationTime)
	switched := !slices.Contains(openPorts(), port)
	logins := countLogins() - loginsBefore
	stop()

	lines := strings.Count(notices.String(), "\n")
	met = lines == 0 && !switched && logins <= maxProbes
	fmt.Printf("| %s | %d | %t | %d | 0, false, %d%s |\n", s.name, lines, switched, logins, maxProbes, verdict(met))
	return met
}

func countLogins() int { return strings.Count(read(sshdLog), "Accepted publickey") }

// startEndlessTransfer keeps the connection full until stop is called, which closes env.
func startEndlessTransfer(env envs.ExecutionEnv, upload bool) (stop func()) {
	zeros := must(os.OpenFile("/dev/zero", os.O_RDWR, 0))
	script := "cat /dev/zero"
	streams := envs.ExecOptions{Stdout: zeros}
	if upload {
		script = "cat >/dev/null"
		streams = envs.ExecOptions{Stdin: zeros}
	}
	ended := make(chan error)
	go func() {
		_, err := env.Exec(context.Background(), envs.Command{Script: script}, streams)
		ended <- err
	}()
	return func() {
		env.Close()
		want("the transfer's end", envs.KindOf(<-ended), envs.ErrAborted)
		zeros.Close()
	}
}
