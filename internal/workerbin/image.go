package workerbin

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// key identifies a worker, or an awf for a host.
type key struct {
	build, goos, goarch string
	awf                 bool
}

// what names the program in a message.
func (k key) what() string {
	if k.awf {
		return "awf"
	}
	return "the worker"
}

// fileName holds the build id, so that a worker left over from other source is
// never taken for this one.
func (k key) fileName() string {
	if k.awf {
		return fmt.Sprintf("awf-%s-%s-%s.gz", k.build, k.goos, k.goarch)
	}
	return fmt.Sprintf("awf-worker-%s-%s-%s.gz", k.build, k.goos, k.goarch)
}

// image is a compressed worker, and the hash of what it unpacks to.
type image struct {
	gzipped []byte
	sum     [sha256.Size]byte
}

// compress packs a worker, and puts its hash in the gzip header for readReleased.
func compress(executable []byte) *image {
	var buf bytes.Buffer
	sum := sha256.Sum256(executable)
	w := gzip.NewWriter(&buf)
	w.Comment = hex.EncodeToString(sum[:])
	_, _ = w.Write(executable) // a bytes.Buffer cannot fail
	_ = w.Close()
	return &image{gzipped: buf.Bytes(), sum: sum}
}

// readImage reads a compressed worker, and verifies it.
func readImage(dir fs.FS, k key) (*image, error) {
	gzipped, err := fs.ReadFile(dir, k.fileName())
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	r, err := gzip.NewReader(bytes.NewReader(gzipped))
	if err == nil {
		_, err = io.Copy(digest, r)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s is damaged: %w", k.what(), k.fileName(), err)
	}
	return &image{gzipped: gzipped, sum: [sha256.Size]byte(digest.Sum(nil))}, nil
}

// readReleased returns a worker that a release embeds. It takes the hash from the
// gzip header, because unpacking the worker, as readImage does, would add a tenth
// of a second to each first contact with a host.
func readReleased(k key) (*image, error) {
	gzipped, err := released.ReadFile(k.fileName())
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(gzipped))
	if err != nil {
		return nil, err
	}
	img := &image{gzipped: gzipped}
	_, err = hex.Decode(img.sum[:], []byte(r.Comment))
	return img, err
}

// releasedID returns the build id of a release's workers, or "" in any other build.
func releasedID() string {
	if workers := releasedWorkers(); len(workers) > 0 {
		return workers[0].build
	}
	return ""
}

// releasedWorkers returns the workers that a release embeds.
func releasedWorkers() []key {
	var keys []key
	entries, _ := released.ReadDir(".")
	for _, entry := range entries {
		name, isWorker := strings.CutPrefix(strings.TrimSuffix(entry.Name(), ".gz"), "awf-worker-")
		if parts := strings.Split(name, "-"); isWorker && len(parts) == 3 {
			keys = append(keys, key{build: parts[0], goos: parts[1], goarch: parts[2]})
		}
	}
	return keys
}
