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

// maxJSONBody is the largest body that a [Report] holds.
const maxJSONBody = 256 << 20

func (o Output) printJSON(ctx context.Context, call *cli.Call, response *http.Response, body io.Reader) error {
	report := Report{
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

	tooLarge := hint.With(fmt.Errorf("the body is over %d MiB", maxJSONBody>>20), "save it with -o FILE")
	if response.ContentLength > maxJSONBody && response.Request.Method != http.MethodHead {
		return tooLarge
	}
	content, err := io.ReadAll(io.LimitReader(body, maxJSONBody+1))
	if err != nil {
		return err
	}
	if len(content) > maxJSONBody {
		return tooLarge
	}
	report.Body = new(string(content))
	if !utf8.Valid(content) {
		report.BodyBytes = content
	}
	return call.PrintJSON(report)
}
