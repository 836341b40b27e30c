package wine

import (
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/pkg/sftp"
)

// drive serves drive C by SFTP, under the names that Win32-OpenSSH gives its files, such as /C:/users.
type drive struct{ prefix *Prefix }

func (d drive) serve(channel io.ReadWriteCloser) {
	handlers := sftp.Handlers{FileGet: d, FilePut: d, FileCmd: d, FileList: d}
	server := sftp.NewRequestServer(channel, handlers, sftp.WithStartDirectory("/"+Home))
	_ = server.Serve() // It ends with an error however the client leaves.
	_ = server.Close()
}

// path returns where this machine keeps a file. For one that is not on drive C it
// returns "", which does not exist.
func (d drive) path(name string) string {
	if !strings.HasPrefix(name+"/", "/C:/") {
		return ""
	}
	return d.prefix.Path(name[1:])
}

func (d drive) Fileread(r *sftp.Request) (io.ReaderAt, error) { return d.OpenFile(r) }

func (d drive) Filewrite(r *sftp.Request) (io.WriterAt, error) { return d.OpenFile(r) }

func (d drive) OpenFile(r *sftp.Request) (sftp.WriterAtReaderAt, error) {
	asked := r.Pflags()
	flags := os.O_RDONLY
	if asked.Write {
		flags = os.O_RDWR
	}
	if asked.Creat {
		flags |= os.O_CREATE
	}
	if asked.Trunc {
		flags |= os.O_TRUNC
	}
	if asked.Excl {
		flags |= os.O_EXCL
	}
	return os.OpenFile(d.path(r.Filepath), flags, 0o755)
}

func (d drive) Filecmd(r *sftp.Request) error {
	path := d.path(r.Filepath)
	switch r.Method {
	case "Mkdir":
		return os.Mkdir(path, 0o755)
	case "Remove", "Rmdir":
		return os.Remove(path)
	case "Rename":
		// Unlike the POSIX extension, SFTP's own rename does not replace a file.
		if err := os.Link(path, d.path(r.Target)); err != nil {
			return err
		}
		return os.Remove(path)
	case "Setstat":
		// Modes mean nothing on Windows, and no test depends on times.
		_, err := os.Stat(path)
		return err
	}
	return sftp.ErrSSHFxOpUnsupported
}

func (d drive) PosixRename(r *sftp.Request) error {
	return os.Rename(d.path(r.Filepath), d.path(r.Target))
}

func (d drive) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	path := d.path(r.Filepath)
	if r.Method != "List" {
		info, err := os.Stat(path)
		return listing{info}, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	infos, err := dir.Readdir(0)
	return listing(infos), err
}

type listing []fs.FileInfo

func (l listing) ListAt(page []fs.FileInfo, offset int64) (int, error) {
	if offset >= int64(len(l)) {
		return 0, io.EOF
	}
	return copy(page, l[offset:]), nil
}
