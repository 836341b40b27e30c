package watch

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctim.Nano() }

// changesUnseen reports whether dir can change without this kernel's knowledge.
func changesUnseen(dir string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir, &fs) == nil && sharedType(uint32(fs.Type))
}

// The types of file system that package unix has no names for.
const (
	beegfsMagic = 0x19830326
	gfs2Magic   = 0x01161970
	gpfsMagic   = 0x47504653
	lustreMagic = 0x0bd00bd0
	vboxsfMagic = 0x786f4256
)

func sharedType(magic uint32) bool {
	switch magic {
	case unix.FUSE_SUPER_MAGIC, // virtiofs too
		unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
		unix.V9FS_MAGIC, unix.AFS_FS_MAGIC, unix.AFS_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC,
		unix.CODA_SUPER_MAGIC, unix.OCFS2_SUPER_MAGIC,
		beegfsMagic, gfs2Magic, gpfsMagic, lustreMagic, vboxsfMagic:
		return true
	}
	return false
}
