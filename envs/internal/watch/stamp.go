package watch

import (
	"io/fs"
	"os"
	"time"
)

// A file's times move in steps, so two writes within one step look like one.
const (
	fineStep   = 20 * time.Millisecond // a kernel's tick, with room to spare
	coarseStep = 2 * time.Second       // on file systems that keep whole seconds
)

type fileID struct{ device, inode uint64 }

// A stamp is the metadata that a change to a file alters.
type stamp struct {
	id       fileID
	size     int64
	modified int64
	// ctime is the time of the last change to the inode, which no program can set back.
	ctime    int64
	mode     fs.FileMode
	uid, gid uint32
	exists   bool
	// recent says that another write might not have altered the times yet.
	recent bool
}

// readStamp is like os.Lstat. With an error it returns the zero stamp.
func readStamp(path string) (stamp, error) {
	now := time.Now()
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}, err
	}
	s := stamp{exists: true, size: info.Size(), modified: info.ModTime().UnixNano(), mode: info.Mode()}
	s.addSystem(info)
	s.recent = !info.IsDir() && withinStep(time.Unix(0, s.ctime), now)
	return s, nil
}

func withinStep(ctime, now time.Time) bool {
	step := fineStep
	if ctime.Nanosecond() == 0 {
		step = coarseStep
	}
	return now.Sub(ctime).Abs() < step
}

// sameFile reports whether both are of one file, open to the same users.
func (s stamp) sameFile(t stamp) bool {
	return s.exists == t.exists && s.id == t.id && s.mode == t.mode && s.uid == t.uid && s.gid == t.gid
}

// mayDiffer reports whether the file may have been written between s and the
// later t. A stamp that was too recent to tell counts once its step is over.
func (s stamp) mayDiffer(t stamp) bool {
	return s.size != t.size || s.modified != t.modified || s.ctime != t.ctime || s.recent && !t.recent
}
