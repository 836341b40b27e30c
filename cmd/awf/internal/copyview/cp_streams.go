package copyview

import (
	"context"
	"io"
	"path"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
)

// FromStdin stores the standard input as dst.
func (j *Job) FromStdin(ctx context.Context, dst envs.Location) error {
	defer j.occupyTerminal(dst)()
	stdin := cli.Interruptible(ctx, j.keyboard.Reader(ctx, j.Stdin))
	defer stdin.Close()
	return j.withBar(path.Base(dst.Path), func() error {
		counted := io.TeeReader(stdin, &counter{report: j.meter()})
		return named(dst, dst.Env.Write(ctx, dst.Path, counted, envs.WriteOptions{}))
	})
}

// ToStdout prints sources, one after another.
func (j *Job) ToStdout(ctx context.Context, sources []envs.Location) error {
	return cli.Interruptibly(ctx, func() error {
		sources, err := expand(ctx, sources)
		if err != nil {
			return err
		}
		for _, source := range sources {
			if _, err := source.Env.Read(ctx, source.Path, j.Stdout, envs.ReadOptions{}); err != nil {
				return named(source, err)
			}
		}
		return nil
	})
}

// counter is a writer that reports how many bytes it has taken. The total is not known.
type counter struct {
	done   int64
	report func(done, total int64)
}

func (c *counter) Write(p []byte) (int, error) {
	c.done += int64(len(p))
	c.report(c.done, 0)
	return len(p), nil
}
