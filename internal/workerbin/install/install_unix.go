//go:build unix

package install

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// workerSuffix matches what follows the build in the name of a worker.
var workerSuffix = "-*-" + hexDigits(8)

// Install verifies the uploaded file against its SHA-256 in hex, and renames it
// to "STEM-CRC" in the same directory. It first unpacks a file that is compressed.
//
// It takes no lock: concurrent installs rename equal files over each other. It
// does not sync either, since [Check] finds what a crash leaves.
func Install(upload, wantSHA256, stem string) error {
	if err := unpack(upload); err != nil {
		return fmt.Errorf("cannot unpack the upload: %w", err)
	}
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

// unpack replaces a file in gzip's format by what it holds, and leaves any other as it is.
func unpack(path string) error {
	packed, err := os.Open(path)
	if err != nil {
		return err
	}
	defer packed.Close()
	content, err := gzip.NewReader(packed)
	if err != nil {
		return nil //nolint:nilerr // It is not compressed, and its checksum tells whether it is whole.
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	unpacked, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(unpacked, content)
	return errors.Join(err, unpacked.Close())
}

// removeDamaged removes the damaged workers of the same build and platform as the
// one at path. Installing does not overwrite them if another toolchain built them,
// because the CRC in their names then differs.
func removeDamaged(path, stem string) {
	for _, other := range siblings(path) {
		sameBuild := isProgram(other) && strings.HasPrefix(filepath.Base(other), stem+"-")
		if sameBuild && errors.Is(Check(other), errDamaged) {
			removeUnlessHeld(other)
		}
	}
}

var errDamaged = errors.New("damaged")

// verify compares a worker with the CRC in its name.
func verify(path string) error {
	crc, err := checksum(path, io.Discard)
	if err != nil {
		return err
	}
	if !strings.HasSuffix(path, "-"+crc) {
		return fmt.Errorf("%s is %w", path, errDamaged)
	}
	return nil
}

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
