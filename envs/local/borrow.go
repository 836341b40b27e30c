package local

import (
	"io/fs"
	"os"
	"sync"

	"github.com/awf/awf/envs"
)

// borrowedDirs counts the users of each read-only directory that has been made writable.
var borrowedDirs struct {
	sync.Mutex
	loans map[envs.FileID]*dirLoan
}

type dirLoan struct {
	mode  fs.FileMode
	users int
}

// borrowDir lets its owner write to a directory, until the last of those who store a file there gives it back.
// If it cannot, the write says what is wrong.
func borrowDir(dir *os.Root) (giveBack func()) {
	borrowedDirs.Lock()
	defer borrowedDirs.Unlock()
	stat, err := dir.Lstat(".")
	if err != nil {
		return func() {}
	}
	id := fileID(stat)
	loan := borrowedDirs.loans[id]
	if loan == nil {
		if !grantOwnerAccess(dir, ".", stat.Mode()) {
			return func() {}
		}
		if borrowedDirs.loans == nil {
			borrowedDirs.loans = map[envs.FileID]*dirLoan{}
		}
		loan = &dirLoan{mode: stat.Mode() & permissionBits}
		borrowedDirs.loans[id] = loan
	}
	loan.users++
	return func() {
		borrowedDirs.Lock()
		defer borrowedDirs.Unlock()
		loan.users--
		if loan.users == 0 {
			delete(borrowedDirs.loans, id)
			_ = dir.Chmod(".", loan.mode)
		}
	}
}
