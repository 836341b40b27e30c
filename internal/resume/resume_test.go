package resume

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/internal/redial"
)

var errUnreachable = errors.New("unreachable")

// inBubble runs test with a fake clock, on a network whose server echoes.
func inBubble(t *testing.T, adjust func(*Options), test func(t *testing.T, n *network, serverEnded <-chan error)) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, adjust)
		ended := n.echo()
		usableWithin(t, n, 0)
		test(t, n, ended)
	})
}

func usableWithin(t *testing.T, n *network, limit time.Duration) {
	t.Helper()
	if took, err := n.roundTrip(); err != nil || took > limit {
		t.Fatalf("a round trip took %v and gave %v; want at most %v", took, err, limit)
	}
}

func isDown(n *network) bool {
	status, _ := n.client.LinkMonitor().Status()
	return status.Down
}

func TestEveryByteArrivesOnceThroughFaults(t *testing.T) {
	for seed := range uint64(8) {
		inBubble(t, nil, func(t *testing.T, n *network, _ <-chan error) {
			random := rand.New(rand.NewPCG(seed, 1))
			sent := make([]byte, 3*replayLimit)
			_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(sent)

			var writer sync.WaitGroup
			defer writer.Wait()
			writer.Go(func() {
				sizes := rand.New(rand.NewPCG(seed, 2))
				for rest := sent; len(rest) > 0; {
					size := min(1+sizes.IntN(1<<sizes.IntN(20)), len(rest))
					if _, err := n.client.Write(rest[:size]); err != nil {
						t.Error(err)
						return
					}
					rest = rest[size:]
				}
			})

			var received bytes.Buffer
			for received.Len() < len(sent) {
				size := min(1+random.IntN(1<<20), len(sent)-received.Len())
				if _, err := io.CopyN(&received, n.client, int64(size)); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				[]func(){n.cut, n.silence}[random.IntN(2)]()
			}
			if !bytes.Equal(received.Bytes(), sent) || n.dials.Load() < 5 {
				t.Fatalf("seed %d: the bytes differ, or %d dials are too few to show anything", seed, n.dials.Load())
			}
		})
	}
}

func TestRecoveryIsQuick(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, n *network, _ <-chan error) {
		n.cut()
		usableWithin(t, n, 400*time.Millisecond)
		time.Sleep(time.Second)
		n.silence()
		usableWithin(t, n, 1500*time.Millisecond)

		n.failDials(errUnreachable)
		n.silence()
		time.Sleep(time.Second)
		if isDown(n) {
			t.Error("the link is reported down after one second")
		}
		time.Sleep(2 * time.Second)
		if !isDown(n) {
			t.Error("the link is not reported down after three seconds")
		}
		time.Sleep(90 * time.Second)
		n.failDials(nil)
		usableWithin(t, n, time.Second)
		synctest.Wait()
		if isDown(n) {
			t.Error("the link is still reported down")
		}
	})
}

func TestQuietLinkIsLeftAloneAndRests(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, n *network, _ <-chan error) {
		time.Sleep(10 * time.Minute)
		if dials := n.dials.Load(); dials != 0 {
			t.Fatalf("%d dials on a link that works", dials)
		}

		n.silence()
		time.Sleep(idleBeatAfter + silenceLimit + time.Second)
		if dials := n.dials.Load(); dials != 1 {
			t.Fatalf("%d dials after a resting link died, want 1", dials)
		}
		usableWithin(t, n, 0)
	})
}

func TestBeatsSlowDownWhenIdle(t *testing.T) {
	h := health{mayIdle: true, patience: 1, minPatience: 1}
	beats := 0
	for range time.Hour / tick {
		due := h.beatDue()
		if due {
			beats++
		}
		h.count(activity{linked: true, spoke: due, heard: due})
	}
	if beats > 60+240+10 {
		t.Errorf("%d beats in an idle hour", beats)
	}
}

func TestSlowLinkEarnsPatience(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, n *network, _ <-chan error) {
		n.failDials(errUnreachable) // New connections are stuck in the same queue.
		lag := func() {
			n.eachWire(func(w *wire) { w.lag.Store(int64(3500 * time.Millisecond)) })
			usableWithin(t, n, 4*time.Second)
			time.Sleep(time.Second)
		}
		lag()
		lag()
		before := n.dials.Load()
		lag()
		if after := n.dials.Load(); after != before {
			t.Errorf("%d more dials for a lag that was seen twice before", after-before)
		}
	})
}

func TestBothEndsGiveUpAtTheLimit(t *testing.T) {
	limit := func(o *Options) { o.Limit, o.WorkerWait = time.Minute, time.Minute }
	inBubble(t, limit, func(t *testing.T, n *network, serverEnded <-chan error) {
		start := time.Now()
		n.failDials(errUnreachable)
		n.cut()
		took, err := n.roundTrip()
		if err == nil || err.Error() != "gave up reconnecting after 1m0s: unreachable" ||
			took.Round(time.Second) != time.Minute {
			t.Errorf("the client ended after %v with %v", took, err)
		}
		err = <-serverEnded
		if took := time.Since(start); err == nil || took < time.Minute || took > 65*time.Second {
			t.Errorf("the worker ended after %v with %v", took, err)
		}
		n.client.Close()
		if !n.guard.handedOver.Load() {
			t.Error("the guard did not get the bye")
		}
	})
}

func TestWithoutAGuardAHangUpIsWaitedForBriefly(t *testing.T) {
	inBubble(t, func(o *Options) { o.Guard = nil }, func(t *testing.T, n *network, serverEnded <-chan error) {
		// A link that is silent before it closes was lost, and not its client.
		n.failDials(errUnreachable)
		n.silence()
		time.Sleep(time.Minute)
		n.cut()
		time.Sleep(time.Hour)
		n.failDials(nil)
		usableWithin(t, n, 11*time.Second)

		start := time.Now()
		n.failDials(errUnreachable)
		n.cut()
		err := <-serverEnded
		if took := time.Since(start); err != nil || took.Round(time.Second) != unguardedWait {
			t.Errorf("the worker ended after %v with %v", took, err)
		}
	})
}

func TestGoneIsFinalAndElsewhereIsNot(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, n *network, _ <-chan error) {
		n.leadTo("web2")
		n.cut()
		time.Sleep(5 * time.Second)
		n.failDials(nil)
		usableWithin(t, n, time.Second)

		n.leadTo(testAddress.Host)
		n.cut()
		took, err := n.roundTrip()
		if err == nil || !strings.Contains(err.Error(), "the worker is gone") || took > time.Second {
			t.Errorf("a round trip took %v and gave %v", took, err)
		}
		n.client.Close()
		if !n.guard.dismissed.Load() {
			t.Error("the guard is to log in for a worker that is gone")
		}
	})
}

func TestRefusedLoginIsNotRepeatedSoon(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, n *network, _ <-chan error) {
		n.failDials(redial.Refused(errors.New("permission denied")))
		n.cut()
		time.Sleep(redial.RefusalPause)
		status, _ := n.client.LinkMonitor().Status()
		want := Status{Down: true, NeedsLogin: true, Reason: "permission denied"}
		if status != want || n.dials.Load() != 1 {
			t.Fatalf("%d dials, and the status %+v", n.dials.Load(), status)
		}

		near, far := n.newLink()
		n.running.Go(func() { n.server.Add(far, nil) })
		if err := n.client.Offer(t.Context(), near); err != nil {
			t.Fatal(err)
		}
		usableWithin(t, n, 0)
	})
}

func TestCloseEndsTheOtherEnd(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, n *network, serverEnded <-chan error) {
		time.Sleep(500 * time.Millisecond)
		n.client.Close()
		if err := <-serverEnded; err != nil || !n.guard.dismissed.Load() {
			t.Errorf("the worker ended with %v, or the guard is still there", err)
		}
	})
	inBubble(t, nil, func(t *testing.T, n *network, _ <-chan error) {
		time.Sleep(500 * time.Millisecond)
		n.silence()
		n.client.Close()
		if !n.guard.handedOver.Load() {
			t.Error("a bye was left to a silent link")
		}
	})
	inBubble(t, nil, func(t *testing.T, n *network, _ <-chan error) {
		n.server.Close()
		if _, err := n.client.Read(make([]byte, 1)); err != io.EOF || n.dials.Load() != 0 {
			t.Errorf("the client got %v after %d dials", err, n.dials.Load())
		}
	})
}

func TestByeOnALinkThatHasJustDiedIsLeftToTheGuard(t *testing.T) {
	inBubble(t, nil, func(t *testing.T, n *network, _ <-chan error) {
		time.Sleep(time.Minute)
		usableWithin(t, n, 0)
		n.silence()
		n.client.Close()
		if !n.guard.handedOver.Load() {
			t.Error("nobody tells the worker")
		}
	})
}

