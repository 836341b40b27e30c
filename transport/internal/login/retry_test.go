package login

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/transport/internal/sshconfig"
)

func TestRetryGoesOnUntilTheTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := slog.New(slog.DiscardHandler)
		start := time.Now()
		err := Retry(t.Context(), log, func() error {
			return Busy(errDropped, &sshconfig.Host{ConnectTimeout: time.Minute})
		})
		if !errors.Is(err, errDropped) || time.Since(start) != time.Minute {
			t.Errorf("got %v after %v", err, time.Since(start))
		}

		tries := 0
		err = Retry(t.Context(), log, func() error {
			tries++
			return errDropped
		})
		if !errors.Is(err, errDropped) || tries != maxDrops {
			t.Errorf("got %v after %d tries at a server that is not known to be busy", err, tries)
		}
	})
}

func TestOnlyADropBeforeTheGreetingMeansBusy(t *testing.T) {
	h := testhost.InProcess(t, testhost.Options{})
	for said, want := range map[string]bool{
		"":                             true,
		"Exceeded MaxStartups\r\n":     true,
		"Not allowed at this time\r\n": true,
		"HTTP/1.1 400 Bad\r\n":         false,
		"SSH-2.0-OpenSSH_10.0\r\n":     false,
	} {
		host := configure(t, h)
		host.Port = serve(t, func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 100))
			fmt.Fprint(conn, said)
		})
		a := attempt{Dialer: new(Dialer), host: host, keys: new(keyring)}
		_, err := a.run(t.Context())
		_, busy := errors.AsType[busyError](err)
		if busy != want || !errors.Is(err, errDropped) {
			t.Errorf("after %q, busy is %v: %v", said, busy, err)
		}
	}
}

func TestTenClientsAgainstMaxStartups(t *testing.T) {
	h := testhost.OpenSSH(t, testhost.Options{Config: []string{"MaxStartups 2"}})
	host := configure(t, h, "ConnectTimeout=60")
	var clients sync.WaitGroup
	var admitted atomic.Int64
	for range 10 {
		clients.Go(func() {
			client, err := new(Dialer).Dial(t.Context(), host)
			if err != nil {
				t.Error(err)
				return
			}
			admitted.Add(1)
			client.Close()
		})
	}
	clients.Wait()
	if admitted.Load() != 10 {
		t.Errorf("%d of 10 logged in", admitted.Load())
	}
	connect(t, host) // The address has earned no ban.
}
