// Package workerbin supplies the worker's executable for a platform, so that the
// transport can install it on a host. It takes the first that exists of: the file
// that AWF_WORKER names, a compressed worker from the caller or the release, and
// one that it builds from source and caches. It also supplies the awf that runs a
// workflow on a host.
package workerbin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/internal/hint"
)

// Catalog holds what all connections of a process share, so that a worker is
// built or read once however many hosts need it.
type Catalog struct {
	source   fs.FS
	sourceID func() (string, error)
	// awfSource is what cmd/awf is built from, or nil.
	awfSource fs.FS
	override  overrideFile

	lock   *semaphore.Weighted // protects loaded, and is held while a worker is built
	loaded map[key]*image
}

// NewCatalog returns the catalog for a copy of the module that holds all that
// cmd/awf-worker imports. It reads nothing yet.
func NewCatalog(source fs.FS) *Catalog {
	return &Catalog{
		source:   source,
		sourceID: sync.OnceValues(func() (string, error) { return sourceID(source) }),
		lock:     semaphore.NewWeighted(1),
		loaded:   map[key]*image{},
	}
}

// Write builds a platform's worker from source, and writes it into dir as
// [Options.Prebuilt] expects it.
func (c *Catalog) Write(ctx context.Context, dir, goos, goarch string) (path string, err error) {
	build, err := c.sourceID()
	if err != nil {
		return "", err
	}
	k := key{build: build, goos: goos, goarch: goarch}
	executable, err := compileSource(ctx, c.source, k)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, k.fileName())
	return path, os.WriteFile(path, compress(executable).gzipped, 0o644)
}

// Options adjusts [Catalog.Supplier].
type Options struct {
	// Prebuilt, unless nil, holds compressed workers at its top.
	Prebuilt fs.FS
	// Notices, unless nil, is told when a worker has to be built.
	Notices io.Writer
}

// Supplier supplies the workers of one build.
type Supplier struct {
	catalog *Catalog
	opts    Options
	build   string
	// override is the content of the file that AWF_WORKER names, or nil.
	override []byte
}

// Supplier returns the supplier of the build to use: that of the file that
// AWF_WORKER names if it is set, and otherwise that of the catalog's source.
func (c *Catalog) Supplier(opts Options) (*Supplier, error) {
	s := &Supplier{catalog: c, opts: opts}
	if s.opts.Notices == nil {
		s.opts.Notices = io.Discard
	}
	var err error
	path := os.Getenv("AWF_WORKER")
	if path == "" {
		s.build, err = c.sourceID()
		return s, err
	}

	s.override, s.build, err = c.override.read(path)
	if err != nil {
		return nil, hint.With(fmt.Errorf("AWF_WORKER: %w", err), "set it to an awf-worker executable, or unset it")
	}
	return s, nil
}

// Build returns the build id: a hash of the source, or of the AWF_WORKER file.
func (s *Supplier) Build() string { return s.build }

// Load returns a compressed worker, which the caller must not change, and the
// hash of what it unpacks to.
func (s *Supplier) Load(ctx context.Context, goos, goarch string) (gzipped []byte, sum [sha256.Size]byte, err error) {
	return s.load(ctx, key{build: s.build, goos: goos, goarch: goarch})
}

func (s *Supplier) load(ctx context.Context, k key) (gzipped []byte, sum [sha256.Size]byte, err error) {
	c := s.catalog
	if err := c.lock.Acquire(ctx, 1); err != nil {
		return nil, sum, err
	}
	defer c.lock.Release(1)

	if img, ok := c.loaded[k]; ok {
		return img.gzipped, img.sum, nil
	}
	img, err := s.obtain(ctx, k)
	if err != nil {
		return nil, sum, err
	}
	c.loaded[k] = img
	return img.gzipped, img.sum, nil
}

// obtain looks for a compressed worker in each place that may have one, and
// otherwise makes one and caches it.
func (s *Supplier) obtain(ctx context.Context, k key) (*image, error) {
	if s.opts.Prebuilt != nil {
		if img, err := readImage(s.opts.Prebuilt, k); !errors.Is(err, fs.ErrNotExist) {
			return img, err
		}
	}
	if img, err := readReleased(k); !errors.Is(err, fs.ErrNotExist) {
		return img, err
	}
	if img, err := readSent(k); err == nil {
		return img, nil
	}
	if img, err := readCache(k); err == nil {
		return img, nil
	}
	executable, err := s.executable(ctx, k)
	if err != nil {
		return nil, err
	}
	img := compress(executable)
	if err := writeCache(k, img); err != nil && s.override == nil {
		_, _ = fmt.Fprintf(s.opts.Notices, "awf: cannot keep %s for next time: %v\n", k.what(), err)
	}
	return img, nil
}

// executable returns the content of the AWF_WORKER file, or else builds a worker.
func (s *Supplier) executable(ctx context.Context, k key) ([]byte, error) {
	if k.awf {
		return s.awfExecutable(ctx, k)
	}
	if s.override != nil {
		return s.override, nil
	}
	if _, err := exec.LookPath("go"); err != nil {
		err = fmt.Errorf("no worker for %s/%s (%s), and no Go to build one with", k.goos, k.goarch, k.fileName())
		return nil, hint.With(err, "install Go 1.26, %s", otherWays)
	}
	_, _ = fmt.Fprintf(s.opts.Notices, "awf: building the worker for %s/%s (only this once)\n", k.goos, k.goarch)
	return compileSource(ctx, s.catalog.source, k)
}
