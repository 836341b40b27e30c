package wire

import (
	"io/fs"
	"time"

	"github.com/awf/awf/envs"
)

// None is a request, value or reply that has no content.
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
	Stat    = Method[OnPath[envs.StatOptions], envs.FileInfo]{Name: "stat", Light: true}
	Read    = Method[OnPath[envs.ReadOptions], None]{Name: "read"}                       // content on Data
	Write   = Method[OnPath[envs.WriteOptions], None]{Name: "write", NeedsCleanup: true} // content on Data
	ReadDir = Method[OnPath[None], None]{Name: "list"}                                   // pages of envs.FileInfo
	Mkdir   = Method[OnPath[envs.MkdirOptions], None]{Name: "mkdir"}
	Remove  = Method[OnPath[envs.RemoveOptions], None]{Name: "remove", NeedsCleanup: true}
	Rename  = Method[OnPath[string], None]{Name: "rename"}

	Canonical = Method[OnPath[None], string]{Name: "canonical"}
	ScanLines = Method[OnPath[Span], envs.LineRange]{Name: "scan"}
	Hash      = Method[OnPath[envs.HashOptions], []envs.Digest]{Name: "hash"}
	Truncate  = Method[OnPath[int64], None]{Name: "truncate"}
	Chmod     = Method[OnPath[fs.FileMode], None]{Name: "chmod"}
	Chtimes   = Method[OnPath[Times], None]{Name: "chtimes"}
	Symlink   = Method[OnPath[string], None]{Name: "symlink"}
	Flush     = Method[OnPath[None], None]{Name: "flush"}

	Open     = Method[OnPath[envs.OpenOptions], None]{Name: "open"} // opens a handle
	FileRead = Method[OnHandle[Span], None]{Name: "pread"}          // content on Data
	FileStat = Method[OnHandle[None], envs.FileInfo]{Name: "fstat"}

	// Pack first takes pages of paths on Values, and Unpack pages of UnpackItem. Unpack sends pages of Unpacked.
	Pack   = Method[OnPath[envs.Filter], None]{Name: "pack"}
	Unpack = Method[OnPath[UnpackRequest], None]{Name: "unpack", NeedsCleanup: true}
)

// Span is a range of lines or bytes that excludes its end.
type Span struct{ Start, End int64 }

// Times holds the arguments of envs.Files.Chtimes.
type Times struct{ Accessed, Modified time.Time }

// UnpackRequest is envs.UnpackOptions with a flag in place of the callback.
type UnpackRequest struct{ Replace, NoPerms, Report, Conditional bool }

// UnpackItem is the condition on a path or, without one, a path to remove.
type UnpackItem struct {
	_    struct{} `cbor:",toarray"`
	Path string
	If   *envs.Condition
}

// Unpacked is envs.Change on the wire.
type Unpacked struct {
	_       struct{} `cbor:",toarray"`
	Path    string
	Action  envs.Action
	Size    int64
	Failure *failure
	Stored  *envs.Stored
}

// ToUnpacked converts a change for the wire.
func ToUnpacked(c envs.Change) Unpacked {
	return Unpacked{Path: c.Path, Action: c.Action, Size: c.Size, Failure: toFailure(c.Err), Stored: c.Stored}
}

// Change undoes [ToUnpacked].
func (u Unpacked) Change() envs.Change {
	return envs.Change{Path: u.Path, Action: u.Action, Size: u.Size, Err: u.Failure.toError(), Stored: u.Stored}
}

// The methods on trees.
var (
	Walk = Method[OnPath[envs.WalkOptions], envs.Summary]{Name: "walk"} // pages of Walked
	Grep = Method[OnPath[envs.GrepOptions], envs.Summary]{Name: "grep"} // pages of envs.Match
)

// The methods on processes.
var (
	// Exec takes stdin on Data. Each piece of output is the payload of a value,
	// an envs.Stream that says which output it is.
	Exec = Method[ExecRequest, *envs.Result]{Name: "exec", NeedsCleanup: true, Light: true}
	// Start opens a handle, whose streams are Data and Stderr.
	Start  = Method[StartRequest, *envs.Exit]{Name: "run", NeedsCleanup: true, Light: true}
	Signal = Method[OnHandle[envs.Signal], None]{Name: "signal"}
	// Resize takes the handle of a Start whose options asked for a terminal.
	Resize = Method[OnHandle[envs.TerminalSize], None]{Name: "resize"}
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
