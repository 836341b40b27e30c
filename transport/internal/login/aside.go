package login

import (
	"strings"
	"sync"

	"github.com/awf/awf/internal/text"
)

// aside holds what a server's banner and a ProxyCommand say during a login.
// Mostly that is noise, but it may explain a failure, or be the address at which
// the user must approve a login that waits.
type aside struct {
	mu   sync.Mutex
	held []byte
	show func(string) // nil while text is held back
}

func (a *aside) Write(p []byte) (int, error) {
	const most = 4 << 10
	a.mu.Lock()
	a.held = text.Tail(append(a.held, p...), most, 0)
	show := a.show
	a.mu.Unlock()
	if show != nil {
		a.reveal(show)
	}
	return len(p), nil
}

// reveal passes what is held, and all that follows, to show. Nil holds back again.
func (a *aside) reveal(show func(string)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.show = show; show != nil && a.text() != "" {
		show(a.text())
		a.held = nil
	}
}

func (a *aside) String() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.text()
}

func (a *aside) text() string { return strings.TrimSpace(string(a.held)) }
