package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/httpfetch"
	"github.com/awf/awf/internal/text"
)

type fetchInput struct {
	place
	URL     string            `json:"url" jsonschema:"http:// is assumed if it has no scheme"`
	Method  string            `json:"method,omitempty" jsonschema:"GET by default, or POST with a body"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
}

func fetch(ctx context.Context, env envs.ExecutionEnv, in fetchInput) (mcp.Content, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLeft(ctx))
	defer cancel()
	if in.Method == "" && in.Body != "" {
		in.Method = http.MethodPost
	}
	address := httpfetch.WithScheme(in.URL)
	req, err := http.NewRequestWithContext(ctx, strings.ToUpper(in.Method), address, strings.NewReader(in.Body))
	if err != nil {
		return nil, err
	}
	for name, value := range in.Headers {
		req.Header.Set(name, value)
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)

	resp, err := (&http.Client{Transport: env}).Do(req)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, hint.With(err, "Check the URL, and that the server is listening.")
	}
	defer resp.Body.Close()

	// The headers are shown as the server sent them, even those that describe a compressed body.
	var head strings.Builder
	_ = resp.Header.Write(&head) // a Builder does not fail
	headers, _ := fit([]byte(resp.Status+"\n"+head.String()), text.Head, noteBytes*3/4, noteLines*3/4)

	if err := httpfetch.Decompress(resp); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, int64(sizeOf(ctx).pageBytes)+1))
	shown, used := fit(body, text.Head, sizeOf(ctx).pageBytes, pageLines)
	switch {
	case errors.Is(err, envs.ErrConnectionLost):
		return nil, err
	case err != nil:
		shown += fmt.Sprintf("\n[The body broke off: %s. For a stream, run curl with bash_bg.]",
			text.Escape(err.Error()))
	case used < len(body):
		shown += fmt.Sprintf("\n[These are the first %d bytes. "+
			"For the rest, send a Range header, or save it with bash and curl -o.]", used)
	}
	return say("%s\n\n%s", headers, shown), nil
}
