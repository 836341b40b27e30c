//go:build unix

package tasks

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/awf/awf/internal/disk"
)

// An owner's queue is a directory of empty files, SEQUENCE-ID, one for each of its
// unfinished tasks. The tasks' locks say which of them wait, run or are gone.
const queueDir = "queue"

// queueState is a view of the tasks before some place in a queue.
type queueState struct {
	waiting, running []taskDir
	last             int64 // the highest sequence number
}

func placeName(sequence int64, id string) string { return fmt.Sprintf("%016d-%s", sequence, id) }

// scanQueue describes the tasks that are ahead of place, or the whole queue if place is
// empty. It removes the entries of tasks that have ended.
func (s Store) scanQueue(owner ownerDir, place string) (q queueState, err error) {
	names, err := readNames(owner.path(queueDir))
	if err != nil {
		return q, err
	}
	for _, name := range names {
		number, id, _ := strings.Cut(name, "-")
		if place != "" && name >= place || !isID(id) {
			continue
		}
		q.last, _ = strconv.ParseInt(number, 10, 64)
		// The turn file is probed first, because a task unlocks it before its lock file.
		waiting, err := disk.Locked(s.task(id).path(turnFile))
		alive := waiting
		if err == nil && !waiting {
			alive, err = disk.Locked(s.task(id).path(lockFile))
		}
		switch {
		case err != nil: // A damaged task does not delay the others.
		case waiting:
			q.waiting = append(q.waiting, s.task(id))
		case alive:
			q.running = append(q.running, s.task(id))
		default:
			os.Remove(owner.path(queueDir, name))
		}
	}
	return q, nil
}

// awaitTurn returns when no earlier task waits and fewer than limit run. It calls
// blocked before each wait. It waits on those tasks' locks, which the kernel frees
// however the tasks end. Some of its goroutines may outlive it, until those tasks end.
func (s Store) awaitTurn(owner ownerDir, place string, limit int, blocked func()) error {
	ended := make(chan struct{}, 1)
	watched := map[taskDir]bool{}
	for {
		q, err := s.scanQueue(owner, place)
		if err != nil || len(q.waiting) == 0 && len(q.running) < limit {
			return err
		}
		blocked()
		if n := len(q.waiting); n > 0 {
			_ = disk.WaitUnlocked(q.waiting[n-1].path(turnFile)) // The next scan deals with an error.
			continue
		}
		for _, task := range q.running {
			if !watched[task] {
				watched[task] = true
				go func() {
					_ = disk.WaitUnlocked(task.path(lockFile)) // The next scan deals with an error.
					select {
					case ended <- struct{}{}:
					default:
					}
				}()
			}
		}
		<-ended
	}
}
