package authority

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/kballard/go-shellquote"
)

// A trustedFile is a file that decides what is allowed. One that exists but
// cannot be believed refuses everything.
type trustedFile struct {
	path     string
	maxBytes int64
	reason   Reason
	// personal says that the file lies below the user's home or XDG folders.
	personal bool
}

// stat returns nil if there is no such file.
func (f trustedFile) stat() (fs.FileInfo, error) {
	info, err := os.Lstat(f.path)
	if absent(err) || f.personal && errors.Is(err, fs.ErrPermission) && inAnothersFolder(f.path) {
		return nil, nil
	}
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		info, err = os.Stat(f.path)
	}
	if err != nil {
		return nil, f.unreadable(err)
	}
	return info, nil
}

// inAnothersFolder says that the folder that bars the way to path is someone
// else's, as when HOME was kept across a change of user.
func inAnothersFolder(path string) bool {
	for path != "/" {
		path = filepath.Dir(path)
		if info, err := os.Stat(path); err == nil {
			return owner(info) != os.Geteuid()
		}
	}
	return false
}

// open returns nil if there is no such file.
func (f trustedFile) open() (*os.File, error) {
	if info, err := f.stat(); info == nil {
		return nil, err
	}
	file, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not block
	if err != nil {
		return nil, f.unreadable(err)
	}
	return file, nil
}

// read returns the content of the open file, if it can be believed.
func (f trustedFile) read(file *os.File) ([]byte, fs.FileInfo, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, nil, f.unreadable(err)
	case !info.Mode().IsRegular():
		return nil, nil, f.unusable("it is not a regular file").cured("Move it away.")
	case info.Size() > f.maxBytes:
		return nil, nil, f.unusable("it is larger than %d KiB", f.maxBytes>>10).cured("Shorten it, or move it away.")
	}
	if err := f.checkWriters(info); err != nil {
		return nil, nil, err
	}
	content, err := io.ReadAll(io.LimitReader(file, f.maxBytes))
	if err != nil {
		return nil, nil, f.unreadable(err)
	}
	return content, info, nil
}

// checkWriters refuses a file that others can change or replace. With nil it checks only the folder.
func (f trustedFile) checkWriters(info fs.FileInfo) error {
	if info != nil {
		if err := f.checkWritersOf(f.path, info); err != nil {
			return err
		}
	}
	dir := filepath.Dir(f.path)
	dirInfo, err := os.Stat(dir)
	if err != nil {
		return f.unreadable(err)
	}
	return f.checkWritersOf(dir, dirInfo)
}

func (f trustedFile) checkWritersOf(path string, info fs.FileInfo) error {
	if uid := owner(info); uid != os.Geteuid() && uid != 0 && !isUnmapped(uid) {
		return f.unusable("%s belongs to another user (uid %d)", path, uid).
			cured("Check its content, then have its owner changed to you or to root.")
	}
	if info.Mode().Perm()&0o022 != 0 {
		return f.unusable("other users can write %s", path).cured("Check its content, then run: chmod go-w %s", shellquote.Join(path))
	}
	return nil
}

// sameVersion compares size and time too, because a new file can get a deleted file's inode.
func sameVersion(a, b fs.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func owner(info fs.FileInfo) int {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Uid)
	}
	return -1
}

// isUnmapped says whether uid stands for an owner outside this user namespace.
// That is how root's files look to a procwit that runs inside a procwit.
func isUnmapped(uid int) bool {
	overflow, _ := os.ReadFile("/proc/sys/kernel/overflowuid")
	mapping, err := os.ReadFile("/proc/self/uid_map")
	return err == nil && string(bytes.TrimSpace(overflow)) == fmt.Sprint(uid) && !bytes.Contains(mapping, []byte("4294967295"))
}

func (f trustedFile) unusable(format string, args ...any) *Error {
	return denied(f.reason, "refused (%s): cannot use %s: %w", f.reason, f.path, fmt.Errorf(format, args...))
}

func (f trustedFile) unreadable(err error) *Error {
	return f.unusable("%w", pathCause(err)).cured("Make it readable, or move it away.")
}

// pathCause drops the operation and path, for messages that name the path already.
func pathCause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
