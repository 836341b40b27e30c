// Command ssh stands in for the OpenSSH programs of Windows.
//
//	ssh -G ...        prints C:\settings.txt
//	ssh -W HOST:PORT  joins its standard streams to that address
//	ssh agent KEY     serves a key on the agent's named pipe
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/sys/windows"
)

func main() {
	switch os.Args[1] {
	case "-G":
		must(os.Stdout.Write(must(os.ReadFile(`C:\settings.txt`))))
	case "-W":
		conn := must(net.Dial("tcp", os.Args[2]))
		go io.Copy(conn, os.Stdin)
		must(io.Copy(os.Stdout, conn))
	case "agent":
		serveAgent(os.Args[2])
	default:
		log.Fatalf("cannot stand in for %q", os.Args)
	}
}

func serveAgent(keyFile string) {
	keys := agent.NewKeyring()
	key := must(ssh.ParseRawPrivateKey(must(os.ReadFile(keyFile))))
	if err := keys.Add(agent.AddedKey{PrivateKey: key}); err != nil {
		log.Fatal(err)
	}
	name := windows.StringToUTF16Ptr(`\\.\pipe\openssh-ssh-agent`)
	for {
		pipe := must(windows.CreateNamedPipe(name, windows.PIPE_ACCESS_DUPLEX, windows.PIPE_TYPE_BYTE,
			windows.PIPE_UNLIMITED_INSTANCES, 4096, 4096, 0, nil))
		fmt.Println("listening")
		_ = windows.ConnectNamedPipe(pipe, nil) // It fails if the client came first.
		go agent.ServeAgent(keys, os.NewFile(uintptr(pipe), "agent"))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
