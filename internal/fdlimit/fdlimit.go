// Package fdlimit says how many machines and files can be worked on at once within this
// process's limit on open files.
package fdlimit

const (
	// reserved is kept for what all targets share, such as the standard streams and a run's record.
	reserved = 32
	// perTarget is what one target may need at once. The system's ssh costs the most: both ends of
	// its pipes and a handle on the process while it starts, and later the files that are copied.
	perTarget = 14
)

// Fit returns parallel, or the smaller number of targets for which there are enough open
// files. That number is at least 1.
func Fit(parallel int) int { return fit(parallel, limit()) }

func fit(parallel int, limit uint64) int {
	if limit < reserved+perTarget {
		return min(parallel, 1)
	}
	room := (limit - reserved) / perTarget
	if parallel > 0 && room < uint64(parallel) {
		return int(room)
	}
	return parallel
}
