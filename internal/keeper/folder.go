package keeper

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
)

const (
	folderPrefix = "procwit-run-"
	// folderWidth is the length of a folder's path. It is the same on every
	// machine, so that a printed path does not move what follows it.
	folderWidth = 44
	leastRandom = 6
	// abandonedAfter keeps a sweep off a folder that is made and not yet locked.
	abandonedAfter = time.Minute
)

// A folder is a run's private folder. A nil folder is none.
type folder struct {
	path string
	lock *os.File
}

// folderCandidates prefers the user's temp folder, unless that is too long for the fixed width.
func folderCandidates() []*folder {
	var fitting, long []*folder
	for _, parent := range slices.Compact([]string{os.TempDir(), "/tmp"}) {
		if canonical, err := authority.Canonical(parent); err == nil {
			parent = canonical
		}
		stem, random := filepath.Join(parent, folderPrefix), strings.ToLower(rand.Text()+rand.Text())
		if room := folderWidth - len(stem); room >= leastRandom {
			fitting = append(fitting, &folder{path: stem + random[:room]})
		} else {
			long = append(long, &folder{path: stem + random[:leastRandom]})
		}
	}
	return append(fitting, long...)
}

// Path returns the folder's path, or "" for none.
func (f *folder) Path() string {
	if f == nil {
		return ""
	}
	return f.path
}

var sweepOnce sync.Once

func (f *folder) make() error {
	err := os.Mkdir(f.path, 0o700)
	if err == nil {
		if f.lock, err = lockFolder(f.path); err != nil {
			err = errors.Join(err, os.Remove(f.path))
		}
	}
	if err != nil {
		return fault.New(fault.System, "cannot make the run's folder: %w", err).Cure("Set TMPDIR to a folder that you can write, on a disk with room.")
	}
	sweepOnce.Do(func() { go sweep(filepath.Dir(f.path)) })
	return nil
}

func lockFolder(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func (f *folder) remove() error {
	if f == nil {
		return nil
	}
	defer f.lock.Close()
	return removeTree(f.path)
}

// sweep removes the folders of runs whose procwit and keeper were killed together.
func sweep(parent string) {
	dir, err := os.Open(parent)
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		if path := filepath.Join(parent, name); strings.HasPrefix(name, folderPrefix) && abandoned(path) {
			if lock, err := lockFolder(path); err == nil {
				_ = (&folder{path, lock}).remove() // the next sweep tries again
			}
		}
	}
}

func abandoned(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid) == os.Getuid() && time.Since(info.ModTime()) > abandonedAfter
}

// removeTree also removes what a program made read-only, as Go does its module cache.
func removeTree(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // RemoveAll reports what this did not mend
		}
		return nil
	})
	if err := os.RemoveAll(path); err != nil {
		return fmt.Errorf("the folder %s: %w", path, err)
	}
	return nil
}

// hiddenPaths lists what confinement must hide. Only what exists can be hidden,
// so procwit's own folders are made first where the run could make them itself,
// and so write its own grants.
func hiddenPaths(permit *authority.Permit) []string {
	hidden := permit.Hidden()
	for _, root := range permit.Scope().Write {
		for _, own := range []string{authority.StateDir(), authority.ConfigDir(), authority.RuntimeDir()} {
			if own, err := authority.Canonical(own); err == nil && authority.Contains(root, own) {
				_ = os.MkdirAll(own, 0o700) // what we cannot make, the run cannot either
			}
		}
	}
	return hidden
}
