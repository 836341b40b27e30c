package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"go.uber.org/goleak"

	"github.com/awf/awf/internal/hint"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func echo(flags *pflag.FlagSet) Action {
	output := flags.StringP("output", "o", "", "")
	shared := NewSection("Shared")
	option := shared.StringP("option", "o", "", "")
	AddSection(flags, shared)
	return func(_ context.Context, call *Call) error {
		fmt.Fprintf(call.Stdout, "%v %v %s/%s", call.Args, call.Rest, *output, *option)
		return call.Expect("TARGET")
	}
}

func fail(*pflag.FlagSet) Action {
	return func(context.Context, *Call) error {
		return Exit(7, hint.With(errors.New("a\x1b[2J\nb"), "c\rd"))
	}
}

func TestDispatch(t *testing.T) {
	app := App{Name: "app", Commands: []*Command{
		{Name: "task start", TakesRest: true, Setup: echo},
		{Name: "task stop", TakesRest: true, Setup: echo}, {Name: "fail", Setup: fail},
	}}
	for _, c := range []struct {
		line, want string
		code       int
	}{
		{"task start -o a h --option b -- -o --", "[h] [-o --] a/b", 0},
		{"task start h -- --help", "[h] [--help]", 0},
		{"task start h -h", "Shared:\n      --option", 0},
		{"task --help", "task stop", 0},
		{"task start", "app: missing TARGET\nhint: see 'app help task start'\n", 2},
		{"task start --outptu a", "did you mean --output?", 2},
		{"task", "needs a subcommand\nhint: see 'app help task'", 2},
		{"task strat", "did you mean 'app task start'?", 2},
		{"tsak start", "did you mean 'app task'?", 2},
		{"zebra", "hint: see 'app help'", 2},
		{"fail", `app: a\x1b[2J\nb` + "\n" + `hint: c\rd` + "\n", 7},
	} {
		var out strings.Builder
		code := app.run(t.Context(), new(signals), strings.Fields(c.line), Streams{Stdout: &out, Stderr: &out})
		if code != c.code || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: exit %d, %q; want %d, %q", c.line, code, &out, c.code, c.want)
		}
	}
}

func TestEscapeControls(t *testing.T) {
	if got, want := string(escapeControls([]byte("\"é\u009b\u202e\"\n"))), `"é\u009b\u202e"`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
