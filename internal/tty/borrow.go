package tty

import "sync"

// user is whoever reads the terminal for long, such as a remote shell.
var user struct {
	sync.Mutex
	pause func() (resume func())
}

// Occupy registers the caller as the terminal's user until leave is called. For as long
// as a prompt borrows the terminal, the caller must read no keys and leave the terminal in
// its usual mode: pause is called first, and the function that it returns afterwards.
func Occupy(pause func() (resume func())) (leave func()) {
	user.Lock()
	defer user.Unlock()
	user.pause = pause
	return func() {
		user.Lock()
		defer user.Unlock()
		user.pause = nil
	}
}

// Borrow takes the terminal from its user, if it has one, until giveBack is called. A
// password that is typed meanwhile therefore goes nowhere else.
func Borrow() (giveBack func()) {
	user.Lock()
	pause := user.pause
	user.Unlock()
	if pause == nil {
		return func() {}
	}
	return pause()
}
