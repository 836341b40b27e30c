//go:build unix

package unixsock

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/internal/resume"
)

type pipeListener chan net.Conn

func (l pipeListener) Addr() net.Addr { return nil }
func (l pipeListener) Close() error   { close(l); return nil }

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// flakyListener fails a number of times before it accepts anything.
type flakyListener struct {
	pipeListener
	failures int
}

func (l *flakyListener) Accept() (net.Conn, error) {
	if l.failures > 0 {
		l.failures--
		return nil, syscall.EMFILE
	}
	return l.pipeListener.Accept()
}

func TestServerOutlastsErrorsOfAccept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := &flakyListener{pipeListener: make(pipeListener), failures: 20}
		server := Serve(new(ConnLimit), listener, 100, func(_ context.Context, line []byte, _ error) string {
			return string(line)
		})
		defer server.Close()
		near, far := net.Pipe()
		listener.pipeListener <- far
		var answer string
		if sent, err := NewConn(near).Call(t.Context(), 7, &answer); !sent || err != nil || answer != "7" {
			t.Errorf("Call = %v, %v, with the answer %q", sent, err, answer)
		}
	})
}

func TestOnlyTheHandlerMayTakeLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := make(pipeListener)
		server := Serve(new(ConnLimit), listener, 100, func(_ context.Context, line []byte, err error) string {
			if err != nil {
				return err.Error()
			}
			time.Sleep(time.Hour)
			return string(line)
		})
		ask := func(request string, meanwhile func()) (string, time.Duration) {
			near, far := net.Pipe()
			listener <- far
			start := time.Now()
			fmt.Fprint(near, request)
			go meanwhile()
			answer, _ := bufio.NewReader(near).ReadString('\n')
			return answer, time.Since(start)
		}
		if answer, took := ask("no end", func() {}); answer != `"`+ErrNoLine.Error()+"\"\n" || took != 30*time.Second {
			t.Errorf("an idle client got %s after %v", answer, took)
		}
		if answer, took := ask("slow\n", server.Close); answer != "\"slow\"\n" || took != time.Hour {
			t.Errorf("a slow call got %s after %v", answer, took)
		}
	})
}

type monitoredListener struct {
	pipeListener
	monitor *resume.Monitor
}

func (l monitoredListener) LinkMonitor() *resume.Monitor { return l.monitor }

func TestARequestAndItsAnswerWaitThroughOutages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := monitoredListener{pipeListener: make(pipeListener), monitor: resume.NewMonitor()}
		server := Serve(new(ConnLimit), listener, 100, func(_ context.Context, line []byte, _ error) string {
			return string(line)
		})
		defer server.Close()
		outage := func() {
			listener.monitor.Set(resume.Status{Down: true})
			time.Sleep(time.Hour)
			listener.monitor.Set(resume.Status{})
		}
		near, far := net.Pipe()
		listener.pipeListener <- far
		fmt.Fprint(near, "one ")
		outage()
		fmt.Fprint(near, "line\n")
		outage()
		if answer, err := bufio.NewReader(near).ReadString('\n'); answer != "\"one line\"\n" {
			t.Errorf("got %q, %v", answer, err)
		}
	})
}
