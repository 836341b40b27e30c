// The FUSE library does not compile for 32-bit ARM.

//go:build !arm

package foldfs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

const (
	// serverName is the name under which the test's executable serves a mount. A process
	// that serves its own mount can deadlock when it starts another.
	serverName = "foldfs-server"
	// mounted is the line with which the server says that it is ready. Any other is an error.
	mounted = "mounted\n"
)

func init() {
	if len(os.Args) != 3 || os.Args[0] != serverName {
		return
	}
	err := serve(os.Args[1], os.Args[2])
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(0)
}

// foldingDir starts a server, and returns its mount point.
func foldingDir(t testing.TB) (string, error) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	backing, mountPoint := t.TempDir(), t.TempDir()
	server := exec.Command(self, backing, mountPoint)
	server.Args[0] = serverName
	server.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	lifeline, err := server.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	err = server.Start()
	if err != nil {
		t.Fatal(err)
	}

	output := bufio.NewReader(stdout)
	line, _ := output.ReadString('\n')
	t.Cleanup(func() {
		lifeline.Close()
		rest, _ := io.ReadAll(output)
		err := server.Wait()
		if err != nil && line == mounted {
			t.Errorf("%s: %v: %s", serverName, err, rest)
		}
	})
	if line != mounted {
		return "", errors.New("cannot mount with FUSE: " + strings.TrimSpace(line))
	}
	return mountPoint, nil
}

// serve shows the empty directory backing at mountPoint until standard input ends,
// which it also does if the test is killed.
func serve(backing, mountPoint string) error {
	signal.Ignore(syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	syscall.Umask(0) // The kernel has already applied the caller's umask.

	root, err := fs.NewLoopbackRoot(backing)
	if err != nil {
		return err
	}
	// These options let the kernel cache no name, as it cannot know which spellings change together.
	loopback := fs.NewNodeFS(root, &fs.Options{NullPermissions: true})
	folding := &foldingFS{RawFileSystem: loopback, spellings: map[entry]string{}}
	server, err := fuse.NewServer(folding, mountPoint, &fuse.MountOptions{Name: "foldfs", DirectMount: true})
	if err != nil {
		return err
	}
	go server.Serve()
	err = server.WaitMount()
	if err != nil {
		return errors.Join(err, detach(mountPoint))
	}

	fmt.Print(mounted)
	_, err = io.Copy(io.Discard, os.Stdin)
	return errors.Join(err, detach(mountPoint))
}

// detach unmounts even if files are still open.
func detach(mountPoint string) error {
	err := syscall.Unmount(mountPoint, syscall.MNT_DETACH)
	if err == nil {
		return nil
	}
	// Only root may make the call itself.
	fusermount, err := exec.LookPath("fusermount3")
	if err != nil {
		fusermount = "fusermount"
	}
	return exec.Command(fusermount, "-u", "-z", mountPoint).Run()
}
