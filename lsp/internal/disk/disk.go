// Package disk says which files of a project have changed since it was last asked.
//
// The answer includes every change that was complete before the question. A
// watcher that delivers events by a goroutine cannot promise that, so this
// package reads the kernel's queue itself, and looks at every file where it has none.
package disk

import (
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// MaxFolders bounds the folders that one index follows.
	MaxFolders = 50_000
	// racyTime is how coarse a file system's clock may be.
	racyTime = 2 * time.Second
)

// A Kind is a kind of change, numbered as in the Language Server Protocol.
type Kind int

// The kinds of change.
const (
	Created Kind = iota + 1
	Modified
	Deleted
)

// A Change is what happened to one file.
type Change struct {
	Path string
	Kind Kind
	// Backdated says that the file was rewritten, and given its old modification time again.
	Backdated bool
}

// A Filter says which part of a tree matters.
type Filter struct {
	Folder func(path string) bool
	File   func(path string) bool
}

// An Index follows some trees. It is not safe for concurrent use.
type Index struct {
	filter  Filter
	roots   []string
	folders map[string]*folder
	// links are files whose changes the kernel reports elsewhere.
	links   map[string]bool
	queue   *queue // nil if every file must be looked at
	changes []Change
	full    bool
}

type folder struct {
	files   map[string]stamp
	folders map[string]bool
}

// A stamp changes with a file's content.
type stamp struct {
	size, modified, changed int64
	inode                   uint64
	// digest is set where nothing else would show a second write within one tick of the file system's clock.
	digest uint32
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{size: info.Size(), modified: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		s.changed, s.inode = changeTime(stat), stat.Ino
	}
	return s
}

func digest(path string) uint32 {
	sum := crc32.NewIEEE()
	if file, err := os.Open(path); err == nil { // an unreadable file counts as empty
		_, _ = io.Copy(sum, file)
		_ = file.Close()
	}
	return sum.Sum32() | 1
}

// New indexes root. With poll it does without the kernel's help.
func New(root string, filter Filter, poll bool) *Index {
	x := &Index{filter: filter, folders: map[string]*folder{}, links: map[string]bool{}}
	if !poll {
		x.queue = newQueue(root)
	}
	x.Add(root)
	return x
}

// Add follows one more tree from now on.
func (x *Index) Add(root string) {
	if x.folders[root] == nil && !slices.Contains(x.roots, root) {
		x.roots = append(x.roots, root)
		earlier := len(x.changes)
		x.scan(root)
		x.changes = x.changes[:earlier]
	}
}

// Close frees the kernel's watches.
func (x *Index) Close() {
	if x.queue != nil {
		x.queue.close()
		x.queue = nil
	}
}

// Complete says whether all folders are followed.
func (x *Index) Complete() bool { return !x.full }

// Follows says whether a change to the file would be reported.
func (x *Index) Follows(path string) bool {
	return x.folders[filepath.Dir(path)] != nil && x.filter.File(path)
}

// Files returns the paths of all files, sorted.
func (x *Index) Files() (paths []string) {
	for dir, f := range x.folders {
		for name := range f.files {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	slices.Sort(paths)
	return paths
}

// Changes returns what has changed since the last call. A file may be reported as modified that is not.
func (x *Index) Changes() []Change {
	paths, trusted := x.queue.drain()
	if trusted {
		for _, path := range paths {
			x.look(path, true)
		}
		for path := range x.links {
			x.look(path, false)
		}
	}
	for _, root := range x.roots {
		if !trusted || x.folders[root] == nil {
			x.scan(root)
		}
	}
	changes := x.changes
	x.changes = nil
	return changes
}

// scan brings a whole tree up to date.
func (x *Index) scan(dir string) {
	f := x.folders[dir]
	if f == nil && len(x.folders) >= MaxFolders {
		x.full = true
		return
	}
	// The watch comes first, so that nothing falls between it and the listing.
	if x.queue != nil && !x.queue.watch(dir) {
		x.Close()
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		x.forget(dir)
		return
	}
	if f == nil {
		f = &folder{map[string]stamp{}, map[string]bool{}}
		x.folders[dir] = f
	}
	names := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if entry.IsDir() || x.filter.File(filepath.Join(dir, entry.Name())) {
			names[entry.Name()] = true
		}
	}
	for name := range f.files {
		names[name] = true
	}
	for name := range f.folders {
		names[name] = true
	}
	for name := range names {
		x.look(filepath.Join(dir, name), false)
	}
}

// look brings one name up to date. touched says that the kernel has reported it.
func (x *Index) look(path string, touched bool) {
	parent, name := x.folders[filepath.Dir(path)], filepath.Base(path)
	if parent == nil {
		return
	}
	info, err := os.Lstat(path)
	if err == nil && info.IsDir() && x.filter.Folder(path) {
		parent.folders[name] = true
		x.scan(path)
	} else if parent.folders[name] {
		delete(parent.folders, name)
		x.forget(path)
	}
	delete(x.links, path)
	if !x.filter.File(path) {
		return
	}
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		x.links[path] = true
		info, err = os.Stat(path)
	}
	old, known := parent.files[name]
	if err != nil || !info.Mode().IsRegular() {
		if known {
			delete(parent.files, name)
			x.changes = append(x.changes, Change{Path: path, Kind: Deleted})
		}
		return
	}
	now := stampOf(info)
	racy := (x.queue == nil || x.links[path]) && time.Since(time.Unix(0, now.changed)).Abs() < racyTime
	if racy || old.digest != 0 {
		now.digest = digest(path)
	}
	differs := now != old
	if !racy {
		now.digest = 0
	}
	parent.files[name] = now
	if !known {
		x.changes = append(x.changes, Change{Path: path, Kind: Created})
	} else if touched || differs {
		x.changes = append(x.changes, Change{path, Modified, now.modified == old.modified && now.inode == old.inode && now.changed != old.changed})
	}
}

// forget reports all files of a tree as deleted.
func (x *Index) forget(dir string) {
	f := x.folders[dir]
	if f == nil {
		return
	}
	delete(x.folders, dir)
	for name := range f.files {
		path := filepath.Join(dir, name)
		delete(x.links, path)
		x.changes = append(x.changes, Change{Path: path, Kind: Deleted})
	}
	for name := range f.folders {
		x.forget(filepath.Join(dir, name))
	}
}

// IsSourceFolder is false for folders of dependencies, caches and tools' own files.
func IsSourceFolder(path string) bool {
	switch name := filepath.Base(path); {
	case strings.HasPrefix(name, "."), name == "node_modules", name == "__pycache__":
		return false
	case name == "target":
		return !exists(path, "../Cargo.toml") && !exists(path, "../pom.xml")
	}
	return !exists(path, "pyvenv.cfg")
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
