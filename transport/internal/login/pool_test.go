package login

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/internal/redial"
)

func TestPoolPausesAfterARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool Pool
		defer pool.Close()
		logins := 0
		refuse := func() (*Client, error) {
			logins++
			return nil, redial.Refused(errors.New("permission denied"))
		}
		for range 45 {
			_, _, err := pool.share(t.Context(), "bastion", refuse)
			if !redial.IsRefused(err) {
				t.Fatalf("got %v", err)
			}
			time.Sleep(time.Second)
		}
		if logins != 2 {
			t.Errorf("%d logins in 45 seconds, want 2", logins)
		}
	})
}
