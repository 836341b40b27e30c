package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"strings"
	"time"
)

// packedAt stands in for every file's time. Archives record no owner either, so builds are reproducible.
var packedAt = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// format is what a platform's users expect of an archive.
type format struct {
	archiveSuffix, programSuffix string
	// pack returns an archive that holds the files under one directory.
	pack func(dir string, files []file) ([]byte, error)
}

func formatOf(platform string) format {
	if strings.HasPrefix(platform, "windows/") {
		return format{archiveSuffix: ".zip", programSuffix: ".exe", pack: packZip}
	}
	return format{archiveSuffix: ".tar.gz", pack: packTar}
}

func packTar(dir string, files []file) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipper)
	for _, f := range files {
		header := &tar.Header{Name: dir + "/" + f.name, Mode: f.mode, Size: int64(len(f.content)), ModTime: packedAt}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), zipper.Close())
	return packed.Bytes(), err
}

func packZip(dir string, files []file) ([]byte, error) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, f := range files {
		header := &zip.FileHeader{Name: dir + "/" + f.name, Method: zip.Deflate, Modified: packedAt}
		header.SetMode(fs.FileMode(f.mode))
		entry, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return packed.Bytes(), err
}
