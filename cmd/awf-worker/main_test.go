//go:build unix

package main

import (
	"os"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/awf/awf/cmd/internal/helper"
	"github.com/awf/awf/internal/testkit/expect"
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

var (
	must       = expect.NoError
	eventually = expect.Eventually
)
