package doctor

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/awf/awf/internal/dialtrace"
)

func TestDurationsHaveAtMostThreeDecimals(t *testing.T) {
	t.Parallel()
	tooLong := regexp.MustCompile(`\.\d{4}`)
	var c clock
	for range 100 {
		c.enter(dialtrace.Config)
		steps, err := json.Marshal(c.steps)
		if err != nil || tooLong.Match(steps) {
			t.Fatalf("got %s, %v", steps, err)
		}
	}
}
