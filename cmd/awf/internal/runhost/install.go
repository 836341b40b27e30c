package runhost

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/workerbin/install"
)

// findDir sets the worker's path, and the directory in which the host keeps awf.
func (h *host) findDir(ctx context.Context) (err error) {
	h.worker, err = h.env.Helper(ctx)
	if err != nil {
		return err
	}
	// The path may be a link in /proc.
	if resolved, err := h.env.Canonical(ctx, h.worker); err == nil {
		h.worker = resolved
	}
	h.dir = path.Dir(h.worker)
	if !install.IsWorker(h.worker) { // The directory of a --worker-path is not awf's to write in.
		h.dir = path.Join(h.env.Info().Home, ".cache", "awf")
	}
	return nil
}

// installed returns the paths of the files in the host's directory.
func (h *host) installed(ctx context.Context) ([]string, error) {
	entries, err := envs.List(ctx, h.env, h.dir)
	if err != nil && envs.KindOf(err) != envs.ErrNotFound {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		paths = append(paths, path.Join(h.dir, entry.Name))
	}
	return paths, nil
}

// findAwf returns an intact awf on the host whose name starts with prefix, or "".
func (h *host) findAwf(ctx context.Context, prefix string) (string, error) {
	files, err := h.installed(ctx)
	for _, file := range files {
		if install.IsAwf(file) && strings.HasPrefix(path.Base(file), prefix) && h.runHelper(ctx, "check", file) == nil {
			return file, nil
		}
	}
	return "", err
}

// useAwf finds this build of awf on the host, or installs it. If anyBuild is set, another will do.
func (h *host) useAwf(ctx context.Context, anyBuild bool) error {
	build, err := h.supplier.AwfBuild()
	if err != nil {
		return err
	}
	info := h.env.Info()
	stem := fmt.Sprintf("awf-%s-%s-%s", build, info.OS, info.Arch)
	h.awf, err = h.findAwf(ctx, stem)
	if h.awf == "" && err == nil && anyBuild {
		h.awf, err = h.findAwf(ctx, "")
	}
	if h.awf != "" || err != nil {
		return err
	}

	if err := h.installAwf(ctx, stem); err != nil {
		return fmt.Errorf("cannot install awf on %s: %w", h.Target, err)
	}
	h.awf, err = h.findAwf(ctx, stem)
	if h.awf == "" && err == nil {
		return fmt.Errorf("the awf that was installed in %s:%s is gone or damaged", h.Target, h.dir)
	}
	return err
}

func (h *host) installAwf(ctx context.Context, stem string) error {
	gzipped, sum, err := h.supplier.LoadAwf(ctx, h.env.Info().OS, h.env.Info().Arch)
	if err != nil {
		return err
	}
	if err := h.env.Mkdir(ctx, h.dir, envs.MkdirOptions{Recursive: true, Mode: 0o700}); err != nil {
		return err
	}
	var marker [8]byte
	rand.Read(marker[:])
	upload := path.Join(h.dir, "upload-"+hex.EncodeToString(marker[:]))
	if err := h.write(ctx, upload, gzipped); err != nil {
		return err
	}
	return h.runHelper(ctx, "install", upload, hex.EncodeToString(sum[:]), stem)
}

// sendWorkers gives the host's awf the workers with which it reaches further hosts.
func (h *host) sendWorkers(ctx context.Context) error {
	workers, err := h.supplier.Companions(ctx, h.env.Info().OS, h.env.Info().Arch)
	if err != nil {
		return err
	}
	files, err := h.installed(ctx)
	if err != nil {
		return err
	}
	for name, gzipped := range workers {
		file := path.Join(h.dir, name)
		if slices.Contains(files, file) {
			continue
		}
		if err := h.write(ctx, file, gzipped); err != nil {
			return err
		}
	}
	return nil
}

func (h *host) write(ctx context.Context, file string, content []byte) error {
	return h.env.Write(ctx, file, bytes.NewReader(content), envs.WriteOptions{Mode: 0o600})
}

// runHelper runs one of the worker's own commands.
func (h *host) runHelper(ctx context.Context, command string, args ...string) error {
	argv := append([]string{h.worker, proc.HelperPrefix + command}, args...)
	result, err := h.env.Exec(ctx, envs.Command{Argv: argv}, envs.ExecOptions{})
	if err != nil {
		return err
	}
	return failure(result)
}

// failure returns the error that a command's result stands for, if any.
func failure(result envs.Result) error {
	if result.OK() {
		return nil
	}
	return fmt.Errorf("exit code %d: %s", result.Code, bytes.TrimSpace(result.Stderr))
}
