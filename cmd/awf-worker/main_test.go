//go:build unix

package main

import (
	"os"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/awf/awf/cmd/internal/helper"
)

// TestMain lets the test binary be the workers and the clients that the tests start.
func TestMain(m *testing.M) {
	if code, handled := helper.Main(os.Args[1:]); handled {
		syscall.Exit(code) // os.Exit would wait a second for the race detector.
	}
	beDoomedClient()
	beResumingClient()
	goleak.VerifyTestMain(m)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}
