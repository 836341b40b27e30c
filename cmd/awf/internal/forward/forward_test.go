package forward

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/testkit/expect"
	"github.com/awf/awf/internal/testkit/testhost"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = expect.NoError

func TestSocketLeftByADeadWorkerIsReplaced(t *testing.T) {
	dir := testhost.ShortDir(t)
	here, err := local.New(local.Options{})
	must(t, err)
	defer here.Close()
	server, err := here.Listen(t.Context(), "unix", dir+"/server")
	must(t, err)

	opened := make(chan envs.ExecutionEnv, 2)
	lost := false
	there := redial.New(func(context.Context) (envs.ExecutionEnv, error) {
		if lost {
			dead, err := net.ListenUnix("unix", &net.UnixAddr{Name: dir + "/forwarded"})
			if err != nil {
				return nil, err
			}
			dead.SetUnlinkOnClose(false)
			dead.Close()
		}
		lost = true
		env, err := local.New(local.Options{})
		opened <- env
		return env, err
	}, redial.Options{Lost: envs.ErrConnectionLost})
	defer there.Close()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	spec := Spec{
		Direction: Remote,
		Listen:    Endpoint{Network: "unix", Address: dir + "/forwarded"},
		To:        Endpoint{Network: "unix", Address: dir + "/server"},
	}
	f, err := start(ctx, side{link: there}, []Spec{spec}, io.Discard)
	must(t, err)
	defer f.stop()
	must(t, (<-opened).Close())

	for len(opened) == 0 || !canDial(here, dir+"/forwarded") {
		must(t, ctx.Err())
		time.Sleep(5 * time.Millisecond)
	}
	_, err = server.Accept()
	must(t, err)
}

func canDial(env envs.Network, path string) bool {
	_, err := env.Dial(context.Background(), "unix", path)
	return err == nil
}
