package login

import (
	"strings"
	"sync"

	"github.com/awf/awf/internal/text"
)

// maxBanner is how many bytes a banner keeps. Older ones are dropped.
const maxBanner = 4 << 10

// banner collects a server's banner and a ProxyCommand's stderr during a login.
// That text is mostly noise, so it is hidden at first. But it may explain a failure,
// or give the address at which the user must approve a login that is waiting.
type banner struct {
	mu      sync.Mutex
	pending []byte
	recent  []byte       // shown or not
	display func(string) // nil while the text is hidden
}

func (b *banner) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending = text.Tail(append(b.pending, p...), maxBanner, 0)
	b.recent = text.Tail(append(b.recent, p...), maxBanner, 0)
	b.flush()
	return len(p), nil
}

// show passes the text so far, and all that follows, to display.
func (b *banner) show(display func(string)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.display = display
	b.flush()
}

// hide undoes show for the text that follows.
func (b *banner) hide() { b.show(nil) }

// String returns the text that has not been shown.
func (b *banner) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.TrimSpace(string(b.pending))
}

// all returns the text, whether it has been shown or not.
func (b *banner) all() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.recent)
}

// flush displays the pending text, unless it is hidden. The caller must hold b.mu.
func (b *banner) flush() {
	pending := strings.TrimSpace(string(b.pending))
	if b.display != nil && pending != "" {
		b.display(pending)
		b.pending = nil
	}
}
