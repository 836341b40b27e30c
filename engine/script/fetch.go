package script

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/httpfetch"
)

// fetchLimit is the size of the largest body that a script is given.
const fetchLimit = 256 << 20

func (e *envValue) fetch(c call) (starlark.Value, error) {
	var address, method string
	var headers variablesArg
	var body dataArg
	var timeout durationArg
	err := c.unpack(
		"url", &address,
		"method??", &method,
		"headers??", &headers,
		"body??", &body,
		"timeout??", &timeout,
	)
	if err != nil {
		return nil, err
	}

	if method == "" && body != "" {
		method = http.MethodPost
	}
	address = httpfetch.WithScheme(address)
	request, err := http.NewRequest(strings.ToUpper(method), address, strings.NewReader(string(body)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.name, err)
	}
	request.Header.Set("User-Agent", "awf")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")

	var result starlark.Value
	err = e.do(func(ctx context.Context, env envs.ExecutionEnv) (err error) {
		if limit := time.Duration(timeout); limit > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("no whole response within %v", limit))
			defer cancel()
		}
		result, err = fetchWhole(env, request.WithContext(ctx))
		return err
	})
	return result, err
}

// fetchWhole makes a request, following redirects, and reads the response.
func fetchWhole(env envs.Network, request *http.Request) (starlark.Value, error) {
	client := &http.Client{Transport: env}
	response, err := client.Do(request)
	if named, ok := errors.AsType[*url.Error](err); ok {
		return nil, named.Err
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// A script that asks for an encoding gets the body as it was sent.
	if request.Header.Get("Accept-Encoding") == "" {
		if err := httpfetch.Decompress(response); err != nil {
			return nil, err
		}
	}

	tooLarge := &envs.Error{
		Kind: envs.ErrTooLarge,
		Op:   "fetch",
		Path: request.URL.Host,
		Err:  fmt.Errorf("the body is over %d MiB", fetchLimit>>20),
	}
	if response.ContentLength > fetchLimit && request.Method != http.MethodHead {
		return nil, tooLarge
	}
	var content strings.Builder
	size, err := io.Copy(&content, io.LimitReader(response.Body, fetchLimit+1))
	if err != nil {
		return nil, err
	}
	if size > fetchLimit {
		return nil, tooLarge
	}

	headers := map[string]string{}
	for name, values := range response.Header {
		headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	return record("response", starlark.StringDict{
		"status":  starlark.MakeInt(response.StatusCode),
		"ok":      starlark.Bool(response.StatusCode/100 == 2),
		"url":     starlark.String(response.Request.URL.Redacted()),
		"headers": headersValue{dict: stringDict(headers)},
		"text":    starlark.String(content.String()),
	}), nil
}

// headersValue is a read-only dict with lower-case keys, which are found in any case.
type headersValue struct{ dict *starlark.Dict }

var _ starlark.IterableMapping = headersValue{}

func (h headersValue) String() string             { return h.dict.String() }
func (h headersValue) Type() string               { return "headers" }
func (h headersValue) Freeze()                    { h.dict.Freeze() }
func (h headersValue) Truth() starlark.Bool       { return h.dict.Truth() }
func (h headersValue) Hash() (uint32, error)      { return h.dict.Hash() }
func (h headersValue) Len() int                   { return h.dict.Len() }
func (h headersValue) Iterate() starlark.Iterator { return h.dict.Iterate() }
func (h headersValue) Items() []starlark.Tuple    { return h.dict.Items() }
func (h headersValue) AttrNames() []string        { return []string{"get", "items", "keys", "values"} }

func (h headersValue) Get(key starlark.Value) (starlark.Value, bool, error) {
	if name, ok := key.(starlark.String); ok {
		key = starlark.String(strings.ToLower(string(name)))
	}
	return h.dict.Get(key)
}

func (h headersValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "get":
		return builtin(name, h.get), nil
	case "items", "keys", "values":
		return h.dict.Attr(name)
	}
	return nil, nil
}

func (h headersValue) get(c call) (starlark.Value, error) {
	var key starlark.Value
	var fallback starlark.Value = starlark.None
	if err := c.unpack("key", &key, "default?", &fallback); err != nil {
		return nil, err
	}
	if value, found, err := h.Get(key); found || err != nil {
		return value, err
	}
	return fallback, nil
}
