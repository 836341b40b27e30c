// Harnesscheck is the mock model server of scripts/check-harnesses. It serves on
// loopback for as long as the command in its arguments runs, and exits as that did.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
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

// refusals holds the answers to the keys that the model does not serve.
var refusals = map[string]struct {
	status        int
	kind, message string
}{
	"revoked":    {http.StatusUnauthorized, "authentication_error", "invalid key"},
	"spent":      {http.StatusTooManyRequests, "usage_limit_reached", "You have reached your weekly limit"},
	"overloaded": {529, "overloaded_error", "Overloaded"},
}

// A request holds what the model reads of a request to any of the providers.
type request struct {
	Messages, Input, Tools []json.RawMessage

	OutputConfig    struct{ Effort string } `json:"output_config"`
	Reasoning       struct{ Effort string }
	ReasoningEffort string `json:"reasoning_effort"`
}

func (stream api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key := cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if refusal, refused := refusals[key]; refused {
		w.Header().Set("X-Should-Retry", "false")
		body := fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, refusal.kind, refusal.message)
		http.Error(w, body, refusal.status)
		return
	}
	var asked request
	if err := errors.Join(json.NewDecoder(r.Body).Decode(&asked), countReply()); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	// A request that offers no tools asks for a summary, and gets plain text.
	var next reply
	if len(asked.Tools) > 0 {
		effort := cmp.Or(asked.OutputConfig.Effort, asked.Reasoning.Effort, asked.ReasoningEffort)
		next = nextReply(append(asked.Messages, asked.Input...), effort)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	stream(eventStream{w: w}, next)
}

// countReply adds a line to ~/replies, with which the checks compare what awf has counted.
func countReply() error {
	file, err := os.OpenFile(filepath.Join(os.Getenv("HOME"), "replies"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n")
	return errors.Join(err, file.Close())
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
