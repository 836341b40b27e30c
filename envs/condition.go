package envs

// Condition says what a path must still hold for a change to be made. It is checked on the file's own
// machine, in one step with the change, which otherwise fails with [ErrChanged] and leaves all as it was.
// Of several changes that expect one state of a file, from any processes, only one succeeds.
// In the rare race that leaves a version of the file under another name, the error is also [ErrExists].
//
// Set either Absent, or one or both of the other fields.
type Condition struct {
	// Absent requires that nothing has the path.
	Absent bool `cbor:",omitempty"`
	// Info requires what a listing or Stat has shown. Of a link, Target is compared. Of a directory,
	// Mode is, and ID unless that is zero. Of anything else, Size and ModTime are too.
	Info *FileInfo `cbor:",omitempty"`
	// Digest requires a regular file with this SHA-256. Only this shows an edit by another program that keeps
	// the size, and falls in the same tick of the file system's clock as the one before it.
	Digest *Digest `cbor:",omitempty"`
}

// Stored describes an entry that was stored under a condition. It says nothing of what
// happened to either file afterwards, so a later listing that differs shows an edit.
type Stored struct {
	// Info is the entry as it was left. A directory's size and time may change yet.
	Info FileInfo
	// Source is the entry as it was read, without its ID and its group.
	Source FileInfo
	// Digest is the SHA-256 of a file's content.
	Digest Digest
}
