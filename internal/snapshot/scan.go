package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
)

// A scan is one pass over the roots.
type scan struct {
	*Watcher
	ctx     context.Context
	stop    context.CancelCauseFunc
	first   bool
	started int64

	entries, hashed, content atomic.Int64
	// idle counts the processors that have no work.
	idle atomic.Int32

	mu      sync.Mutex
	changes []capture.FileChange
	unseen  map[string]blindSpot // by cause
}

// A blindSpot is the paths that could not be read for one cause.
type blindSpot struct {
	first string
	count int
}

// A folder is an open directory on the way down.
type folder struct {
	fd         int
	path, root string
	depth      int64
}

func newScan(ctx context.Context, stop context.CancelCauseFunc, w *Watcher, first bool) *scan {
	const mostWorkers = 8
	s := &scan{Watcher: w, ctx: ctx, stop: stop, first: first, started: time.Now().UnixNano()}
	s.idle.Store(int32(min(runtime.GOMAXPROCS(0), mostWorkers) - 1))
	return s
}

// root reads a root as an entry of its parent, since a run may remove or replace it.
func (s *scan) root(path string, old *entry) entry {
	e := entry{name: filepath.Base(path)}
	fd, err := openFolder(filepath.Dir(path))
	switch {
	case isGone(err):
		s.compare(path, old, &e, nil)
	case err != nil:
		s.cannotSee(path, err)
		return *old
	default:
		defer unix.Close(fd)
		s.visit(folder{fd: fd, root: path}, path, old, &e)
	}
	return e
}

// isGone reports a name that no longer leads to what it did a moment ago.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// visit fills e, which has only its name, and reports how it differs from old.
func (s *scan) visit(parent folder, path string, old, e *entry) {
	var stat unix.Stat_t
	var content *capture.Text
	err := uninterrupted(func() error { return unix.Fstatat(parent.fd, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	if err == nil {
		e.stamp = stampOf(&stat)
		switch e.fileType() {
		case capture.TypeFile:
			content, err = s.readFile(parent, path, old, e)
		case capture.TypeDir:
			err = s.readFolder(parent, path, old, e)
		case capture.TypeSymlink:
			e.target, err = readLink(parent.fd, e.name)
		}
	}
	switch {
	case errors.Is(err, unix.ENOENT):
		*e = entry{name: e.name}
	case err != nil && !e.exists():
		s.cannotSee(path, err)
		*e = *old
	case err != nil && e.fileType() == capture.TypeDir:
		s.cannotSee(path, err)
		e.children = old.children // not known to be deleted
	case err != nil && !s.first && e.differs(old):
		s.cannotSee(path, err)
	}
	s.compare(path, old, e, content)
}

func (s *scan) compare(path string, old, e *entry, content *capture.Text) {
	if s.first || !e.differs(old) {
		return
	}
	change := capture.FileChange{Path: capture.Text(path), Change: capture.Modified, Before: old.state(), After: e.state()}
	switch {
	case change.Before == nil:
		change.Change = capture.Created
	case change.After == nil:
		change.Change = capture.Deleted
	}
	if content != nil {
		change.After.Content = content
		if old.text != nil && s.mayKeep(path, []byte(*old.text)) {
			change.Before.Content = old.text
		}
	}
	s.mu.Lock()
	s.changes = append(s.changes, change)
	s.mu.Unlock()
	if e.fileType() != capture.TypeDir {
		for i := range old.children {
			s.compare(join(path, old.children[i].name), &old.children[i], &entry{}, nil)
		}
	}
}

// settled says that the file system's clock has surely moved on since the stamp.
func (s *scan) settled(stamp stamp) bool {
	tick := 20 * time.Millisecond
	if stamp.ctime%int64(time.Second) == 0 { // whole seconds, as on FAT
		tick = 2 * time.Second
	}
	return stamp.ctime+int64(tick) < s.started
}

func (s *scan) readFolder(parent folder, path string, old, e *entry) error {
	if parent.depth > s.limits.depth {
		return fmt.Errorf("it is more than %d folders deep", s.limits.depth)
	}
	fd, err := openAt(parent.fd, e.name, unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	children, err := s.list(fd, old, e)
	if err != nil {
		return err
	}
	e.children, e.trusted = children, s.settled(e.stamp)

	before := make([]*entry, len(children))
	for i, j := 0, 0; j < len(old.children); j++ {
		was := &old.children[j]
		for i < len(children) && children[i].name < was.name {
			i++
		}
		if i < len(children) && children[i].name == was.name {
			before[i] = was
		} else {
			s.compare(join(path, was.name), was, &entry{}, nil)
		}
	}
	here, nothing := folder{fd, path, parent.root, parent.depth + 1}, &entry{}
	s.share(len(children), func(i int) {
		if before[i] == nil {
			before[i] = nothing
		}
		if path := join(path, children[i].name); !s.leavesOut(here.root, path) {
			s.visit(here, path, before[i], &children[i])
		}
	})
	return nil
}

// list returns an entry with only a name for each name in a folder.
func (s *scan) list(fd int, old, e *entry) ([]entry, error) {
	var names []string
	if old.trusted && old.stamp == e.stamp {
		names = make([]string, len(old.children))
		for i := range names {
			names[i] = old.children[i].name
		}
	} else {
		var err error
		if names, err = readNames(fd, int(s.limits.entries)); err != nil {
			return nil, err
		}
		slices.Sort(names)
		names = slices.Compact(names) // a rename during the listing can repeat one
	}
	if s.entries.Add(int64(len(names))) > s.limits.entries {
		s.stop(errTooMany)
		return nil, errTooMany
	}
	children := make([]entry, len(names))
	for i, name := range names {
		children[i].name = name
	}
	return children, nil
}

func (s *scan) leavesOut(root, path string) bool {
	return s.ignore.match(path, s.base, root) || s.skip != nil && s.skip(path)
}

// share calls do for each index, on more processors whenever one is idle.
func (s *scan) share(count int, do func(i int)) {
	const worthSharing = 64 // a small tree is done before a thread has woken
	var next atomic.Int64
	var helpers sync.WaitGroup
	var work func()
	work = func() {
		for i := int(next.Add(1)) - 1; i < count && s.ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			if idle := s.idle.Load(); idle > 0 && i+1 < count && s.entries.Load() > worthSharing && s.idle.CompareAndSwap(idle, idle-1) {
				helpers.Go(func() {
					work()
					s.idle.Add(1)
				})
			}
			do(i)
		}
	}
	work()
	s.idle.Add(1)
	helpers.Wait()
	s.idle.Add(-1)
}

func (s *scan) cannotSee(path string, err error) {
	cause := err.Error()
	if isGone(err) || errors.Is(err, unix.ESPIPE) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EISDIR) {
		cause = "it was replaced while it was read"
	}
	path = relative(s.base, path)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unseen == nil {
		s.unseen = map[string]blindSpot{}
	}
	spot := s.unseen[cause]
	if spot.count++; spot.count == 1 || path < spot.first {
		spot.first = path
	}
	s.unseen[cause] = spot
}

// blindSpots returns one reason for each cause, however many paths share it.
func (s *scan) blindSpots() []string {
	var reasons []string
	for _, cause := range slices.Sorted(maps.Keys(s.unseen)) {
		spot := s.unseen[cause]
		what := strings.ToValidUTF8(spot.first, "\ufffd")
		if spot.count > 1 {
			what += fmt.Sprintf(" and %d more", spot.count-1)
		}
		reasons = append(reasons, "could not read "+what+": "+cause)
	}
	return reasons
}
