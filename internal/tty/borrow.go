package tty

import "sync"

// user is whoever reads the terminal for long, such as a remote shell.
var user struct {
	sync.Mutex
	pause func() (resume func())
	// resume is not nil while the user is paused.
	resume func()
	// borrowers is a count, since a login that has the terminal may ask for sudo's password too.
	borrowers int
}

// Occupy registers the caller as the terminal's user until leave is called. For as long
// as a prompt borrows the terminal, the caller must read no keys and leave the terminal in
// its usual mode: pause is called first, and the function that it returns afterwards. If a
// prompt has the terminal already, Occupy itself calls pause. Neither is called after leave.
func Occupy(pause func() (resume func())) (leave func()) {
	user.Lock()
	defer user.Unlock()
	user.pause = pause
	if user.borrowers > 0 {
		user.resume = pause()
	}
	return func() {
		user.Lock()
		defer user.Unlock()
		user.pause = nil
		user.resume = nil
	}
}

// Borrow takes the terminal from its user, if it has one, until giveBack is called. A
// password that is typed meanwhile therefore goes nowhere else.
func Borrow() (giveBack func()) {
	user.Lock()
	defer user.Unlock()
	user.borrowers++
	if user.borrowers == 1 && user.pause != nil {
		user.resume = user.pause()
	}
	return func() {
		user.Lock()
		defer user.Unlock()
		user.borrowers--
		if user.borrowers == 0 && user.resume != nil {
			user.resume()
			user.resume = nil
		}
	}
}
