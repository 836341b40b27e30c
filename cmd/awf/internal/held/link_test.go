package held

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/envs/remote"
	"github.com/awf/awf/envs/worker"
	"github.com/awf/awf/internal/resume"
)

// serveLocal serves this machine on conn as a holder would, until the test ends.
func serveLocal(t *testing.T, conn net.Conn) *resume.Monitor {
	machine, err := local.New(local.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { machine.Close() })
	env := advisedEnv{ExecutionEnv: machine, monitor: resume.NewMonitor()}
	go worker.Serve(t.Context(), env, conn, worker.Options{}) //nolint:errcheck // The client sees the outcome.
	return env.monitor
}

func TestClientThatDoesNotResumeBears45Seconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		upstream := serveLocal(t, far)
		l := newLink(near)
		env, err := remote.New(t.Context(), l, remote.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer env.Close()
		l.watch(resume.MonitorOf(env), "host", Request{})

		for range 2 {
			upstream.Set(resume.Status{Down: true})
			time.Sleep(44 * time.Second)
			upstream.Set(resume.Status{})
			time.Sleep(time.Second)
		}
		if err := env.Err(); err != nil {
			t.Fatalf("after two shorter outages: %v", err)
		}
		upstream.Set(resume.Status{Down: true})
		time.Sleep(46 * time.Second)
		if err := env.Err(); envs.KindOf(err) != envs.ErrConnectionLost || l.gaveUp() == nil {
			t.Errorf("after a longer one: %v", err)
		}
	})
}

func TestClientThatResumesMayBeSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		serveLocal(t, patient(far))
		time.Sleep(24 * time.Hour) // Like a stopped client, it neither reads nor writes.
		env, err := remote.New(t.Context(), patient(near), remote.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer env.Close()
		time.Sleep(time.Hour)
		if _, err := env.Stat(t.Context(), "/", envs.StatOptions{}); err != nil {
			t.Error(err)
		}
	})
}
