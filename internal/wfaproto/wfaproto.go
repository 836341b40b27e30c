// Package wfaproto is what wfa and the engine say to each other: one line of JSON
// each way, on a connection to the agent's own socket.
package wfaproto

import (
	"encoding/json"
	"fmt"
)

const (
	// Version is in every request and response.
	Version = 1
	// MaxRequest leaves room for a value of 2 MiB.
	MaxRequest = 2<<20 + 4<<10
)

// The commands.
const (
	Result  = "result"
	Waiting = "waiting"
	Tool    = "tool"
	Peers   = "peers"
	Send    = "send"
	Reply   = "reply"
)

// The exit code and the message with which the helper tells the engine that an
// agent's program is missing.
const (
	ProgramNotFound        = 127
	ProgramNotFoundMessage = "awf: the agent's program was not found"
)

// ToolFailed is the code of a tool call that ran and failed. Any other refusal means
// that the tool did not run.
const ToolFailed = "tool-failed"

// Request is a command of wfa. It does not name the agent, which the engine knows from
// the socket that the request arrives on.
type Request struct {
	Version int    `json:"v"`
	Command string `json:"command"`
	CallID  string `json:"call_id,omitempty"`
	// Name is the name of a tool or a peer.
	Name    string `json:"name,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Timeout string `json:"timeout,omitempty"`
	Await   bool   `json:"await,omitempty"`
	AsJSON  bool   `json:"as_json,omitempty"`
	Input
}

// Input is a result or a tool's input, in one of three forms. Only the engine knows
// the schema, and so what it means.
type Input struct {
	Text string `json:"text,omitempty"`
	// JSON is text that is valid JSON, and would be too long as a string.
	JSON json.RawMessage `json:"json,omitempty"`
	// Fields holds the values of flags.
	Fields map[string][]string `json:"fields,omitempty"`
}

// Response is a text for the agent, or a refusal.
type Response struct {
	Version int    `json:"v"`
	Text    string `json:"text,omitempty"`
	// Notice reminds the agent of the replies that it owes or waits for. It is shown first.
	Notice string `json:"notice,omitempty"`
	*Refusal
}

// Refusal says why a request failed, and what the agent should do next.
type Refusal struct {
	Code  string `json:"code"`
	Error string `json:"error"`
	Next  string `json:"next"`
}

// Refuse returns a refusal.
func Refuse(code, why, next string) *Refusal {
	return &Refusal{Code: code, Error: why, Next: next}
}

// Internal returns the refusal for a fault that is not the agent's.
func Internal(err error) *Refusal {
	return Refuse("internal-error", err.Error(), "Nothing was done. Try once more in a moment.")
}

// TooLarge returns the refusal of a request over [MaxRequest].
func TooLarge() *Refusal {
	why := fmt.Sprintf("a request is at most %d bytes", MaxRequest)
	return Refuse("request-too-large", why, "Send less: write the bulk to a file, and name that.")
}

// Response returns a response that holds only r.
func (r *Refusal) Response() Response { return Response{Refusal: r} }
