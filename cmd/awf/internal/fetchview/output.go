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

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/internal/text"
)

// Output holds the flags that say where a response goes.
type Output struct {
	// File receives the response. If it is empty or "-", stdout does; "-" also lets binary
	// data reach a terminal.
	File string
	// Head puts the status and the headers before the body.
	Head bool
	// Fail makes a status of 400 or more an error, and keeps its body out of File.
	Fail bool
	// JSON prints the response as a [Report].
	JSON bool
}

// Show prints or saves the response that target received.
func (o Output) Show(ctx context.Context, call *cli.Call, target string, response *http.Response) error {
	body := hostReader{target: target, body: response.Body}
	if !o.Fail || response.StatusCode < http.StatusBadRequest {
		if o.JSON {
			return o.printJSON(ctx, call, response, body)
		}
		return o.print(ctx, call, response, body)
	}

	if o.JSON {
		o.File = ""
		if err := o.printJSON(ctx, call, response, body); err != nil {
			return err
		}
	}
	err := fmt.Errorf("%s: %s answered %s", target, response.Request.URL.Host, response.Status)
	return cli.Exit(cli.ExitHTTPFailure, err)
}

func (o Output) toFile() bool { return o.File != "" && o.File != "-" }

func (o Output) print(ctx context.Context, call *cli.Call, response *http.Response, body io.Reader) error {
	head := ""
	if o.Head {
		head = formatHead(response)
	}
	if o.File == "" && cli.IsTerminal(call.Stdout) {
		head = text.EscapeLines(head)
		body = textReader{r: body}
	}
	content := io.MultiReader(strings.NewReader(head), body)
	if !o.toFile() {
		return cli.Interruptibly(ctx, func() error { return copyPlain(call.Stdout, content) })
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

// copyPlain is io.Copy without ReadFrom and WriteTo. A file's ReadFrom would report a
// failed download as a failure to write the file.
func copyPlain(w io.Writer, r io.Reader) error {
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
			return copyPlain(file, content)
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
