package local

import (
	"hash/crc32"
	"io"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/partial"
)

// sampleSize is how much of each end of a file goes into its sample.
const sampleSize = 32 << 10

var errSourceChanged = fault.New(envs.ErrInvalid, "it changed while it was being copied")

// versionSince is versionOf for a file that was at the version before. It fails unless
// the file may still begin with the content that it had then, as a log does.
func versionSince(file *os.File, before partial.Version) (partial.Version, error) {
	now, _, err := versionOf(file)
	if err != nil || mayBeginWith(now, before) {
		return now, err
	}
	// An append sets the time before the size. This seek waits for one that is under way.
	_, _ = seekData(file, 0)
	now, _, err = versionOf(file)
	if err != nil || mayBeginWith(now, before) {
		return now, err
	}
	return now, errSourceChanged
}

func mayBeginWith(now, before partial.Version) bool {
	if now.Size == before.Size && now.ModTime.Equal(before.ModTime) {
		// Some file systems give a file a new number whenever it has dropped out of the cache.
		return now.Inode == before.Inode || now.Changed == before.Changed
	}
	return now.Size > before.Size && now.Inode == before.Inode
}

// sampleOf sums both ends of a file's first size bytes.
func sampleOf(file *os.File, size int64) (uint32, error) {
	length := min(size, sampleSize)
	ends := io.MultiReader(io.NewSectionReader(file, 0, length), io.NewSectionReader(file, size-length, length))
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, ends)
	return sum.Sum32(), err
}

// describeSource returns the whole version of an open source file.
func describeSource(file *os.File) (partial.Version, error) {
	version, sparse, err := versionOf(file)
	if err != nil {
		return version, err
	}
	version.Sparse = sparse
	stat, err := file.Stat()
	if err != nil {
		return version, err
	}
	version.Mode = stat.Mode()
	version.Sample, err = sampleOf(file, version.Size)
	return version, err
}

// confirmSource is versionSince that also compares the samples.
func confirmSource(file *os.File, before partial.Version) (partial.Version, error) {
	now, err := versionSince(file, before)
	if err != nil {
		return now, err
	}
	now.Sample, err = sampleOf(file, before.Size)
	if err == nil && now.Sample != before.Sample {
		return now, errSourceChanged
	}
	return now, err
}
