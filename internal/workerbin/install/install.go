// Package install is the worker's side of being installed on a host.
//
// An installed worker is named "worker-BUILD-SYSTEM-MACHINE-CRC". Keeping the
// checksum in the name lets the file stay exactly as it was linked, which
// macOS's code signatures require.
package install

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Token is what a worker prints when it has passed [Check].
const Token = "awf-worker-is-intact"

// Install verifies the uploaded file against its SHA-256 in hex, and renames it
// to "STEM-CRC" in the same directory.
//
// It takes no lock: concurrent installs rename equal files over each other. It
// does not sync either, since [Check] finds what a crash leaves.
func Install(upload, wantSHA256, stem string) error {
	digest := sha256.New()
	crc, err := checksum(upload, digest)
	if err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != wantSHA256 {
		return errors.New("the upload was damaged on its way: its SHA-256 differs")
	}
	path := filepath.Join(filepath.Dir(upload), stem+"-"+crc)
	if err := os.Rename(upload, path); err != nil {
		return err
	}
	removeDamaged(path, stem)
	return nil
}

// Check returns an error unless an installed worker still matches the CRC in its name.
// It also records that the worker was used.
func Check(path string) error {
	crc, err := checksum(path, io.Discard)
	if err != nil {
		return err
	}
	if !strings.HasSuffix(path, "-"+crc) {
		return fmt.Errorf("%s is %w", path, errDamaged)
	}
	// The access time holds the last use, because FreeBSD kills a program whose
	// modification time changes on NFS. A read-only worker is never pruned anyway.
	_ = os.Chtimes(path, time.Now(), time.Time{})
	return nil
}

var errDamaged = errors.New("damaged")

// checksum returns the CRC of a file, whose content it also copies to tee.
func checksum(path string, tee io.Writer) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	crc := crc32.NewIEEE()
	if _, err := io.Copy(io.MultiWriter(crc, tee), f); err != nil {
		return "", err
	}
	return hex.EncodeToString(crc.Sum(nil)), nil
}
