package wire

import "github.com/awf/awf/envs"

// None is a request, event or reply that says nothing.
type None struct{}

// OnPath is a request about one file. Its path is absolute.
type OnPath[Options any] struct {
	Path    string
	Options Options
}

// OnHandle is a request about the handle of another call.
type OnHandle[Options any] struct {
	Handle  uint64
	Options Options
}

// The methods on files.
var (
	Stat    = Method[OnPath[envs.StatOptions], envs.FileInfo]{Name: "stat"}
	Read    = Method[OnPath[envs.ReadOptions], None]{Name: "read"}                  // content on Data
	Write   = Method[OnPath[envs.WriteOptions], None]{Name: "write", Settles: true} // content on Data
	ReadDir = Method[OnPath[None], None]{Name: "list"}                              // pages of envs.FileInfo
	Mkdir   = Method[OnPath[envs.MkdirOptions], None]{Name: "mkdir"}
	Remove  = Method[OnPath[envs.RemoveOptions], None]{Name: "remove", Settles: true}
	Rename  = Method[OnPath[string], None]{Name: "rename"}
)

// The methods on processes.
var (
	// Exec takes stdin on Data, and sends events of envs.Stream with the output
	// as their payload.
	Exec = Method[ExecRequest, *envs.Result]{Name: "exec", Settles: true}
	// Start opens a handle, whose streams are Data and Stderr.
	Start  = Method[StartRequest, *envs.Exit]{Name: "run", Settles: true}
	Signal = Method[OnHandle[envs.Signal], None]{Name: "signal"}
)

// ExecRequest is envs.ExecOptions with flags in place of readers and writers.
type ExecRequest struct {
	Command                envs.Command
	Stdin                  bool
	SendStdout, SendStderr bool
	MergeStderr            bool
	Tail                   envs.Tail
	Spill                  string
}

// StartRequest holds the arguments of envs.Processes.Start.
type StartRequest struct {
	Command envs.Command
	Options envs.StartOptions
}
