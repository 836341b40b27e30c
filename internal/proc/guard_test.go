//go:build unix

package proc

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// TestMain lets the test binary play a guard, a turn, and a program that starts a turn.
func TestMain(m *testing.M) {
	switch strings.Join(os.Args[1:], " ") {
	case HelperPrefix + "sweep":
		RunGuard(os.Stdin, Stop)
	case TurnCommand:
		time.Sleep(time.Minute)
		fmt.Println("nothing stopped the turn")
	case "engine":
		self := Executable()
		spec := Spec{Path: self, Argv: []string{self, TurnCommand}, Files: []*os.File{os.Stdin, os.Stdout}}
		turn, err := Start(spec)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("started")
		turn.Reap()
	default:
		m.Run()
	}
}

func TestTurnEndsWithAProgramThatGuardsNothingElse(t *testing.T) {
	engine := exec.CommandContext(t.Context(), Executable(), "engine")
	stdout, err := engine.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := engine.Start(); err != nil {
		t.Fatal(err)
	}
	defer engine.Wait() //nolint:errcheck // It is killed.
	output := bufio.NewReader(stdout)
	if _, err := output.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	if err := engine.Process.Kill(); err != nil {
		t.Fatal(err)
	}

	// The turn shares the pipe, which therefore ends only when the turn has.
	if rest, err := io.ReadAll(output); len(rest) > 0 || err != nil {
		t.Errorf("got %q, %v", rest, err)
	}
}

func TestGuardEndsTheSessionsThatAreLeft(t *testing.T) {
	for input, want := range map[string][]int{
		"":              {10},
		"20\n30\n-20\n": {10, 30},
		"-10\n1\n0\n":   nil,
		"\x01":          nil, // A released supervisor dismisses its guard with this byte.
		"20\n\x01":      nil,
	} {
		var mu sync.Mutex
		var ended []int
		RunGuard(strings.NewReader(input), func(session int) {
			mu.Lock()
			defer mu.Unlock()
			ended = append(ended, session)
		}, 10)
		slices.Sort(ended)
		if !slices.Equal(ended, want) {
			t.Errorf("after %q the guard ended %v, want %v", input, ended, want)
		}
	}
}
