// Command prompt reads its console until the file "interrupt" appears, and then asks for a
// password. It writes what it got in each way to the file "heard".
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/awf/awf/internal/tty"
)

func main() {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		for os.Remove("interrupt") != nil {
			time.Sleep(20 * time.Millisecond)
		}
	}()
	width, height := tty.Size(os.Stdin)
	fmt.Printf("size=%dx%d\n", width, height)
	before, _ := io.ReadAll(tty.Reader(ctx, os.Stdin)) // The error is that of the context.
	before = append(before, tty.Drain(os.Stdin)...)

	password, err := tty.ReadLine(context.Background(), os.Stdin, "password:", false)
	if err == nil {
		err = os.WriteFile("heard", fmt.Appendf(nil, "%s|%s", before, password), 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
}
