// Package twoway holds the parts of a two-way sync that touch neither tree: the planner, which
// is a pure function of three listings, and the stored ancestor, which is the third of them.
package twoway

import "io/fs"

// Side is 0 or 1, and selects one of the two trees.
type Side int

// Sides lists both sides.
var Sides = [2]Side{0, 1}

// Other returns the opposite side.
func (s Side) Other() Side { return 1 - s }

// Kind says what a side has at a path. The numbers are stored.
type Kind uint8

const (
	Absent Kind = iota
	File
	Dir
	Link
	// Unknown, in a listing, is what is unreadable, filtered out or of a kind that is not synced:
	// nothing happens at or below its path. In a record, it is the side from which a change was
	// on its way, and which therefore counts as changed whatever it holds.
	Unknown
)

// Digest is the SHA-256 of a file's content or a link's target. Zero means that it is not known.
type Digest [32]byte

// State is what one side has at a path. Its fields are stored, in this order.
type State struct {
	_    struct{} `cbor:",toarray"`
	Kind Kind
	// Mode holds the permissions of a file or a directory.
	Mode fs.FileMode
	// Size, ModTime in nanoseconds, and Inode are the stamp of a file or a link.
	Size    int64
	ModTime int64
	Inode   uint64
	Digest  Digest
	// Racy says that the file was so new that an edit might leave its stamp as it is.
	Racy bool
	// Mount says that the directory is a mount point.
	Mount bool
}

func (s State) hasStampOf(other State) bool {
	return s.Kind == other.Kind && s.Size == other.Size && s.ModTime == other.ModTime && s.Inode == other.Inode
}

// hasContentOf reports whether two entries are known to hold the same.
func (s State) hasContentOf(other State) bool {
	return s.Kind == other.Kind && (s.Kind == Dir || s.Digest != Digest{} && s.Digest == other.Digest)
}

// Listing is what a side holds, by path. It has the directories above each path, but not the root.
type Listing map[string]State

// Record is what each side had at a path when they last agreed. The zero value is no record.
type Record [2]State

// Ancestor is what both sides held after the last pass, by path.
type Ancestor map[string]Record

// NeedsDigest reports whether the planner needs the digest of the file that a side has now,
// given the path's record and what both sides have. With distrust, no stamp proves anything.
func NeedsDigest(record Record, now [2]State, side Side, distrust bool) bool {
	file, was := now[side], record[side]
	other := now[side.Other()]
	if file.Kind != File || other.Kind == Unknown {
		return false
	}
	if file.hasStampOf(was) && was.Digest != (Digest{}) {
		// If the other side has changed, the condition on the replacement checks this one.
		return distrust || was.Racy && other.hasStampOf(record[side.Other()])
	}
	return was.Kind == File && was.Size == file.Size || other.Kind == File && other.Size == file.Size
}

// IsLoneEdit reports whether a side has edited a file that the other has left alone, given a digest
// that the file had at about the time of its listing. The planner then needs no digest, as with
// a new size. Since seen may not go with the stamp, it can only show a change, and is never recorded.
func IsLoneEdit(record Record, now [2]State, side Side, seen Digest) bool {
	was, other := record[side], side.Other()
	return seen != Digest{} && seen != was.Digest && was.hasContentOf(record[other]) &&
		!now[side].hasStampOf(was) && now[other].hasStampOf(record[other])
}
