//go:build !portable

package keeper

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
)

// isolate furnishes the keeper's fresh namespaces.
func (s *server) isolate() error {
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	// PIDs of seven digits, different in each run, can be told from other numbers in the output.
	first := 1_000_000 + rand.IntN(2_000_000)
	_ = os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(first)), 0) // before Linux 6.14 that is past the limit
	if s.Network == authority.Private {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("bring up the loopback interface: %w", err)
		}
	}
	if err := s.mountView(); err != nil {
		return err
	}
	return coverAll(s.Hidden)
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// mountView makes everything read-only but the writable roots. Landlock alone
// would still allow chmod, chown and utime outside them.
func (s *server) mountView() error {
	type bind struct{ place, clone int }
	var binds []bind
	for _, root := range outermost(s.Write) {
		if root == "/" {
			return nil
		}
		place, err := openExactly(root)
		if err != nil {
			return err
		}
		defer unix.Close(place)
		clone, err := unix.OpenTree(place, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
		if err != nil {
			return fmt.Errorf("bind %s: %w", root, err)
		}
		defer unix.Close(clone)
		binds = append(binds, bind{place, clone})
	}
	err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE})
	for _, b := range binds {
		err = errors.Join(err, unix.MoveMount(b.clone, "", b.place, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH))
	}
	// The run gets terminals and shared memory of its own, and cannot touch the user's.
	err = errors.Join(err, unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"))
	if !slices.ContainsFunc(s.Write, func(root string) bool { return authority.Contains(sharedMemory, root) }) {
		_ = unix.Mount("tmpfs", sharedMemory, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "") // else it stays read-only
	}
	if err != nil {
		return fmt.Errorf("make a read-only view: %w", err)
	}
	return nil
}

// openExactly opens a canonical path, and fails if a link has since taken the place of any part.
func openExactly(path string) (int, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return 0, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

// outermost drops the paths that lie within another.
func outermost(paths []string) []string {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(paths, func(other string) bool { return other != path && authority.Contains(other, path) })
	})
}

// existing drops the paths that the caller cannot reach, and so no program of its.
func existing(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return unix.Access(path, unix.F_OK) != nil })
}

// coverAll puts an empty folder, or a device that cannot be opened, over each path.
func coverAll(paths []string) error {
	for _, path := range outermost(existing(paths)) {
		err := unix.Mount("tmpfs", path, "tmpfs", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, "mode=000")
		if errors.Is(err, unix.ENOTDIR) {
			err = errors.Join(unix.Mount(os.DevNull, path, "", unix.MS_BIND, ""),
				unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NODEV}))
		}
		if err != nil {
			return fmt.Errorf("hide %s: %w", path, err)
		}
	}
	return nil
}

// reach returns a name by which the keeper can remove one of the writable
// roots, which in the run's view is a mount point in a read-only folder.
func (s *server) reach(root string) string {
	if s.Confinement != capture.ConfinementIsolated {
		return root
	}
	_ = unix.Unmount(root, unix.MNT_DETACH) // it is none if the set-up failed early
	parent, err := unix.OpenTree(unix.AT_FDCWD, filepath.Dir(root), unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil || unix.MountSetattr(parent, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}) != nil {
		return root
	}
	return "/proc/self/fd/" + strconv.Itoa(parent) + "/" + filepath.Base(root)
}
