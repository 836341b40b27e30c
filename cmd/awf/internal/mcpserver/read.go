package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

const (
	// sniffBytes is how much of a file is read to tell its type.
	sniffBytes = 512
	// maxImage is 5 MiB in base64, which is the most that models accept.
	maxImage = 5 << 20 / 4 * 3
	// A result shows this share of a page of an overlong line. That much fits even if each
	// byte needs an escape.
	longLineShare = 5
	byteOrderMark = "\uFEFF"
)

var (
	imageTypes      = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}
	imageExtensions = []string{".png", ".jpg", ".jpeg", ".gif", ".webp"}
)

type readInput struct {
	place
	Path   string `json:"path"`
	Offset int64  `json:"offset,omitempty" jsonschema:"the first line, from 1"`
	Limit  int64  `json:"limit,omitempty" jsonschema:"how many lines"`
	Column int64  `json:"column,omitempty" jsonschema:"the byte to start at in the first line, from 1"`
}

// read asks for the start of the file, which tells its type, together with what the file's name
// suggests. So it takes a second round trip only if the name misleads.
func read(ctx context.Context, env envs.ExecutionEnv, in readInput) (mcp.Content, error) {
	if min(in.Offset, in.Limit, in.Column) < 0 {
		return nil, errors.New("offset, limit and column cannot be negative")
	}
	in.Path = locate(ctx, env, in.Path)

	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	asText := sync.OnceValues(func() (mcp.Content, error) { return readLines(ctx, env, in) })
	asImage := sync.OnceValues(func() ([]byte, error) {
		return readBytes(ctx, env, in.Path, envs.ReadOptions{Limit: maxImage})
	})
	if slices.Contains(imageExtensions, strings.ToLower(path.Ext(in.Path))) {
		asking.Go(func() { _, _ = asImage() })
	} else {
		asking.Go(func() { _, _ = asText() })
	}
	start, err := readBytes(ctx, env, in.Path, envs.ReadOptions{Length: sniffBytes})
	if err != nil {
		return nil, err
	}

	switch kind := http.DetectContentType(start); {
	case slices.Contains(imageTypes, kind):
		image, err := asImage()
		if errors.Is(err, envs.ErrTooLarge) {
			err = hint.With(err, "Scale the image down with bash, and read that.")
		}
		return &mcp.ImageContent{Data: image, MIMEType: kind}, err
	case bytes.IndexByte(start, 0) >= 0:
		return nil, fmt.Errorf("%s is binary (%s); look at it with bash, using file, strings or od", in.Path, kind)
	}
	return asText()
}

func readBytes(ctx context.Context, env envs.Files, path string, opts envs.ReadOptions) ([]byte, error) {
	var data bytes.Buffer
	_, err := env.Read(ctx, path, &data, opts)
	return data.Bytes(), err
}

// readLines has the machine find the lines, so that only they cross the link.
func readLines(ctx context.Context, env envs.Files, in readInput) (mcp.Content, error) {
	first := max(in.Offset, 1)
	skip := max(in.Column, 1) - 1
	count := min(cmp.Or(in.Limit, pageLines), pageLines)

	p := newPage(ctx)
	var span, firstLine envs.LineRange
	var data []byte
	var spanErr, firstLineErr, dataErr error
	var asking sync.WaitGroup
	asking.Go(func() { span, spanErr = env.ScanLines(ctx, in.Path, first-1, first-1+count) })
	if skip > 0 {
		asking.Go(func() { firstLine, firstLineErr = env.ScanLines(ctx, in.Path, first-1, first) })
	}
	// This reads one byte more than a page holds, so a line that is cut short here can
	// never fit the page and pass for a whole one.
	opts := envs.ReadOptions{SkipLines: first - 1, Lines: count, Offset: skip, Length: int64(p.maxBytes) + 1}
	asking.Go(func() { data, dataErr = readBytes(ctx, env, in.Path, opts) })
	asking.Wait()

	switch err := cmp.Or(spanErr, firstLineErr, dataErr); {
	case err != nil:
		return nil, err
	case span.Lines == 0:
		return say("[The file is empty.]"), nil
	case skip >= span.Length:
		return nil, fmt.Errorf("that is past the end: the file has %d lines; lower offset or column", span.Lines)
	case skip > 0 && skip >= firstLine.Length:
		return nil, fmt.Errorf("line %d has only %d bytes; leave column out", first, firstLine.Length)
	}

	next := first
	for line := range bytes.Lines(data) {
		if p.add(numbered(next, line)) {
			next++
			continue
		}
		if next == first {
			piece := text.Head(line, p.maxBytes/longLineShare, 0)
			return say("%s\n[Line %d goes on: read with offset=%[2]d, column=%d. The file has %d lines.]",
				text.EscapeLines(numbered(first, piece)), first, skip+int64(len(piece))+1, span.Lines), nil
		}
	}
	if next <= span.Lines {
		p.note("Lines %d-%d of %d. For more, read with offset=%d.", first, next-1, span.Lines, next)
	}
	return say("%s", &p.text), nil
}

// numbered returns line n after its number, without its line end or a byte order mark.
func numbered(n int64, line []byte) string {
	if n == 1 {
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	}
	line = bytes.TrimSuffix(line, []byte("\n"))
	line = bytes.TrimSuffix(line, []byte("\r"))
	return fmt.Sprintf("%6d\t%s", n, line)
}
