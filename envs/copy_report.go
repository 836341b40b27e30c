package envs

import (
	"fmt"
	"slices"
	"strings"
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
	copied                map[string]bool
	firstFailure          error
	bytesDone, bytesTotal int64
	// aside is the hidden path of the directory that is being deleted, and asideOf its former one.
	aside, asideOf string
	// held keeps, while holding is true, the entries that have been copied but may yet be taken back.
	held    []Change
	holding bool

	// repeated is true for a pass of a [Syncer]. undone then holds the entries that have failed in this attempt.
	repeated bool
	undone   []string
	// mayPostpone keeps quiet about the failures that a changing source can cause, since another
	// attempt follows. postponed says that there was one.
	mayPostpone, postponed bool
	// failed keeps an entry that fails in several attempts from counting twice.
	failed map[string]bool
}

// beginAttempt readies the tally for one attempt at a pass of a [Syncer].
func (t *copyTally) beginAttempt(mayPostpone bool) {
	if !t.repeated {
		t.failed = map[string]bool{}
	}
	t.repeated = true
	t.undone = nil
	t.mayPostpone = mayPostpone
	t.postponed = false
}

// keepsQuiet notes a failure or a skip of a [Syncer]'s pass, and reports whether the
// caller is not to hear of it. It needs the mutex.
func (t *copyTally) keepsQuiet(change Change) bool {
	if change.Action == ActionSkipped {
		// An obstacle that stays after a postponed failure is tried again with it.
		return t.postponed && KindOf(change.Err) == ErrExists
	}
	t.undone = append(t.undone, change.Path)
	racy := []ErrorKind{ErrNotFound, ErrNotDirectory, ErrIsDirectory, ErrNotEmpty, ErrInvalid}
	if t.mayPostpone && slices.Contains(racy, KindOf(change.Err)) {
		t.postponed = true
		return true
	}
	known := t.failed[change.Path]
	t.failed[change.Path] = true
	return known
}

// record counts the outcome of one entry and tells the caller of it.
func (t *copyTally) record(change Change) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if change.Path == t.aside && change.Action == ActionDeleted {
		return // The obstacle counts as replaced, not as deleted.
	}
	if below, ok := strings.CutPrefix(change.Path, t.aside+"/"); ok && t.aside != "" {
		change.Path = t.asideOf + "/" + below
	}
	if t.repeated && change.Err != nil && t.keepsQuiet(change) {
		return
	}
	if change.Action == ActionCopied {
		if t.copied[change.Path] {
			return
		}
		t.copied[change.Path] = true
		if t.holding {
			t.held = append(t.held, change)
			return
		}
	}
	t.count(change)
}

// count is the part of record that the caller sees. It needs the mutex.
func (t *copyTally) count(change Change) {
	switch change.Action {
	case ActionCopied:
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

// holdCopies keeps the entries that are copied from being counted, until settleCopies.
func (t *copyTally) holdCopies() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.holding = true
}

// settleCopies counts the entries that were held back if they stay, and otherwise forgets them.
func (t *copyTally) settleCopies(stay bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, change := range t.held {
		if stay {
			t.count(change)
		} else {
			delete(t.copied, change.Path)
		}
	}
	t.held = nil
	t.holding = false
}

// recordSourceFailure records that an entry could not be read. A [Syncer] passes over one that
// has vanished, even in its last attempt.
func (t *copyTally) recordSourceFailure(entry string, err error) {
	kind := KindOf(err)
	if t.repeated && !t.mayPostpone && (kind == ErrNotFound || kind == ErrNotDirectory) {
		return
	}
	t.record(Change{Path: entry, Action: ActionFailed, Err: err})
}

// reportAs makes what is deleted below the path aside be reported below the path original.
func (t *copyTally) reportAs(aside, original string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.aside, t.asideOf = aside, original
}

// hasFailed reports whether any entry has failed, on either side.
func (t *copyTally) hasFailed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.report.Failed > 0 || t.postponed
}

func (t *copyTally) wasCopied(entry string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.copied[entry]
}

// addTotal corrects the bytes that the copy expects to send.
func (t *copyTally) addTotal(bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytesTotal += bytes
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
