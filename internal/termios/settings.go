// Package termios carries a terminal's settings from one machine to another, as ssh -t does.
//
// Settings are words of the form NAME=NUMBER, with the names of stty(1), because the
// numbers of flags differ between systems. A flag is 0 or 1, and a key is its byte.
package termios

import (
	"fmt"
	"strconv"
	"strings"
)

// Check refuses settings that are not well formed.
func Check(settings string) error {
	_, err := parse(settings)
	return err
}

func parse(settings string) (map[string]uint32, error) {
	values := map[string]uint32{}
	for word := range strings.FieldsSeq(settings) {
		name, digits, _ := strings.Cut(word, "=")
		value, err := strconv.ParseUint(digits, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("the terminal setting %.40q is not NAME=NUMBER, such as erase=8", word)
		}
		values[name] = uint32(value)
	}
	return values, nil
}
