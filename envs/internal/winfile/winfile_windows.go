package winfile

import (
	"io/fs"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// The flags of [Open], beside those of package os.
const (
	// NoFollow opens a link itself. An [os.Root] knows it too.
	NoFollow = windows.FILE_FLAG_OPEN_REPARSE_POINT
	// DirOnly refuses anything but a directory.
	DirOnly = 1 << 14
	// StatOnly asks for no access to the content, which no other program can then deny.
	StatOnly = 1 << 15
)

// Open is [os.OpenFile] that lets the file be renamed and removed while it is open.
func Open(path string, flag int, mode fs.FileMode) (*os.File, error) {
	handle, err := create(path, flag, mode)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(handle), path)
	if err := finishOpening(file, flag); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func create(path string, flag int, mode fs.FileMode) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	disposition := uint32(windows.OPEN_EXISTING)
	attributes := uint32(flag & NoFollow)
	switch {
	case flag&os.O_EXCL != 0:
		disposition = windows.CREATE_NEW
		attributes |= NoFollow
	case flag&os.O_CREATE != 0:
		disposition = windows.OPEN_ALWAYS
	case flag&(os.O_WRONLY|os.O_RDWR) == 0:
		attributes |= windows.FILE_FLAG_BACKUP_SEMANTICS // Only this opens a directory.
	}
	if flag&os.O_CREATE != 0 && mode&0o200 == 0 {
		attributes |= windows.FILE_ATTRIBUTE_READONLY
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	return windows.CreateFile(name, accessFor(flag), shareAll, nil, disposition, attributes, 0)
}

func accessFor(flag int) uint32 {
	switch {
	case flag&StatOnly != 0:
		return windows.FILE_READ_ATTRIBUTES
	case flag&os.O_APPEND != 0:
		// Without the right to write anywhere, every write goes to the end.
		return windows.FILE_GENERIC_WRITE&^windows.FILE_WRITE_DATA | windows.FILE_READ_ATTRIBUTES
	case flag&os.O_WRONLY != 0:
		return windows.GENERIC_WRITE | windows.FILE_READ_ATTRIBUTES
	case flag&os.O_RDWR != 0:
		return windows.GENERIC_READ | windows.GENERIC_WRITE
	}
	return windows.GENERIC_READ
}

// finishOpening carries out the flags that CreateFile lacks.
func finishOpening(file *os.File, flag int) error {
	if flag&os.O_TRUNC != 0 {
		return file.Truncate(0)
	}
	if flag&DirOnly == 0 {
		return nil
	}
	stat, err := file.Stat()
	if err == nil && !stat.IsDir() {
		return &fs.PathError{Op: "open", Path: file.Name(), Err: windows.ERROR_DIRECTORY}
	}
	return err
}

// Details is what an [fs.FileInfo] does not tell of a file.
type Details struct {
	// Index identifies the file on its volume.
	Index uint64
	// Links counts its names.
	Links uint32
	// Changed is when its content or its attributes last changed, in Unix nanoseconds, or 0 if that is not kept.
	Changed int64
}

// basicInfo is FILE_BASIC_INFO.
type basicInfo struct {
	_       [3]int64
	changed syscall.Filetime
	_       [2]uint32
}

// DetailsOf describes an open file.
func DetailsOf(file *os.File) (Details, error) {
	handle := windows.Handle(file.Fd())
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return Details{}, err
	}
	details := Details{
		Index: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
		Links: info.NumberOfLinks,
	}
	var basic basicInfo
	buffer := (*byte)(unsafe.Pointer(&basic))
	err := windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, buffer, uint32(unsafe.Sizeof(basic)))
	if err == nil && basic.changed != (syscall.Filetime{}) {
		details.Changed = basic.changed.Nanoseconds()
	}
	return details, nil
}

// DetailsAt describes what is at path, without following a link.
func DetailsAt(path string) (Details, error) {
	file, err := Open(path, StatOnly|NoFollow, 0)
	if err != nil {
		return Details{}, err
	}
	defer file.Close()
	return DetailsOf(file)
}
