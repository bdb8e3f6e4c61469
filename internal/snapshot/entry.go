package snapshot

import (
	"crypto/sha256"
	"encoding/hex"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
)

// An entry is one name in a folder, as a pass found it. Passes never change
// the entries of an earlier one, so an abandoned pass loses nothing.
type entry struct {
	name string
	stamp
	hash     [sha256.Size]byte
	target   string        // of a link
	children []entry       // of a folder, sorted by name; ignored names are there with no stamp
	text     *capture.Text // of a small file, for a diff if it changes
	hashed   bool
	written  bool // since the first pass
	// trusted says that an equal stamp will mean equal content. That is not so for
	// what was written in the same tick of the file system's clock as it was read,
	// nor for what the run wrote: a shared mapping can change that with no new stamp.
	trusted bool
}

// A stamp is what stat says. The zero stamp stands for nothing there.
type stamp struct {
	mode         uint32
	size         int64
	inode        uint64
	mtime, ctime int64
}

func stampOf(stat *unix.Stat_t) stamp {
	return stamp{uint32(stat.Mode), stat.Size, stat.Ino, stat.Mtim.Nano(), stat.Ctim.Nano()} //nolint:unconvert // Mode is narrower on macOS
}

func (s stamp) exists() bool { return s.mode != 0 }

func (s stamp) fileType() capture.FileType {
	switch s.mode & unix.S_IFMT {
	case unix.S_IFREG:
		return capture.TypeFile
	case unix.S_IFDIR:
		return capture.TypeDir
	case unix.S_IFLNK:
		return capture.TypeSymlink
	case unix.S_IFIFO:
		return capture.TypeFIFO
	case unix.S_IFSOCK:
		return capture.TypeSocket
	}
	return capture.TypeDevice
}

// differs says whether the step from old to e is a change worth reporting.
func (e *entry) differs(old *entry) bool {
	switch {
	case e.mode != old.mode || e.target != old.target:
		return true
	case e.fileType() != capture.TypeFile:
		return false
	case e.hashed && old.hashed:
		return e.hash != old.hash
	}
	return e.stamp != old.stamp
}

func (e *entry) state() *capture.FileState {
	if !e.exists() {
		return nil
	}
	state := &capture.FileState{Type: e.fileType(), Mode: e.mode & 0o7777, Target: capture.Text(e.target)}
	if state.Type == capture.TypeFile {
		state.Size = e.size
	}
	if e.hashed {
		state.SHA256 = hex.EncodeToString(e.hash[:])
	}
	return state
}
