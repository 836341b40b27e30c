package envs

import (
	"fmt"
	"sync"
)

// copyTally counts what a copy has done, and calls the callbacks of its options one
// at a time. Its methods may be called concurrently while the copy is under way.
type copyTally struct {
	onChange   func(Change)
	onProgress func(done, total int64)

	mu     sync.Mutex
	report CopyReport
	// copied keeps a directory, which is part of several streams, from counting twice.
	copied       map[string]bool
	firstFailure error
	// sourceFailed says that part of the source could not be read. Nothing may be
	// deleted then, because the source may well have it.
	sourceFailed          bool
	bytesDone, bytesTotal int64
}

// record counts the outcome of one entry and tells the caller of it.
func (t *copyTally) record(change Change) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch change.Action {
	case ActionCopied:
		if t.copied[change.Path] {
			return
		}
		t.copied[change.Path] = true
		t.report.Copied++
		t.report.Bytes += change.Size
	case ActionDeleted:
		t.report.Deleted++
	case ActionSkipped:
		t.report.Skipped++
	default:
		t.report.Failed++
		if t.firstFailure == nil {
			t.firstFailure = change.Err
		}
	}
	if t.onChange != nil {
		t.onChange(change)
	}
}

// recordSourceFailure records that an entry could not be read.
func (t *copyTally) recordSourceFailure(entry string, err error) {
	t.mu.Lock()
	t.sourceFailed = true
	t.mu.Unlock()
	t.record(Change{Path: entry, Action: ActionFailed, Err: err})
}

// addProgress counts bytes of content that have been sent, or need not be.
func (t *copyTally) addProgress(bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytesDone += bytes
	if bytes != 0 && t.onProgress != nil {
		t.onProgress(t.bytesDone, t.bytesTotal)
	}
}

// failure returns one error for all the entries that failed, or nil if none did.
func (t *copyTally) failure() error {
	if t.report.Failed > 1 {
		return fmt.Errorf("%w (and %d more)", t.firstFailure, t.report.Failed-1)
	}
	return t.firstFailure
}