func TestWorkerWaitsForAClientWhoseTermsWereLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		server := NewServer(far, testAddress)
		defer server.Close()
		if _, err := ReadHello(t.Context(), near); err != nil {
			t.Fatal(err)
		}
		near.Close()
		cut := time.Now()
		_, _ = server.Read(make([]byte, 1))
		if waited := time.Since(cut).Round(time.Second); waited != time.Minute {
			t.Errorf("it waited for %v", waited)
		}
	})
}

func encoded(h header, payload string) []byte { return h.encode([]byte(payload)).Bytes }

// playTo runs a client against a worker that sends input, and returns what it delivers.
func playTo(input []byte) ([]byte, error) {
	near, far := net.Pipe()
	var worker sync.WaitGroup
	defer worker.Wait()
	worker.Go(func() { _, _ = io.Copy(io.Discard, far) })
	worker.Go(func() {
		_, _ = far.Write(input)
		far.Close()
	})
	gone := func(context.Context, Attempt) (Link, error) { return nil, goneError{host: testAddress.Host} }
	client := NewClient(near, testAddress, Options{Limit: Forever, Dial: gone})
	defer client.Close()
	return io.ReadAll(client)
}

func TestLiesEndTheStream(t *testing.T) {
	tooLong := encoded(header{kind: kindData}, "")
	copy(tooLong[1:], "\xff\xff\xff\xff")
	for name, lie := range map[string][]byte{
		"a gap":                    encoded(header{kind: kindData, offset: 3}, "x"),
		"an ack of nothing":        encoded(header{kind: kindBeat, ack: 1}, ""),
		"a second hello":           encoded(header{kind: kindHello}, ""),
		"a use":                    encoded(header{kind: kindUse}, ""),
		"an unknown kind":          encoded(header{kind: 99}, ""),
		"a payload of 4 GiB":       tooLong,
		"data just past the limit": encoded(header{kind: kindData, offset: 2}, strings.Repeat("x", maxPayload+1)),
		"a long beat":              encoded(header{kind: kindBeat}, strings.Repeat("x", maxControlPayload+1)),
	} {
		synctest.Test(t, func(t *testing.T) {
			truth := encoded(header{kind: kindData}, "ok")
			got, err := playTo(bytes.Join([][]byte{truth, truth, lie}, nil))
			if string(got) != "ok" || !errors.Is(err, errMalformed) {
				t.Errorf("%s: got %q and %v", name, got, err)
			}
		})
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(append(encoded(header{kind: kindData}, "hello"), encoded(header{kind: kindBye}, "")...))
	f.Add(append(encoded(header{kind: kindBeat}, ""), encoded(header{kind: kindData, offset: 9}, "gap")...))
	f.Fuzz(func(t *testing.T, input []byte) {
		synctest.Test(t, func(t *testing.T) {
			if got, _ := playTo(input); len(got) > max(len(input)-headerSize, 0) {
				t.Errorf("%d bytes came out of %d", len(got), len(input))
			}
		})
	})
}

func TestAFloodingWorkerIsMadeToWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		client := NewClient(near, Address{}, Options{Limit: Forever})
		var received, sent atomic.Int64
		var ends sync.WaitGroup
		defer ends.Wait()
		defer client.Close()

		// The worker acknowledges nothing, and sends without regard to acknowledgements.
		ends.Go(func() { _, _ = io.Copy(io.Discard, far) })
		ends.Go(func() {
			for payload := strings.Repeat("x", maxPayload); received.Load() < 64<<20; received.Add(maxPayload) {
				_, err := far.Write(encoded(header{kind: kindData, offset: uint64(received.Load())}, payload))
				if err != nil {
					return
				}
			}
		})
		ends.Go(func() {
			for payload := make([]byte, maxPayload); sent.Load() < 64<<20; sent.Add(maxPayload) {
				if _, err := client.Write(payload); err != nil {
					return
				}
			}
		})

		time.Sleep(10 * time.Second)
		if received.Load() > (maxInbox+2)*maxPayload || sent.Load() > replayLimit+maxPayload {
			t.Errorf("the client holds %d bytes that it received and %d that it sent", received.Load(), sent.Load())
		}
	})
}
