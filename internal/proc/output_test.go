//go:build unix

package proc

import (
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestAReaderThatComesLateLosesNothing(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	if _, err := writer.WriteString("port 22\n"); err != nil {
		t.Fatal(err)
	}
	if err := reader.SetReadDeadline(time.Unix(1, 0)); err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(NewPipeReader(reader))
	if string(got) != "port 22\n" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestOutputDoesNotWaitForADaemon(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a second")
	}
	daemonInput, keepAlive, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer daemonInput.Close()
	defer keepAlive.Close()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "cat <&3 & head -c 300000 /dev/zero; echo note >&2")
	cmd.ExtraFiles = []*os.File{daemonInput}
	stdout, stderr, err := Output(cmd)
	if len(stdout) != 300000 || string(stderr) != "note\n" || err != nil {
		t.Errorf("got %d bytes, %q, %v", len(stdout), stderr, err)
	}
}
