//go:build unix

package jsonl

import "os"

// truncate cuts a file that is open for appending.
func truncate(file *os.File, size int64) error { return file.Truncate(size) }
