package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// lockPatience is how long a conditional change waits for a lock.
	lockPatience = 5 * time.Second
	// treeLockPatience takes its place for a file of a tree, behind which the other entries wait.
	treeLockPatience = 100 * time.Millisecond
)

// lock keeps every other conditional change away from the path, until unlock is called.
//
// A regular file is locked itself, which covers all its names and needs nothing of its directory. For
// anything else the directory is locked. Where locks do not work, a lock file takes their place.
func (c *condition) lock() (unlock func(), err error) {
	before, _ := lstatOrNil(c.fsys, c.path) // A failure shows again in awaitLock.
	patience := lockPatience
	if _, inTree := c.fsys.(*os.Root); inTree && before != nil && before.Mode().IsRegular() {
		patience = treeLockPatience
	}
	unlock, err = c.awaitLock(c.tryLock, patience)
	if !c.evenLocked || !errors.Is(err, errLocked) {
		return unlock, err
	}
	// A lock under which nothing has changed in all that time is some other program's. The
	// changes that go on in spite of it still take turns, by the lock file.
	after, _ := lstatOrNil(c.fsys, c.path)
	if before == nil || after == nil || !isUntouched(before, after) {
		return nil, err
	}
	return c.awaitLock(c.tryLockFile, lockPatience)
}

// awaitLock calls try, with what the path holds, until that gives the lock or patience is over.
func (c *condition) awaitLock(
	try func(old fs.FileInfo) (func(), error), patience time.Duration,
) (unlock func(), err error) {
	for wait := newBackoff(patience); ; {
		before, err := lstatOrNil(c.fsys, c.path)
		if err != nil {
			return nil, err
		}
		if before == nil && !c.want.Absent {
			return nil, errVanished
		}
		unlock, err := try(before)
		if err != nil {
			return nil, err
		}
		if unlock != nil {
			after, _ := lstatOrNil(c.fsys, c.path)
			if isSameFile(before, after) {
				return unlock, nil
			}
			unlock() // That was the lock of a file that has just been replaced.
		}
		if !wait.pause(c.ctx) {
			return nil, doneOr(c.ctx, errLocked)
		}
	}
}

// sibling returns the path of a name in the directory of the condition's path.
func (c *condition) sibling(name string) string {
	dir, _ := filepath.Split(c.path)
	return dir + name
}

// tryLockFile is tryLock by a lock file, which is beside the path so that other hosts see it too. It is in the
// temporary directory if that place is closed, or if the file has other names, which may be anywhere.
func (c *condition) tryLockFile(old fs.FileInfo) (unlock func(), err error) {
	if old == nil || !hasOtherNames(old) {
		name := fnv.New64a()
		name.Write([]byte(filepath.Base(c.path)))
		unlock, err := lockFile{fsys: c.fsys, path: c.sibling(fmt.Sprintf(".awf-%016x.lock", name.Sum64()))}.try()
		if old == nil || !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
			return unlock, err
		}
	}
	id := fileID(old)
	path := fmt.Sprintf("%s/.awf-%x-%x.lock", c.tempDir, id.Device, id.Inode)
	return lockFile{fsys: wholeFileSystem{}, path: path}.try()
}

// A lockFile is a lock that is held by whoever has created the file. The file holds its
// owner's process id, a random word and its host.
type lockFile struct {
	fsys namespace
	path string
}

// try takes the lock. It returns no function if another process has it.
func (l lockFile) try() (unlock func(), err error) {
	file, err := l.fsys.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		l.removeIfAbandoned()
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = l.fsys.Remove(l.path) }
	_, err = fmt.Fprintf(file, "%d %s %s", os.Getpid(), rand.Text(), hostname())
	closeWritten(file, &err)
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// removeIfAbandoned removes the file if its owner is gone. That is done under a second
// lock, so that a late comer cannot remove the file of the next owner.
func (l lockFile) removeIfAbandoned() {
	if !l.isAbandoned() {
		return
	}
	unlock, _ := lockFile{fsys: l.fsys, path: strings.TrimSuffix(l.path, ".lock") + "-.lock"}.try()
	if unlock == nil {
		return
	}
	defer unlock()
	if l.isAbandoned() {
		_ = l.fsys.Remove(l.path) // If this fails, the wait for the lock does.
	}
}

func (l lockFile) isAbandoned() bool {
	// Only its age can tell of an owner on another host, or of one that died before it wrote its name.
	const longestHold = 10 * time.Minute
	content, since := l.read()
	var pid int
	var word, host string
	_, _ = fmt.Sscan(content, &pid, &word, &host) // What is missing stays empty.
	gone := !since.IsZero() && time.Since(since) > longestHold
	if pid > 0 && host == hostname() {
		gone = hasEnded(pid)
	}
	// An owner that has ended by now may have given the lock up first.
	again, _ := l.read()
	return gone && again == content
}

// read returns the file's content and time, or nothing.
func (l lockFile) read() (content string, since time.Time) {
	file, err := l.fsys.OpenFile(l.path, os.O_RDONLY|openNoWait|openNoFollow, 0)
	if err != nil {
		return "", since
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return "", since
	}
	data, _ := io.ReadAll(io.LimitReader(file, 512))
	return string(data), stat.ModTime()
}

// A backoff makes pauses that grow, for a limited time.
type backoff struct {
	next time.Duration
	end  time.Time
}

func newBackoff(limit time.Duration) *backoff {
	return &backoff{next: 100 * time.Microsecond, end: time.Now().Add(limit)}
}

// pause waits a little, and reports whether there is time for another try.
func (b *backoff) pause(ctx context.Context) bool {
	if ctx.Err() != nil || time.Now().After(b.end) {
		return false
	}
	time.Sleep(b.next)
	b.next = min(2*b.next, 10*time.Millisecond)
	return true
}
