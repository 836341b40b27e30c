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

// ToolFailed is the one refusal of a tool call that means that it ran.
const ToolFailed = "tool-failed"

// Request never says who asks.
type Request struct {
	Version int    `json:"v"`
	Command string `json:"command"`
	CallID  string `json:"call_id,omitempty"`
	// Name is a tool's or a peer's.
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
	// Notice says what the agent owes or awaits. It is shown first, since agents forget.
	Notice string `json:"notice,omitempty"`
	*Refusal
}

// Refusal says why not, and what the agent should do next.
type Refusal struct {
	Code  string `json:"code"`
	Error string `json:"error"`
	Next  string `json:"next"`
}

// Refuse returns a refusal.
func Refuse(code, why, next string) *Refusal { return &Refusal{code, why, next} }

// Internal returns the refusal for a fault that is not the agent's.
func Internal(err error) *Refusal {
	return Refuse("internal-error", err.Error(), "Nothing was done. Try once more in a moment.")
}

// TooLarge returns the refusal of a request over [MaxRequest].
func TooLarge() *Refusal {
	return Refuse("request-too-large", fmt.Sprintf("a request is at most %d bytes", MaxRequest), "Send less: write the bulk to a file, and name that.")
}

// Response returns r as one.
func (r *Refusal) Response() Response { return Response{Refusal: r} }
