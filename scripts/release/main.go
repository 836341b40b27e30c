// Command release builds an archive for each platform, and their checksums. Run it through
// scripts/build, which starts it at the module's root.
package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awf/awf"
	"github.com/awf/awf/internal/workerbin"
)

var released = []string{
	"linux/amd64", "linux/arm64", "linux/arm", "darwin/amd64", "darwin/arm64", "freebsd/amd64", "windows/amd64",
}

// maxSize is the most bytes that a released awf may have.
const maxSize = 60_000_000

func main() {
	out := flag.String("o", "dist", "write the archives into `DIR`")
	flag.Parse()
	platforms := flag.Args()
	if len(platforms) == 0 {
		platforms = released
	}
	if err := release(context.Background(), *out, platforms); err != nil {
		log.SetFlags(0)
		log.Fatal("scripts/build: ", err)
	}
}

type builder struct {
	scratch string
	workers map[string]string // each platform's compressed worker
	build   string            // the build id of awf itself
}

func release(ctx context.Context, out string, platforms []string) error {
	scratch, err := os.MkdirTemp("", "awf-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	b := builder{scratch: scratch, workers: map[string]string{}}
	if err := b.buildEmbedded(ctx, platforms); err != nil {
		return err
	}
	common, err := commonFiles(ctx, platforms)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}

	var sums bytes.Buffer
	for _, platform := range platforms {
		programs, err := b.programs(ctx, platform)
		if err != nil {
			return err
		}
		name := "awf-" + strings.ReplaceAll(platform, "/", "-")
		format := formatOf(platform)
		packed, err := format.pack(name, append(programs, common...))
		if err != nil {
			return err
		}
		path := filepath.Join(out, name+format.archiveSuffix)
		if err := os.WriteFile(path, packed, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(packed), filepath.Base(path))
		fmt.Println(path)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o644)
}

// buildEmbedded builds the worker of each platform, and the awf of those that can run workflows for
// any other. It also writes an overlay that lets go:embed find them without their being in the source tree.
func (b *builder) buildEmbedded(ctx context.Context, platforms []string) error {
	workers, err := awf.Workers(awf.Options{})
	if err != nil {
		return err
	}
	supplier := workers.(*workerbin.Supplier)
	b.build, err = supplier.AwfBuild()
	if err != nil {
		return err
	}

	overlay := struct{ Replace map[string]string }{Replace: map[string]string{}}
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		if goos == "" || goarch == "" {
			return fmt.Errorf("%q is not a platform such as linux/amd64", platform)
		}
		path, err := awf.BuildWorker(ctx, b.scratch, goos, goarch)
		if err != nil {
			return err
		}
		b.workers[platform] = path
		overlay.Replace["internal/workerbin/"+filepath.Base(path)] = path
		if !slices.Contains(workerbin.HostPlatforms, platform) {
			continue
		}
		path, err = supplier.WriteAwf(ctx, b.scratch, goos, goarch)
		if err != nil {
			return err
		}
		overlay.Replace["internal/workerbin/"+filepath.Base(path)] = path
	}
	encoded, err := json.Marshal(overlay)
	if err != nil {
		return err
	}
	return os.WriteFile(b.scratch+"/overlay.json", encoded, 0o644)
}

// programs returns a platform's awf and awf-worker.
func (b *builder) programs(ctx context.Context, platform string) ([]file, error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	args := append(workerbin.AwfFlags(b.build, "awf_release"),
		"-overlay", b.scratch+"/overlay.json", "-o", b.scratch+"/awf", "./cmd/awf")
	build := workerbin.GoBuild(ctx, goos, goarch, args...)
	if _, err := output(build); err != nil {
		return nil, err
	}
	client, err := os.ReadFile(b.scratch + "/awf")
	if err != nil {
		return nil, err
	}
	if len(client) > maxSize {
		return nil, fmt.Errorf("awf for %s has %d bytes, and may have %d", platform, len(client), maxSize)
	}

	gzipped, err := os.ReadFile(b.workers[platform])
	if err != nil {
		return nil, err
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(gzipped))
	if err != nil {
		return nil, err
	}
	worker, err := io.ReadAll(unpacked)
	suffix := formatOf(platform).programSuffix
	return []file{
		{name: "awf" + suffix, mode: 0o755, content: client},
		{name: "awf-worker" + suffix, mode: 0o755, content: worker},
	}, err
}

func output(cmd *exec.Cmd) ([]byte, error) {
	cmd.Stderr = os.Stderr
	printed, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmd, err)
	}
	return printed, nil
}
