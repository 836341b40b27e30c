// Harnesscheck is the mock model server of scripts/check-harnesses. It serves on
// loopback for as long as the command in its arguments runs, and exits as that did.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
)

// The port is fixed, as the network namespace is the check's own.
const address = "127.0.0.1:8471"

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: harnesscheck COMMAND [ARG...]")
	}
	err := serveDuring(os.Args[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serveDuring(argv []string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", api(streamMessages))
	mux.Handle("POST /v1/responses", api(streamResponses))
	mux.Handle("POST /v1/chat/completions", api(streamCompletions))
	server := &http.Server{Handler: mux}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); err != http.ErrServerClosed {
			log.Print(err)
		}
	})
	defer serving.Wait()
	defer server.Close()

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// An api streams a reply in the wire format of one provider.
type api func(eventStream, reply)

func (stream api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.Contains(r.Header.Get("Authorization")+r.Header.Get("X-Api-Key"), "revoked") {
		w.Header().Set("X-Should-Retry", "false")
		const refusal = `{"type":"error","error":{"type":"authentication_error","message":"invalid key"}}`
		http.Error(w, refusal, http.StatusUnauthorized)
		return
	}
	var request struct{ Messages, Input []json.RawMessage }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	stream(eventStream{w: w}, nextReply(append(request.Messages, request.Input...)))
}

// eventStream writes server-sent events.
type eventStream struct{ w http.ResponseWriter }

// send writes an event of the given type; members is the rest of its JSON object.
func (e eventStream) send(kind, members string, args ...any) {
	fmt.Fprintf(e.w, "event: %s\ndata: {\"type\":%q,%s}\n\n", kind, kind, fmt.Sprintf(members, args...))
}

// quote returns s as a JSON string.
func quote(s string) string {
	data, _ := json.Marshal(s) // a string always encodes
	return string(data)
}
