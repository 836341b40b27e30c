package fetchview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// Output holds the flags that say where a response goes.
type Output struct {
	File string
	Head bool
}

func (o Output) toFile() bool { return o.File != "" && o.File != "-" }

func (o Output) Print(ctx context.Context, call *cli.Call, response *http.Response, body io.Reader) error {
	guarded := o.File == "" && cli.IsTerminal(call.Stdout)
	head := ""
	if o.Head {
		head = formatHead(response)
	}
	if guarded {
		head, body = text.EscapeLines(head), textReader{body}
	}
	content := io.MultiReader(strings.NewReader(head), body)
	if !o.toFile() {
		return cli.Interruptibly(ctx, func() error { return pour(call.Stdout, content) })
	}
	bar := cli.NewBar(call.Stderr, o.File)
	defer bar.Close()
	total := int64(0)
	if response.ContentLength > 0 {
		total = int64(len(head)) + response.ContentLength
	}
	return save(ctx, o.File, &meteredReader{r: content, bar: bar, total: total})
}

func formatHead(response *http.Response) string {
	var head strings.Builder
	fmt.Fprintf(&head, "%s %s\r\n", response.Proto, response.Status)
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		for _, value := range response.Header[name] {
			fmt.Fprintf(&head, "%s: %s\r\n", name, value)
		}
	}
	return head.String() + "\r\n"
}

// pour is io.Copy without the methods of a file, which rename the reader's errors.
func pour(w io.Writer, r io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, make([]byte, 256<<10))
	return err
}

// save replaces a file atomically. A device or a FIFO is simply written to.
func save(ctx context.Context, path string, content io.Reader) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return cli.Interruptibly(ctx, func() error {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			defer file.Close()
			return pour(file, content)
		})
	}
	here, err := local.New(local.Options{})
	if err != nil {
		return err
	}
	defer here.Close()
	err = here.Write(ctx, path, content, envs.WriteOptions{})
	if envs.KindOf(err) == envs.ErrCallback {
		return errors.Unwrap(err) // The download failed, not the file.
	}
	return err
}

// Report is a response as JSON shows it.
type Report struct {
	// URL is the last one, after any redirects.
	URL    string `json:"url"`
	Status int    `json:"status"`
	// Headers have lower-case names.
	Headers map[string][]string `json:"headers"`
	// Body is null if it went to a file.
	Body *string `json:"body"`
	// A JSON string holds only UTF-8, so another body is also given exactly.
	BodyBytes []byte `json:"body_base64,omitempty"`
}

func (o Output) PrintJSON(ctx context.Context, call *cli.Call, response *http.Response, body io.Reader) error {
	report := Report{URL: response.Request.URL.Redacted(), Status: response.StatusCode, Headers: map[string][]string{}}
	for name, values := range response.Header {
		report.Headers[strings.ToLower(name)] = values
	}
	if o.toFile() {
		if err := o.Print(ctx, call, response, body); err != nil {
			return err
		}
		return call.PrintJSON(report)
	}
	const limit = 256 << 20
	tooLarge := hint.With(fmt.Errorf("the body is over %d MiB", limit>>20), "save it with -o FILE")
	if response.ContentLength > limit && response.Request.Method != http.MethodHead {
		return tooLarge
	}
	content, err := io.ReadAll(io.LimitReader(body, limit+1))
	if err != nil {
		return err
	} else if len(content) > limit {
		return tooLarge
	}
	if report.Body = new(string(content)); !utf8.Valid(content) {
		report.BodyBytes = content
	}
	return call.PrintJSON(report)
}
