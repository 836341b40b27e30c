package envtest

// RunBeside is [Run] for a machine without a POSIX shell, whose directories another environment reaches too.
var RunBeside = run
