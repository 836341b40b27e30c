package disk

import "os"

// SyncDir makes a directory's names durable, where the file system can.
func SyncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
}
