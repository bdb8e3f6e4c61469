package query

import (
	"bytes"
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"go.lsp.dev/uri"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/lsp/internal/disk"
)

// maxOpen bounds the documents that stay open in a server. More changed sources
// than that at once, as after a checkout, are quicker told to a new server.
const maxOpen = 64

// A document is a file that is open in the server, with the text that it had on disk.
type document struct {
	text    []byte
	version int
	// changes is the session's count when the document was last sent, and used its version when it was last needed.
	changes, used int
	// settled says that the server has finished publishing diagnostics for this version.
	settled bool
}

func (s *session) isSource(path string) bool { return s.launch.Entry.Language(path) != "" }

// matters says whether answers may depend on a file.
func (s *session) matters(path string) bool {
	name := filepath.Base(path)
	return s.isSource(path) || s.isMarker(path) || slices.ContainsFunc(s.dialect.inputs, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // the patterns are constant
		return matched
	})
}

// filesMoved says whether anything has changed since the last sync.
func (s *session) filesMoved() bool {
	s.pending = append(s.pending, s.index.Changes()...)
	for path, d := range s.documents {
		if s.index.Follows(path) {
			continue
		}
		if f, err := readFile(path); err != nil {
			s.pending = append(s.pending, disk.Change{Path: path, Kind: disk.Deleted})
		} else if !bytes.Equal(f.text, d.text) {
			s.pending = append(s.pending, disk.Change{Path: path, Kind: disk.Modified})
		}
	}
	return len(s.pending) > 0
}

// sync tells the server what has changed on disk. It returns errStale if that is not a sure way to make it know.
func (s *session) sync() error {
	if !s.stale && !s.filesMoved() {
		return nil
	}
	changes := s.pending
	s.pending = nil
	if s.stale = s.stale || s.needsNewServer(changes); s.stale {
		return errStale
	}
	s.changes++
	events := make([]object, len(changes))
	for i, change := range changes {
		events[i] = object{"uri": uri.File(change.Path), "type": change.Kind}
	}
	s.notify("workspace/didChangeWatchedFiles", object{"changes": events})
	for _, change := range changes {
		if s.documents[change.Path] == nil && (s.dialect.watches || !s.isSource(change.Path)) {
			continue
		}
		if f, err := readFile(change.Path); err == nil {
			s.show(f)
		} else {
			s.hide(change.Path)
		}
	}
	return nil
}

func (s *session) needsNewServer(changes []disk.Change) bool {
	return !s.dialect.watches && len(changes) > maxOpen || slices.ContainsFunc(changes, func(change disk.Change) bool {
		switch {
		case !s.isSource(change.Path):
			return !s.dialect.reloads || s.isMarker(change.Path)
		case s.dialect.watches:
			return change.Backdated // it would trust its cache
		}
		// A file outside the root would be opened as no part of the project.
		return change.Kind == disk.Deleted || !authority.Contains(s.launch.Root, change.Path)
	})
}

// show makes the server's text of a file that of f.
func (s *session) show(f *file) *document {
	s.version++
	d := s.documents[f.path]
	switch {
	case d == nil:
		d = &document{}
		s.documents[f.path] = d
		s.notify("textDocument/didOpen", object{"textDocument": object{
			"uri": uri.File(f.path), "languageId": s.launch.Entry.Language(f.path), "version": s.version, "text": string(f.text),
		}})
	case bytes.Equal(d.text, f.text):
		d.used = s.version
		return d
	default:
		s.notify("textDocument/didChange", object{
			"textDocument":   object{"uri": uri.File(f.path), "version": s.version},
			"contentChanges": []object{{"text": string(f.text)}},
		})
	}
	*d = document{text: f.text, version: s.version, changes: s.changes, used: s.version}
	return d
}

// showAnew also makes a server look at an unchanged file again, if others have changed since.
func (s *session) showAnew(f *file) *document {
	if d := s.documents[f.path]; d != nil && d.changes != s.changes {
		s.hide(f.path)
	}
	return s.show(f)
}

func (s *session) hide(path string) {
	if s.documents[path] != nil {
		delete(s.documents, path)
		s.notify("textDocument/didClose", about(path))
	}
}

// trim closes the documents that have been needed least lately. Their text is on disk.
func (s *session) trim() {
	if len(s.documents) <= maxOpen {
		return
	}
	paths := slices.SortedFunc(maps.Keys(s.documents), func(a, b string) int { return cmp.Compare(s.documents[a].used, s.documents[b].used) })
	for _, path := range paths[:len(paths)-maxOpen] {
		s.hide(path)
	}
}

// about returns the parameters of a message about a whole file.
func about(path string) object { return object{"textDocument": object{"uri": uri.File(path)}} }
