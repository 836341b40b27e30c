// Package proc runs a process as the leader of a POSIX session, on pipes or a
// terminal, and ends whole sessions. Signalling a process group is not enough:
// timeout(1) and shells with job control put their children in groups of their own.
//
// A [Guard] ends the sessions of a process that is killed before it can do so itself.
//
// On Windows a job object takes the place of both the session and the guard.
package proc
