package workerbin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/workerbin/install"
)

// HostPlatforms are those to which a release for any platform can send awf.
var HostPlatforms = []string{"linux/amd64", "linux/arm64"}

// awfBuild is set by the linker in an awf that does not hold its own source.
var awfBuild string

// AwfFlags returns the flags of "go build" for a stripped awf that knows its build id,
// and holds no more source than the worker's.
func AwfFlags(build string, tags ...string) []string {
	return []string{
		"-tags=" + strings.Join(append([]string{"awf_nosource"}, tags...), ","),
		"-ldflags=-s -w -X " + module + "/internal/workerbin.awfBuild=" + build,
	}
}

// WithAwf gives the catalog all that cmd/awf is built from, or nil, and returns it.
func (c *Catalog) WithAwf(source fs.FS) *Catalog {
	c.awfSource = source
	return c
}

// AwfBuild returns the build id of awf itself. That of the worker covers less of the source.
func (s *Supplier) AwfBuild() (string, error) {
	if override, err := awfOverride(); override != nil || err != nil {
		sum := sha256.Sum256(override)
		return hex.EncodeToString(sum[:idBytes]), err
	}
	if s.catalog.awfSource == nil {
		return awfBuild, nil
	}
	return hashSource(s.catalog.awfSource)
}

// awfOverride returns the content of the file that AWF_ENGINE names, or nil.
func awfOverride() ([]byte, error) {
	path := os.Getenv("AWF_ENGINE")
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, hint.With(fmt.Errorf("AWF_ENGINE: %w", err), "set it to an awf for the host, or unset it")
	}
	return content, nil
}

// LoadAwf is like [Supplier.Load], for awf itself. It takes the first that exists of: the file that
// AWF_ENGINE names, the one that a release embeds, this very program, and one that it builds and caches.
func (s *Supplier) LoadAwf(ctx context.Context, goos, goarch string) ([]byte, [sha256.Size]byte, error) {
	build, err := s.AwfBuild()
	if err != nil {
		return nil, [sha256.Size]byte{}, err
	}
	return s.load(ctx, key{build: build, goos: goos, goarch: goarch, awf: true})
}

// WriteAwf builds a platform's awf from source, and writes it into dir for a release to embed.
// [Catalog.Write] must have put that platform's worker there.
func (s *Supplier) WriteAwf(ctx context.Context, dir, goos, goarch string) (path string, err error) {
	build, err := s.AwfBuild()
	if err != nil {
		return "", err
	}
	k := key{build: build, goos: goos, goarch: goarch, awf: true}
	executable, err := compileSource(ctx, s.catalog.awfSource, k)
	if err != nil {
		return "", err
	}
	workerBuild, err := s.catalog.sourceID()
	if err != nil {
		return "", err
	}
	delta, err := encodeDelta(os.DirFS(dir), workerBuild, k, executable)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, k.deltaName())
	return path, os.WriteFile(path, delta, 0o644)
}

func (s *Supplier) awfExecutable(ctx context.Context, k key) ([]byte, error) {
	if override, err := awfOverride(); override != nil || err != nil {
		return override, err
	}
	if executable, err := readDelta(released, releasedID(), k); !errors.Is(err, fs.ErrNotExist) {
		return executable, err
	}
	if k.goos == runtime.GOOS && k.goarch == runtime.GOARCH && isPortableAwf() {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		return os.ReadFile(self)
	}
	if s.catalog.awfSource == nil {
		err := fmt.Errorf("this awf holds no awf for %s/%s", k.goos, k.goarch)
		return nil, hint.With(err, "set AWF_ENGINE to the awf of this release for that platform")
	}
	if _, err := exec.LookPath("go"); err != nil {
		err = fmt.Errorf("no awf for %s/%s, and no Go to build one with", k.goos, k.goarch)
		return nil, hint.With(err, "install Go 1.26, or use a release of awf")
	}
	_, _ = fmt.Fprintf(s.opts.Notices, "awf: building awf for %s/%s (only this once)\n", k.goos, k.goarch)
	return compileSource(ctx, s.catalog.awfSource, k)
}

// isPortableAwf reports whether this program is awf, and needs no C library of this machine.
func isPortableAwf() bool {
	info, ok := debug.ReadBuildInfo()
	static := debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}
	return ok && info.Path == module+"/cmd/awf" && slices.Contains(info.Settings, static)
}

// Overridden reports whether AWF_WORKER names the one worker for every host.
func (s *Supplier) Overridden() bool { return s.override != nil }

// Companions returns the compressed workers that go beside awf on a host of a platform, by
// their file names. They are all that a release has, or else those for that platform and
// for [HostPlatforms]. There are none if the supplier is [Supplier.Overridden].
func (s *Supplier) Companions(ctx context.Context, goos, goarch string) (map[string][]byte, error) {
	if s.Overridden() {
		return nil, nil
	}
	keys := releasedWorkers()
	if len(keys) == 0 {
		for _, platform := range append([]string{goos + "/" + goarch}, HostPlatforms...) {
			k := key{build: s.build}
			k.goos, k.goarch, _ = strings.Cut(platform, "/")
			keys = append(keys, k)
		}
	}
	files := map[string][]byte{}
	for _, k := range keys {
		gzipped, _, err := s.load(ctx, k)
		if err != nil {
			return nil, err
		}
		files[k.fileName()] = gzipped
	}
	return files, nil
}

// readSent returns a worker that was sent along with this program, if that is an awf on a host.
func readSent(k key) (*image, error) {
	self, err := os.Executable()
	if err != nil || !install.IsAwf(self) {
		return nil, fs.ErrNotExist
	}
	return readImage(os.DirFS(filepath.Dir(self)), k)
}
