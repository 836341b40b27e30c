// Command probe is what the worker's tests run on Windows, which has no POSIX utilities.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

func main() {
	switch os.Args[1] {
	case "cat":
		must(io.Copy(io.MultiWriter(os.Stdout, os.Stderr), os.Stdin))
	case "sleep":
		time.Sleep(time.Hour)
	case "tree":
		// The middle process exits, so only a job ties the last one to this one.
		middle := exec.Command(os.Args[0], "leave")
		middle.Stdout = os.Stdout
		check(middle.Run())
		time.Sleep(time.Hour)
	case "leave":
		child := exec.Command(os.Args[0], "sleep")
		child.Stdout = os.Stdout
		check(child.Start())
		fmt.Println(child.Process.Pid)
		fmt.Print(strings.Repeat("x", 16000))
	case "alive":
		process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(must(strconv.Atoi(os.Args[2]))))
		fmt.Print(err == nil && must(windows.WaitForSingleObject(process, 0)) != windows.WAIT_OBJECT_0)
	case "console":
		converse()
	default:
		report := struct {
			Args, Env []string
			Dir       string
		}{os.Args[1:], os.Environ(), must(os.Getwd())}
		check(json.NewEncoder(os.Stdout).Encode(report))
	}
}

// converse opens the console by name, because Wine gives it to no standard stream.
func converse() {
	keyboard := must(os.OpenFile("CONIN$", os.O_RDWR, 0))
	screen := must(os.OpenFile("CONOUT$", os.O_RDWR, 0))
	var info windows.ConsoleScreenBufferInfo
	check(windows.GetConsoleScreenBufferInfo(windows.Handle(screen.Fd()), &info))
	fmt.Fprintf(screen, "size=%dx%d\r\n", info.Size.Y, info.Size.X)
	reader := bufio.NewReader(keyboard)
	var lines []string
	for range 4 {
		lines = append(lines, strings.TrimSpace(must(reader.ReadString('\n'))))
	}
	fmt.Fprintf(screen, "got=%s\r\n", strings.Join(lines, ","))
	os.Exit(7)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
