package runner

import (
	"context"
	"errors"
	"testing"

	"github.com/awf/awf"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/transport"
)

func TestOpenerHonoursSudoAndVia(t *testing.T) {
	t.Parallel()
	errSeen := errors.New("the options were seen")
	for _, c := range []struct {
		shared transport.Options
		to     engine.Destination
		sudo   bool
		via    string
	}{
		{to: engine.Destination{Target: "box"}},
		{to: engine.Destination{Target: "box", Sudo: true, Via: "env"}, sudo: true, via: "env"},
		{
			shared: transport.Options{Sudo: true, Via: "nice"},
			to:     engine.Destination{Target: "box"}, sudo: true, via: "nice",
		},
		{shared: transport.Options{Via: "nice"}, to: engine.Destination{Target: "box", Via: "env"}, via: "env"},
	} {
		opener := Opener{Options: awf.Options{Transport: c.shared}}
		opener.Connect = func(_ context.Context, _ string, opts awf.Options) (envs.ExecutionEnv, error) {
			if got := opts.Transport; got.Sudo != c.sudo || got.Via != c.via {
				t.Errorf("%+v is opened with sudo %v and via %q", c.to, got.Sudo, got.Via)
			}
			return nil, errSeen
		}
		if _, err := opener.Open(t.Context(), c.to); !errors.Is(err, errSeen) {
			t.Errorf("%+v: the error is %v", c.to, err)
		}
	}

	if env, err := new(Opener).Open(t.Context(), engine.Destination{Target: "local", Sudo: true}); err == nil {
		env.Close()
		t.Error("local was opened, though it cannot be with sudo")
	}
}
