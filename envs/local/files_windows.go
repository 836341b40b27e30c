package local

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"reflect"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/hostpath"
	"github.com/awf/awf/envs/internal/partial"
	"github.com/awf/awf/envs/internal/winfile"
	"github.com/awf/awf/internal/hint"
)

const (
	openNoWait   = 0
	openNoFollow = winfile.NoFollow
	openDirOnly  = winfile.DirOnly

	pathStyle = hostpath.Windows
	errNotDir = windows.ERROR_DIRECTORY
)

// openPath is os.OpenFile that keeps nobody from renaming or removing the file. So a
// draft can be renamed while it is open, and keeps its lock until it is in place.
func openPath(path string, flag int, mode fs.FileMode) (*os.File, error) {
	return winfile.Open(path, flag, mode)
}

// lstatPath is os.Lstat that identifies the file at once. Package os would do that
// at the first comparison, when the path may hold another file.
func lstatPath(path string) (fs.FileInfo, error) {
	stat, err := os.Lstat(path)
	if err == nil {
		os.SameFile(stat, stat)
	}
	return stat, err
}

// entryInfo describes an entry of a listing, which is at path. What the listing itself says may be out of date.
func entryInfo(path string, _ fs.DirEntry) (fs.FileInfo, error) { return lstatPath(path) }

// fileID returns the numbers by which os.SameFile compares, which package os does not
// export. It returns the zero id, which stands for an unknown one, if they are not there.
func fileID(stat fs.FileInfo) envs.FileID {
	if !os.SameFile(stat, stat) { // This loads them.
		return envs.FileID{}
	}
	fields := reflect.ValueOf(stat).Elem()
	volume, high, low := fields.FieldByName("vol"), fields.FieldByName("idxhi"), fields.FieldByName("idxlo")
	if !volume.CanUint() || !high.CanUint() || !low.CanUint() {
		return envs.FileID{}
	}
	return envs.FileID{Device: volume.Uint(), Inode: high.Uint()<<32 | low.Uint()}
}

// owner returns zeros, because Windows does not number its users.
func owner(fs.FileInfo) (uid, gid uint32) { return 0, 0 }

// modeOf disregards the read-only attribute of a directory, with which Windows marks one that has its own icon.
func modeOf(stat fs.FileInfo) fs.FileMode {
	if stat.IsDir() {
		return stat.Mode() | fs.ModePerm
	}
	return stat.Mode()
}

// createdAt returns the zero time. Any program can set a time of creation here, and NTFS
// needs none to tell a new file from an old one, since it gives each another number.
func createdAt(string, fs.FileInfo) time.Time { return time.Time{} }

// hasOtherNames reports false, because a description does not tell.
func hasOtherNames(fs.FileInfo) bool { return false }

// isOwnAndUnlinked reports whether a file has no other hard link, and the owner that this process gives a new one.
func isOwnAndUnlinked(file *os.File, _ fs.FileInfo) bool {
	details, err := winfile.DetailsOf(file)
	if err != nil || details.Links != 1 {
		return false
	}
	const ownerOnly = windows.OWNER_SECURITY_INFORMATION
	security, err := windows.GetSecurityInfo(windows.Handle(file.Fd()), windows.SE_FILE_OBJECT, ownerOnly)
	if err != nil {
		return false
	}
	sid, _, err := security.Owner()
	if err != nil || sid == nil {
		return false
	}
	// What an administrator creates belongs to the group.
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	return err == nil && sid.Equals(user.User.Sid) || sid.IsWellKnown(windows.WinBuiltinAdministratorsSid)
}

// checkWritable finds a file that is read-only. What an access list forbids shows only in the attempt.
func checkWritable(path string) error {
	stat, err := os.Stat(path)
	if err == nil && modeOf(stat)&0o200 == 0 {
		return windows.ERROR_ACCESS_DENIED
	}
	return err
}

