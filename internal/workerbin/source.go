package workerbin

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// idBytes is how much of a hash a build id keeps.
const idBytes = 8

// sourceID returns the build id, which is a hash of the files that a worker is built
// from. A release has computed it already.
func sourceID(source fs.FS) (string, error) {
	if id := releasedID(); id != "" {
		return id, nil
	}
	return hashSource(source)
}

func hashSource(source fs.FS) (string, error) {
	digest := sha256.New()
	err := eachFile(source, func(name string, data []byte) error {
		_, err := fmt.Fprintf(digest, "%q %d\n%s", name, len(data), data)
		return err
	})
	return hex.EncodeToString(digest.Sum(nil)[:idBytes]), err
}

func extract(source fs.FS, dir string) error {
	return eachFile(source, func(name string, data []byte) error {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return os.WriteFile(path, data, 0o600)
	})
}

// eachFile calls visit for each file of the source, in lexical order. It leaves out
// the tests, because go:embed patterns cannot.
func eachFile(source fs.FS, visit func(name string, data []byte) error) error {
	return fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		data, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		return visit(name, data)
	})
}
