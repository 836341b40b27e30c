package termios

// Read returns no settings, because a console has none that a POSIX terminal knows.
func Read(int) (string, error) { return "", nil }