// canReplaceByRename reports whether renaming draft over the file at path would lose nothing:
// no other name, no attribute, and no owner or access list of its own.
func canReplaceByRename(draft *os.File, path string, old fs.FileInfo) bool {
	const ownAttributes = windows.FILE_ATTRIBUTE_HIDDEN | windows.FILE_ATTRIBUTE_SYSTEM
	if details, err := winfile.DetailsAt(path); err == nil && details.Links > 1 {
		return false
	}
	attributes := old.Sys().(*syscall.Win32FileAttributeData).FileAttributes
	return attributes&ownAttributes == 0 && securityOf(path) == securityOf(draft.Name())
}

// securityOf returns a file's owner and access list as text, or "" if it has none that can be read.
func securityOf(path string) string {
	const parts = windows.OWNER_SECURITY_INFORMATION | windows.DACL_SECURITY_INFORMATION
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, parts)
	if err != nil {
		return ""
	}
	return security.String()
}

// refineError tells a path that leads through a file from one that is missing, which Windows does not.
func refineError(path string, err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	if !errors.Is(errno, fs.ErrNotExist) && errno != windows.ERROR_INVALID_NAME {
		return err
	}
	parent, _ := splitPath(path)
	if errors.Is(checkDir(nearestExisting(parent)), errNotDir) {
		return fault.New(envs.ErrNotDirectory, "not a directory")
	}
	return err
}

// checkEntryName refuses an entry of the tree at root if Windows cannot hold one of its names,
// or takes one for the short name of another file, as it takes PROGRA~1 for Program Files.
func checkEntryName(root, entry string) error {
	if err := pathStyle.Check(entry); err != nil {
		return err
	}
	for ; strings.Contains(entry, "~"); entry = path.Dir(entry) {
		listed, found := listedName(path.Join(root, entry))
		if name := path.Base(entry); found && !strings.EqualFold(listed, name) {
			return fault.New(envs.ErrExists, "Windows takes %s for the short name of %s: rename or exclude one",
				name, listed)
		}
	}
	return nil
}

// listedName returns the name under which its directory lists a file.
func listedName(file string) (name string, found bool) {
	pattern, err := windows.UTF16PtrFromString(file)
	if err != nil {
		return "", false
	}
	var data windows.Win32finddata
	search, err := windows.FindFirstFile(pattern, &data)
	if err != nil {
		return "", false
	}
	_ = windows.FindClose(search) // The handle is valid.
	return windows.UTF16ToString(data.FileName[:]), true
}

// checkCanSymlink refuses to make links. That takes a privilege, and knowing whether the target is a directory.
func checkCanSymlink() error {
	reason := errors.New("symbolic links are not made on Windows")
	advised := hint.With(reason, "copy what the link leads to, or leave the link out with --exclude")
	return &envs.Error{Kind: envs.ErrUnsupported, Err: advised}
}

// setLinkTime is never reached, since no link is made.
func setLinkTime(*os.Root, string, time.Time) {}

// setModTime goes through the handle that has written the file. Closing that could undo a time set by the path.
func setModTime(file *os.File, _ namespace, _ string, modified time.Time) error {
	written := windows.NsecToFiletime(modified.UnixNano())
	return windows.SetFileTime(windows.Handle(file.Fd()), nil, nil, &written)
}

// flush does nothing for a directory, whose changes are in the file system's journal.
func flush(path string) error {
	if checkDir(path) == nil {
		return nil
	}
	file, err := openPath(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// A seek cannot find holes here, so all of a file counts as data.

func seekData(*os.File, int64) (int64, error) { return 0, errors.ErrUnsupported }
func seekHole(*os.File, int64) (int64, error) { return 0, errors.ErrUnsupported }

// versionOf describes an open source file, without its sample or its mode. It reports no file as sparse.
func versionOf(file *os.File) (version partial.Version, sparse bool, err error) {
	stat, err := file.Stat()
	if err != nil {
		return version, false, err
	}
	details, err := winfile.DetailsOf(file)
	version = partial.Version{
		Size:    stat.Size(),
		ModTime: encodableTime(stat.ModTime()),
		Inode:   details.Index,
		Changed: details.Changed,
	}
	return version, false, err
}
