// Package snapshot finds what changed in some folders between two moments.
//
// It never follows a link, even in a tree that a program rearranges while it is
// being read: every step down is an openat with O_NOFOLLOW from a folder that is
// already open.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
)

// limits bound the work of one pass.
type limits struct {
	entries, depth int64
	// The first pass hashes only to recognize a rewrite with the same bytes, so
	// it may leave files out at no loss. Later passes hash for evidence.
	firstFile, firstTotal int64
	file, total           int64
	content, allContent   int64
	// remembered bounds, over all passes, the text that is held in case it changes.
	remembered int64
}

func defaultLimits() limits {
	return limits{
		entries: 1_000_000, depth: 256,
		firstFile: 32 << 20, firstTotal: 2 << 30,
		file: 8 << 30, total: 32 << 30,
		content: 64 << 10, allContent: 32 << 20, remembered: 8 << 20,
	}
}

// Options say what to watch.
type Options struct {
	// Base is the folder to which reported paths are relative. Paths outside it are absolute.
	Base string
	// Roots are absolute and free of links, as is Base. They need not exist yet.
	Roots []string
	// Ignore holds globs. One without a slash matches a name at any depth; any
	// other matches a path from Base or from its root, or an absolute one.
	Ignore []string
	// Skip, if set, leaves out a path and all below it. It is called concurrently.
	Skip func(absolute string) bool
	// GitIgnored keeps only the hashes of files that git ignores.
	GitIgnored bool
}

// A Watcher remembers the state of its roots. It holds nothing open, and is not
// safe for concurrent use.
type Watcher struct {
	base       string
	roots      []string
	ignore     globs
	skip       func(string) bool
	gitIgnored bool
	limits     limits

	trees      []entry // one for each root
	remembered atomic.Int64
	// overflowed is set for good once there were too many entries to remember.
	overflowed bool
	// pending holds the gaps that have not been returned yet, and seen all so far.
	pending []capture.Gap
	seen    map[string]bool
}

// Take records the state from which the first call of [Watcher.Changes] counts.
func Take(ctx context.Context, options Options) (*Watcher, error) {
	return take(ctx, options, defaultLimits())
}

func take(ctx context.Context, options Options, limits limits) (*Watcher, error) {
	ignore, err := parseGlobs(options.Ignore)
	if err != nil {
		return nil, err
	}
	w := &Watcher{base: filepath.Clean(options.Base), ignore: ignore, skip: options.Skip, gitIgnored: options.GitIgnored, limits: limits, seen: map[string]bool{}}
	for _, root := range slices.Sorted(slices.Values(options.Roots)) {
		if !filepath.IsAbs(root) {
			return nil, fault.New(fault.System, "the watched folder %q is not absolute", root)
		}
		root = filepath.Clean(root)
		if !slices.ContainsFunc(w.roots, func(outer string) bool { return relative(outer, root) != root || outer == root }) {
			w.roots = append(w.roots, root)
		}
	}
	w.trees = make([]entry, len(w.roots))
	if _, err := w.pass(ctx, true); err != nil {
		return nil, err
	}
	return w, nil
}

// Changes returns what changed since the last call, sorted by path, and what
// could not be seen. A file that was rewritten with the same bytes has not
// changed. Before holds content only where After does. After an error the next call covers the same span.
func (w *Watcher) Changes(ctx context.Context) ([]capture.FileChange, []capture.Gap, error) {
	changes, err := w.pass(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	gaps := w.pending
	w.pending = nil
	return changes, gaps, nil
}

var errTooMany = errors.New("too many entries")

func (w *Watcher) pass(ctx context.Context, first bool) ([]capture.FileChange, error) {
	if w.overflowed {
		return nil, nil
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := newScan(ctx, stop, w, first)
	trees := make([]entry, len(w.roots))
	for i, root := range w.roots {
		trees[i] = s.root(root, &w.trees[i])
	}
	if err := context.Cause(ctx); errors.Is(err, errTooMany) {
		w.overflowed, w.trees = true, nil
		w.addGap(fmt.Sprintf("more than %d files are watched, so no changes are recorded; ignore the large folders", w.limits.entries))
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	w.trees = trees
	for _, reason := range s.blindSpots() {
		w.addGap(reason)
	}
	return w.finish(s), nil
}

func (w *Watcher) addGap(reason string) {
	if !w.seen[reason] {
		w.seen[reason] = true
		w.pending = append(w.pending, capture.Gap{Dimension: capture.DimensionFiles, Reason: reason})
	}
}

// finish turns a scan's changes, whose paths are absolute, into evidence.
func (w *Watcher) finish(s *scan) []capture.FileChange {
	// Which files came first depends on scheduling, so past the limit none keeps its content.
	tooMuch := s.content.Load() > w.limits.allContent
	var git gitRules
	for i, change := range s.changes {
		if after := change.After; after != nil && after.Content != nil && (tooMuch || w.gitIgnored && git.ignores(string(change.Path))) {
			if after.Content = nil; change.Before != nil {
				change.Before.Content = nil
			}
		}
		s.changes[i].Path = capture.Text(relative(w.base, string(change.Path)))
	}
	slices.SortFunc(s.changes, func(a, b capture.FileChange) int { return strings.Compare(string(a.Path), string(b.Path)) })
	return s.changes
}

// relative returns path from dir if it lies there, and else as it is.
func relative(dir, path string) string {
	if path == dir {
		return "."
	}
	dir = strings.TrimSuffix(dir, "/")
	if rest, ok := strings.CutPrefix(path, dir); ok && strings.HasPrefix(rest, "/") {
		return rest[1:]
	}
	return path
}

func join(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }
