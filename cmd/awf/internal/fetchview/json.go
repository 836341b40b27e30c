package fetchview

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/hint"
)

// Report is a response as JSON shows it.
type Report struct {
	// Target is the machine that made the request.
	Target string `json:"target"`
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

const (
	// maxJSONBody is the largest body that a [Report] holds.
	maxJSONBody = 256 << 20
	// maxListedJSONBody is that limit for a list, whose targets hold their bodies at the same time.
	maxListedJSONBody = 16 << 20
)

func (o Output) printJSON(
	ctx context.Context, call *cli.Call, target string, response *http.Response, body io.Reader,
) error {
	report := Report{
		Target:  target,
		URL:     response.Request.URL.Redacted(),
		Status:  response.StatusCode,
		Headers: map[string][]string{},
	}
	for name, values := range response.Header {
		report.Headers[strings.ToLower(name)] = values
	}
	if o.toFile() {
		if err := o.print(ctx, call, response, body); err != nil {
			return err
		}
		return call.PrintJSON(report)
	}

	limit := int64(maxJSONBody)
	advice := "save it with -o FILE"
	if o.Listed {
		limit = maxListedJSONBody
		advice = "fetch it from one target at a time, with -o FILE"
	}
	tooLarge := hint.With(fmt.Errorf("the body is over %d MiB", limit>>20), "%s", advice)
	if response.ContentLength > limit && response.Request.Method != http.MethodHead {
		return tooLarge
	}
	content, err := io.ReadAll(io.LimitReader(body, limit+1))
	if err != nil {
		return err
	}
	if int64(len(content)) > limit {
		return tooLarge
	}
	report.Body = new(string(content))
	if !utf8.Valid(content) {
		report.BodyBytes = content
	}
	return call.PrintJSON(report)
}
