package jsonl

import "os"

// truncate cuts a file that is open for appending, which Windows allows only through another handle.
func truncate(file *os.File, size int64) error { return os.Truncate(file.Name(), size) }
