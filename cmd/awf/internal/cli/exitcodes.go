package cli

// The exit codes of awf. Scripts depend on them, so none may change. Where a familiar
// tool has a code for the same outcome, awf uses that one.
const (
	ExitSuccess = 0
	// ExitFailure is the code of every error that does not choose another.
	ExitFailure = 1
	// ExitUsage means that the command line, or the workflow that it names, was refused
	// before anything ran.
	ExitUsage = 2
	// ExitRunStopped means that a run ended by wf.stop or a lost connection.
	ExitRunStopped = 3
	// ExitRunUnreachable means that a run does not exist, has ended or did not answer.
	ExitRunUnreachable = 3
	// ExitHTTPFailure means an HTTP status of 400 or more, as for curl -f.
	ExitHTTPFailure = 22
	// ExitTimeout means that a command or a task ran out of time, as for timeout(1).
	ExitTimeout = 124
	// ExitNoCode means that a task ended without an exit code of its own.
	ExitNoCode = 125
	// ExitCannotStart means that a program could not be started, as in a shell.
	ExitCannotStart = 126
	// ExitNotFound means that a program does not exist, as in a shell.
	ExitNotFound = 127
	// ExitNoHost means that a host could not be reached or was lost, as for ssh.
	ExitNoHost = 255
)

const (
	// exitSignal is added to the number of the signal that stopped awf.
	exitSignal = 128
	// maxExitCode is the highest code that a process can exit with.
	maxExitCode = 255
)
