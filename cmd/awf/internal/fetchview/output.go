package fetchview

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/localfile"
	"github.com/awf/awf/internal/hint"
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
	// Listed says that the targets of a list share the output.
	Listed bool
	// Terminal says that stdout ends up on a terminal.
	Terminal bool
}

// Check returns a usage error if the targets of a list would all write to one file.
func (o Output) Check() error {
	if !o.Listed || !o.toFile() || o.File == os.DevNull {
		return nil
	}
	err := cli.Usagef("-o takes one target, since each response would replace the last")
	return hint.With(err, "--json prints every response with its target, and -o %s drops them", os.DevNull)
}

// Show prints or saves the response that target received.
func (o Output) Show(ctx context.Context, call *cli.Call, target string, response *http.Response) error {
	body := hostReader{target: target, body: response.Body}
	if !o.Fail || response.StatusCode < http.StatusBadRequest {
		if o.JSON {
			return o.printJSON(ctx, call, target, response, body)
		}
		return o.print(ctx, call, response, body)
	}

	if o.JSON {
		o.File = ""
		if err := o.printJSON(ctx, call, target, response, body); err != nil {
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
	if o.File == "" && o.Terminal {
		head = text.EscapeLines(head)
		body = textReader{r: body}
	}
	content := io.MultiReader(strings.NewReader(head), body)
	if !o.toFile() {
		return cli.Interruptibly(ctx, func() error { return localfile.Copy(call.Stdout, content) })
	}

	bar := cli.NewBar(call.Stderr, o.File)
	defer bar.Close()
	total := int64(0)
	if response.ContentLength > 0 {
		total = int64(len(head)) + response.ContentLength
	}
	return localfile.Save(ctx, o.File, &meteredReader{r: content, bar: bar, total: total})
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
