// Command packworkers writes compressed workers for scripts/build, and prints
// their paths.
//
//	packworkers DIR OS/ARCH...
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/awf/awf"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: packworkers DIR OS/ARCH...")
	}
	for _, platform := range os.Args[2:] {
		goos, goarch, _ := strings.Cut(platform, "/")
		if goos == "" || goarch == "" {
			log.Fatalf("%q is not a platform such as linux/amd64", platform)
		}
		path, err := awf.BuildWorker(context.Background(), os.Args[1], goos, goarch)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(path)
	}
}
