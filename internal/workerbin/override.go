package workerbin

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"sync"
)

// overrideFile remembers the file that AWF_WORKER names. Each connection asks for it, and
// many hosts at once would otherwise each hash it and hold a copy.
type overrideFile struct {
	mu      sync.Mutex
	info    os.FileInfo // nil until a file has been read
	content []byte
	build   string
}

// read returns the content of the file at path, which the caller must not change, and its
// build id. It reads the file again only if that has changed.
func (o *overrideFile) read(path string) (content []byte, build string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	info, err := os.Stat(path)
	if err != nil {
		return nil, "", err
	}
	if os.SameFile(info, o.info) && info.Size() == o.info.Size() && info.ModTime().Equal(o.info.ModTime()) {
		return o.content, o.build, nil
	}

	content, err = os.ReadFile(path)
	if err != nil {
		return nil, "", err
	}
	sum := sha256.Sum256(content)
	o.info = info
	o.content = content
	o.build = hex.EncodeToString(sum[:idBytes])
	return o.content, o.build, nil
}
