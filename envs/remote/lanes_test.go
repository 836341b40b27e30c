package remote

import (
	"context"
	"errors"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/redial"
)

func TestNoLaneIsOpenedAfterARefusal(t *testing.T) {
	failures := []error{errors.New("timed out"), redial.Refused(errors.New("permission denied")), errors.New("again")}
	logins := 0
	l := newLanes(func(context.Context) (envs.ExecutionEnv, error) {
		logins++
		return nil, failures[logins-1]
	})
	var err error
	for range failures {
		_, err = l.dial(t.Context())
	}
	if logins != 2 || !redial.IsRefused(err) {
		t.Errorf("got %v after %d logins", err, logins)
	}
}
