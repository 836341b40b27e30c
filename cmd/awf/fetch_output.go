package main

import (
	"bytes"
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
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// fetchOutput holds the flags that say where a response goes.
type fetchOutput struct {
	file string
	head bool
}

func (o fetchOutput) toFile() bool { return o.file != "" && o.file != "-" }

func (o fetchOutput) print(ctx context.Context, call *cli.Call, response *http.Response, body io.Reader) error {
	guarded := o.file == "" && cli.IsTerminal(call.Stdout)
	head := ""
	if o.head {
		head = formatHead(response)
	}
	if guarded {
		head, body = text.EscapeLines(head), textReader{body}
	}
	content := io.MultiReader(strings.NewReader(head), body)
	if !o.toFile() {
		return cli.Interruptibly(ctx, func() error { return pour(call.Stdout, content) })
	}
	bar := cli.NewBar(call.Stderr, o.file)
	defer bar.Close()
	total := int64(0)
	if response.ContentLength > 0 {
		total = int64(len(head)) + response.ContentLength
	}
	return save(ctx, o.file, &meteredReader{r: content, bar: bar, total: total})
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

// fetchReport is a response as JSON shows it.
type fetchReport struct {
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

func (o fetchOutput) printJSON(ctx context.Context, call *cli.Call, response *http.Response, body io.Reader) error {
	report := fetchReport{URL: response.Request.URL.Redacted(), Status: response.StatusCode, Headers: map[string][]string{}}
	for name, values := range response.Header {
		report.Headers[strings.ToLower(name)] = values
	}
	if o.toFile() {
		if err := o.print(ctx, call, response, body); err != nil {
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

// hostReader names the target in its failures.
type hostReader struct {
	target string
	r      io.Reader
}

func (h hostReader) Read(p []byte) (int, error) {
	n, err := h.r.Read(p)
	if err != io.EOF {
		err = foreground.OnHost(h.target, err)
	}
	return n, err
}

// textReader keeps binary data from a terminal.
type textReader struct{ r io.Reader }

func (t textReader) Read(p []byte) (int, error) {
	n, err := t.r.Read(p)
	if bytes.IndexByte(p[:n], 0) >= 0 {
		return 0, hint.With(errors.New("the body is binary, which can garble a terminal"), "save it with -o FILE, or print it all the same with -o -")
	}
	return n, err
}

// meteredReader moves a bar.
type meteredReader struct {
	r           io.Reader
	bar         *cli.Bar
	done, total int64
}

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.done += int64(n)
	m.bar.Set(m.done, m.total)
	return n, err
}
