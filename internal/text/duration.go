package text

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// ParseDuration is time.ParseDuration with a leading count of days, as in "1d12h", and
// without signs.
func ParseDuration(s string) (time.Duration, error) {
	d, ok := parseDuration(s)
	if !ok {
		return 0, fmt.Errorf("%q is not a duration such as 500ms, 90s, 1h30m or 1d", s)
	}
	return d, nil
}

func parseDuration(s string) (time.Duration, bool) {
	if strings.ContainsAny(s, "+-") {
		return 0, false
	}
	count, rest, hasDays := strings.Cut(s, "d")
	if !hasDays {
		d, err := time.ParseDuration(s)
		return d, err == nil
	}

	// The time package has no unit for days, so they are parsed as hours and scaled.
	hours, err := time.ParseDuration(count + "h")
	if err != nil || strings.Trim(count, "0123456789.") != "" {
		return 0, false
	}
	var extra time.Duration
	if rest != "" {
		if extra, err = time.ParseDuration(rest); err != nil {
			return 0, false
		}
	}
	if hours > (math.MaxInt64-extra)/24 {
		return 0, false
	}
	return 24*hours + extra, true
}
