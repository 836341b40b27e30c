package script

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

func TestFetch(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Two-Values"] = []string{"a", "b"}
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			fmt.Fprint(packed, "plain")
			packed.Close()
		case "/absent":
			http.NotFound(w, r)
		case "/slow":
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s|%s|%s", r.Method, r.Header.Get("Token"), body)
		}
	}))
	defer server.Close()
	open := func(context.Context, engine.Destination) (envs.ExecutionEnv, error) {
		return local.New(local.Options{})
	}

	for expression, want := range map[string]string{
		`[(r.status, r.ok, r.text) for r in [fetch(url)]]`:                     `[[200,true,"GET||"]]`,
		`[(r.status, r.ok) for r in [fetch(url + "/absent")]]`:                 `[[404,false]]`,
		`fetch(url + "/moved", body = "data").text`:                            `"POST||data"`,
		`fetch(url, method = "put", headers = {"token": "t"}).text`:            `"PUT|t|"`,
		`fetch(url).headers["two-VALUES"]`:                                     `"a, b"`,
		`[(h.get("Two-Values"), h.get("x", 1)) for h in [fetch(url).headers]]`: `[["a, b",1]]`,
		`["Date" in h and "date" in dict(h) for h in [fetch(url).headers]]`:    `[true]`,
		`json.decode(json.encode(fetch(url)))["headers"]["two-values"]`:        `"a, b"`,
		`fetch(url.removeprefix("http://") + "/gzip").text`:                    `"plain"`,
		`fetch(url + "/gzip", headers = {"accept-encoding": "gzip"}).text[0]`:  `"\u001f"`,
		`fetch(url + "/moved").url == url + "/"`:                               `true`,
		`wf.catch(lambda: fetch(url + "/slow", timeout = "20ms")).error.kind`:  `"timeout"`,
		`wf.catch(lambda: fetch("ftp://127.0.0.1")).error.kind`:                `"invalid"`,
	} {
		workflow := func(ctx context.Context, run *engine.Run) (result json.RawMessage, err error) {
			in := newInterpreter(run)
			err = in.thread(ctx, func(thread *starlark.Thread) error {
				wf := in.workflow()
				env, _ := wf.(starlark.HasAttrs).Attr("env")
				names := starlark.StringDict{
					"wf": wf, "json": starlarkjson.Module, "url": starlark.String(server.URL),
					"fetch": builtin("fetch", env.(*envValue).fetch),
				}
				source := "json.encode(" + expression + ")"
				encoded, err := starlark.EvalOptions(dialect, thread, "fetch.star", source, names)
				if err == nil {
					result = json.RawMessage(encoded.(starlark.String))
				}
				return err
			})
			return result, err
		}
		got := engine.Execute(t.Context(), workflow, engine.Options{Root: t.TempDir(), Open: open})
		if string(got.Value) != want {
			t.Errorf("%s gave %s, %v; want %s", expression, got.Value, got.Err, want)
		}
	}
}
