package workerbin

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// A release holds each awf for a host as a delta: it is compressed with that platform's worker as
// the dictionary. The two share so much code that this saves over 3 MB each time.
const (
	deltaDictionaryID = 1
	// deltaWindow reaches from the end of awf back to the start of the worker.
	deltaWindow = 64 << 20
)

func (k key) deltaName() string { return strings.TrimSuffix(k.fileName(), ".gz") + ".zst" }

// deltaBase returns the worker of a build for the platform of the awf k, unpacked from dir.
func deltaBase(dir fs.FS, workerBuild string, k key) ([]byte, error) {
	gzipped, err := fs.ReadFile(dir, key{build: workerBuild, goos: k.goos, goarch: k.goarch}.fileName())
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(gzipped))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// encodeDelta compresses the awf k against its worker, which must be in dir.
func encodeDelta(dir fs.FS, workerBuild string, k key, executable []byte) ([]byte, error) {
	base, err := deltaBase(dir, workerBuild, k)
	if err != nil {
		return nil, err
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderDictRaw(deltaDictionaryID, base),
		zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(deltaWindow),
		zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer encoder.Close()
	return encoder.EncodeAll(executable, nil), nil
}

// readDelta returns the awf k, from its delta and its worker in dir. The delta's checksum verifies it.
func readDelta(dir fs.FS, workerBuild string, k key) ([]byte, error) {
	delta, err := fs.ReadFile(dir, k.deltaName())
	if err != nil {
		return nil, err
	}
	base, err := deltaBase(dir, workerBuild, k)
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderDictRaw(deltaDictionaryID, base),
		zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(delta, nil)
}
