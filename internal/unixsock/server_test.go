package unixsock

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"testing"
	"testing/synctest"
	"time"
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

func TestOnlyTheHandlerMayTakeLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := make(pipeListener)
		server := Serve(new(Plane), listener, 100, func(_ context.Context, line []byte, err error) string {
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
