// Command winprobe is what the tests run on a Windows host.
//
//	winprobe echo WORD...   prints the words quoted, copies its input, and exits with 3
//	winprobe tree N         becomes the first of N generations, which never end; the last makes the file "grown"
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strconv"
	"time"
)

func main() {
	if os.Args[1] == "echo" {
		fmt.Printf("%q\n", os.Args[2:])
		if _, err := io.Copy(os.Stdout, os.Stdin); err != nil {
			log.Fatal(err)
		}
		os.Exit(3)
	}

	generations, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	if generations > 1 {
		err = exec.Command(os.Args[0], "tree", strconv.Itoa(generations-1)).Start()
	} else {
		err = os.WriteFile("grown", nil, 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
	time.Sleep(time.Hour)
}
