package foreground

import (
	"strings"
	"testing"
)

func TestCaptureIsBounded(t *testing.T) {
	c := Capture{data: make([]byte, 256<<20-1, 256<<20)} // untouched, it takes no memory
	if _, err := c.Write([]byte("x")); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := c.Write([]byte("x")); err == nil || !strings.Contains(err.Error(), "over 256 MiB") {
		t.Errorf("past the limit: %v", err)
	}
}
