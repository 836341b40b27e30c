package remote_test

import (
	"strings"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

func TestARefusedRequestSparesTheConnection(t *testing.T) {
	env := testenv.Remote(t)
	_, err := env.Exec(t.Context(), envs.Command{Script: strings.Repeat("x", 4<<20)}, envs.ExecOptions{})
	if envs.KindOf(err) != envs.ErrTooLarge || !strings.Contains(err.Error(), "limit of 4194304") || env.Err() != nil {
		t.Errorf("got %v; the connection: %v", err, env.Err())
	}
}
