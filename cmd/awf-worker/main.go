// Command awf-worker is the static helper that awf installs on a host.
// "awf-worker serve" serves the machine on standard input and output.
package main

import (
	"os"

	"github.com/awf/awf/cmd/internal/helper"
)

func main() {
	os.Exit(helper.Run(os.Args[1:]))
}
