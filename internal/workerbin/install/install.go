// Package install is the worker's side of being installed on a host.
//
// An installed worker is named "worker-BUILD-SYSTEM-MACHINE-CRC". Keeping the
// checksum in the name lets the file stay exactly as it was linked, which
// macOS's code signatures require. On Windows, where the client verifies and
// renames an upload, the name is "worker-BUILD-MACHINE.exe".
//
// A host that runs workflows also has "awf-BUILD-OS-ARCH-CRC", and the workers
// that this awf installs on further hosts, as "awf-worker-BUILD-OS-ARCH.gz".
package install

import (
	"os"
	"time"
)

// Token is what a worker prints when it has passed [Check].
const Token = "awf-worker-is-intact"

// Check returns an error unless an installed worker still matches the CRC in its name.
// It also records that the worker was used.
func Check(path string) error {
	if err := verify(path); err != nil {
		return err
	}
	// The access time holds the last use, because FreeBSD kills a program whose
	// modification time changes on NFS. A read-only worker is never pruned anyway.
	_ = os.Chtimes(path, time.Now(), time.Time{})
	return nil
}
