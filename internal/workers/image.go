package workers

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
)

// key identifies a worker.
type key struct {
	build, goos, goarch string
}

// fileName holds the build id, so that a worker left over from other source is
// never taken for this one.
func (k key) fileName() string {
	return fmt.Sprintf("awf-worker-%s-%s-%s.gz", k.build, k.goos, k.goarch)
}

// image is a compressed worker, and the hash of what it unpacks to.
type image struct {
	gzipped []byte
	sum     [sha256.Size]byte
}

func compress(executable []byte) *image {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = w.Write(executable) // a bytes.Buffer cannot fail
	_ = w.Close()
	return &image{buf.Bytes(), sha256.Sum256(executable)}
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
		return nil, fmt.Errorf("the worker %s is damaged: %w", k.fileName(), err)
	}
	return &image{gzipped, [sha256.Size]byte(digest.Sum(nil))}, nil
}
