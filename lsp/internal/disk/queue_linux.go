package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A queue is an inotify instance. The kernel adds to it before the call that made a change returns.
type queue struct {
	fd      int
	folders map[int32]string
	buffer  []byte
}

// newQueue returns nil where inotify is used up, or would miss changes made by another machine.
func newQueue(root string) *queue {
	var volume unix.Statfs_t
	remote := []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC}
	if unix.Statfs(root, &volume) != nil || slices.Contains(remote, uint32(volume.Type)) {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	return &queue{fd, map[int32]string{}, make([]byte, 16<<10)}
}

// watch returns false if the user's watches are used up.
func (q *queue) watch(dir string) bool {
	const events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_MOVE | unix.IN_MOVE_SELF | unix.IN_DELETE_SELF
	watch, err := unix.InotifyAddWatch(q.fd, dir, events|unix.IN_ONLYDIR)
	if err == nil {
		q.folders[int32(watch)] = dir
	}
	return !errors.Is(err, unix.ENOSPC) && !errors.Is(err, unix.ENOMEM)
}

// drain returns the paths that have been touched. Unless it is trusted, others may have been too.
func (q *queue) drain() (paths []string, trusted bool) {
	if q == nil {
		return nil, false
	}
	for trusted = true; ; {
		n, err := unix.Read(q.fd, q.buffer)
		if err != nil {
			slices.Sort(paths)
			return slices.Compact(paths), trusted && errors.Is(err, unix.EAGAIN)
		}
		for events := q.buffer[:n]; len(events) > 0; {
			watch, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			size := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
			name := bytes.TrimRight(events[unix.SizeofInotifyEvent:size], "\x00")
			switch events = events[size:]; {
			case mask&unix.IN_IGNORED != 0:
				delete(q.folders, watch)
			case mask&(unix.IN_Q_OVERFLOW|unix.IN_MOVE_SELF|unix.IN_DELETE_SELF) != 0:
				trusted = false
			default:
				paths = append(paths, filepath.Join(q.folders[watch], string(name)))
			}
		}
	}
}

func (q *queue) close() { _ = unix.Close(q.fd) }

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctim.Nano() }
