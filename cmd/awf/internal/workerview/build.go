package workerview

import (
	"bytes"
	"compress/gzip"
	"context"
	"strings"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/transport"
)

// Build writes the worker for a platform, such as linux/arm64, to a local file.
func Build(ctx context.Context, call *cli.Call, platform, file string) error {
	goos, goarch, _ := strings.Cut(platform, "/")
	supported := goos == "linux" || goos == "darwin" || goos == "freebsd" || goos == "windows"
	if !supported || goarch == "" || strings.ContainsAny(goarch, "/.") {
		return cli.Usagef("%q is not a platform such as linux/amd64, darwin/arm64 or windows/amd64", platform)
	}

	workers, err := awf.Workers(awf.Options{Transport: transport.Options{Notices: call.Stderr}})
	if err != nil {
		return err
	}
	gzipped, _, err := workers.Load(ctx, goos, goarch)
	if err != nil {
		return err
	}
	executable, err := gzip.NewReader(bytes.NewReader(gzipped))
	if err != nil {
		return err
	}

	here, err := awf.Open(ctx, "local", awf.Options{})
	if err != nil {
		return err
	}
	defer here.Close()
	return here.Write(ctx, file, executable, envs.WriteOptions{Mode: 0o755})
}
