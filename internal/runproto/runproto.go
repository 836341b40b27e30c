// Package runproto is what a live run and the commands that reach it say to each other: one
// line of JSON each way, on a Unix socket.
package runproto

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/awf/awf/internal/disk"
)

const (
	// Version is the version of requests and responses.
	Version = 1
	// DirVariable moves the directory of the sockets.
	DirVariable = "AWF_COORDINATOR_DIR"
	// Delivered is the code of a request that succeeded.
	Delivered = "delivered"
)

// A Request asks a run to do Op: "reply" to a question, "send" a message, "stop" the attempt,
// or "nudge", which makes it look for emitted events at once.
type Request struct {
	Version int    `json:"v"`
	Op      string `json:"op"`
	From    string `json:"from"`
	To      string `json:"to"`
	Text    string `json:"text"`
	ReplyTo string `json:"reply_to,omitempty"`
}

// A Response is a run's answer to a [Request].
type Response struct {
	Version int      `json:"v"`
	Code    string   `json:"code"`
	ID      string   `json:"id,omitempty"`
	Error   string   `json:"error,omitempty"`
	Choices []string `json:"choices,omitempty"`
}

// SocketPath returns the socket of the run whose record is in runDir. It is named after that
// directory's real path, so that any way to the run leads to it.
func SocketPath(runDir string) (string, error) {
	dir := os.Getenv(DirVariable)
	if dir != "" && !filepath.IsAbs(dir) {
		return "", fmt.Errorf("%s must be an absolute path, not %q", DirVariable, dir)
	}
	if dir == "" {
		home, _ := os.UserHomeDir() // StateDir may not need a home.
		dir = filepath.Join(disk.StateDir(home, os.Getenv), "coordinators")
	}
	return filepath.Join(dir, fmt.Sprintf("%.12x", sha256.Sum256([]byte(RealPath(runDir))))), nil
}

// RealPath resolves the links in as much of a path as exists.
func RealPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(real) {
		return real
	}
	if !filepath.IsAbs(path) {
		cwd, _ := os.Getwd() // If this fails, no relative path can name a run.
		return RealPath(RealPath(filepath.Join("/", cwd)) + "/" + path)
	}
	return filepath.Join(RealPath(filepath.Dir(filepath.Clean(path))), filepath.Base(path))
}
