//go:build !portable

package keeper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
)

const (
	sharedMemory = "/dev/shm"

	connectToSocket = 1 << 16 // LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	listFolder      = unix.LANDLOCK_ACCESS_FS_READ_DIR
	readFile        = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	writeFile       = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	changeFolder    = unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER
	makeDevice = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK

	reading = listFolder | readFile
	writing = reading | writeFile | changeFolder | connectToSocket
)

// A ruleset is a Landlock ruleset under construction; see landlock(7). The
// system calls are made here because libraries restrict every thread at once.
type ruleset struct {
	fd      int
	handled uint64
}

// restrictPaths holds the calling thread to the permit's roots.
func (s *server) restrictPaths() error {
	rules, err := newRuleset(s.landlockVersion())
	if err != nil {
		return fmt.Errorf("make a Landlock ruleset: %w", err)
	}
	defer unix.Close(rules.fd)
	var hidden []string // namespaces have covered them
	if s.Confinement == capture.ConfinementGuarded {
		hidden = existing(s.Hidden)
	}
	for _, root := range s.Write {
		err = errors.Join(err, rules.allowAround(root, hidden, writing))
	}
	// What follows may be missing on this machine, and is then simply not allowed.
	for _, root := range slices.Concat(s.Read, []string{"/proc"}) {
		_ = rules.allow(root, listFolder)
		_ = rules.allowAround(root, hidden, reading)
	}
	for _, device := range []string{"null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"} {
		_ = rules.allow("/dev/"+device, readFile|writeFile)
	}
	_ = rules.allowAround(sharedMemory, hidden, writing)
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(rules.fd), 0, 0); errno != 0 {
		return fmt.Errorf("enforce the Landlock ruleset: %w", errno)
	}
	return nil
}

func newRuleset(version int) (ruleset, error) {
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: writing | makeDevice}
	if version < 2 {
		attributes.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if version < landlockTruncate {
		attributes.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version < landlockPathSockets {
		attributes.Handled_access_fs &^= connectToSocket
	}
	if version >= landlockScopes {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return ruleset{}, errno
	}
	return ruleset{int(fd), attributes.Handled_access_fs}, nil
}

func (r ruleset) allow(path string, access uint64) error {
	fd, err := openExactly(path)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var file unix.Stat_t
	if unix.Fstat(fd, &file) == nil && file.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= readFile | writeFile | connectToSocket
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return &os.PathError{Op: "allow", Path: path, Err: errno}
	}
	return nil
}

// allowAround allows root without the hidden paths in it. Landlock can only
// add, so a folder that holds a hidden path is replaced by its other entries.
func (r ruleset) allowAround(root string, hidden []string, access uint64) error {
	within := slices.DeleteFunc(slices.Clone(hidden), func(path string) bool { return !authority.Contains(root, path) })
	if len(within) == 0 {
		return r.allow(root, access)
	}
	if slices.Contains(within, root) {
		return nil
	}
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			_ = r.allowAround(filepath.Join(root, entry.Name()), within, access) // it has gone, or is not ours to use
		}
	}
	return err
}
