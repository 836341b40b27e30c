package watch

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestWhichFileSystemsArePolled(t *testing.T) {
	for magic, want := range map[uint32]bool{
		unix.NFS_SUPER_MAGIC: true, unix.FUSE_SUPER_MAGIC: true, unix.CIFS_SUPER_MAGIC: true, unix.V9FS_MAGIC: true,
		unix.EXT4_SUPER_MAGIC: false, unix.BTRFS_SUPER_MAGIC: false,
		unix.TMPFS_MAGIC: false, unix.OVERLAYFS_SUPER_MAGIC: false,
	} {
		if sharedType(magic) != want {
			t.Errorf("type %#x: polled is %v", magic, !want)
		}
	}
}
