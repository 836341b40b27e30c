package posix

// Available says that this is a POSIX system.
const Available = false
