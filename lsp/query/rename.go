package query

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp/internal/text"
)

type textEdit struct {
	Range   text.Range `json:"range"`
	NewText string     `json:"newText"`
}

// A documentChange is an edit of a file or, if it has a Kind, an operation on one.
type documentChange struct {
	Document place      `json:"textDocument"`
	Edits    []textEdit `json:"edits"`
	Kind     string     `json:"kind"`
	OldURI   string     `json:"oldUri"`
	NewURI   string     `json:"newUri"`
	URI      string     `json:"uri"`
}

// A draft is a file as a rename would leave it.
type draft struct {
	original *file
	text     *text.Buffer
}

// drafts are by the path that each file would have.
type drafts map[string]*draft

func (q *inquiry) rename(ctx context.Context, params object) error {
	params["newName"] = q.request.Name
	edit, err := call[*struct {
		Changes         map[string][]textEdit `json:"changes"`
		DocumentChanges []documentChange      `json:"documentChanges"`
	}](ctx, q.session, "textDocument/rename", params)
	if err != nil {
		return err
	}
	if edit == nil {
		return fault.New(fault.Input, "%s finds nothing to rename at %s:%d:%d", q.launch.ID, q.request.Path, q.request.Line, q.request.Column).
			Cure("Point at a name that the project declares.")
	}
	if edit.DocumentChanges == nil {
		for spelling, edits := range edit.Changes {
			edit.DocumentChanges = append(edit.DocumentChanges, documentChange{Document: place{URI: spelling}, Edits: edits})
		}
	}
	all := drafts{}
	for _, change := range edit.DocumentChanges {
		if err := q.apply(all, change); err != nil {
			return err
		}
	}
	q.result.Edits = []Edit{}
	moves := all.moves()
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if edit := all[path].edit(path, cmp.Or(q.request.Dir, q.launch.Root), moves); edit.Diff != "" {
			q.result.Edits = append(q.result.Edits, edit)
		}
	}
	return nil
}

func (q *inquiry) apply(all drafts, change documentChange) error {
	switch change.Kind {
	case "":
		// From the end, so that earlier positions stay good. Insertions at one place keep their order.
		slices.SortStableFunc(change.Edits, func(a, b textEdit) int {
			return cmp.Or(cmp.Compare(a.Range.Start.Line, b.Range.Start.Line), cmp.Compare(a.Range.Start.Character, b.Range.Start.Character))
		})
		for _, edit := range slices.Backward(change.Edits) {
			d, err := q.draft(all, pathOf(change.Document.URI), edit.Range.Start.Line)
			if err != nil {
				return err
			}
			d.text.Replace(edit.Range, q.handshake.encoding, edit.NewText)
		}
	case "rename":
		return q.move(all, pathOf(change.OldURI), pathOf(change.NewURI))
	default:
		// gopls removes the folder of a package whose files it has moved, which `git apply` does too.
		if !slices.ContainsFunc(slices.Collect(maps.Values(all)), func(d *draft) bool {
			return change.Kind == "delete" && filepath.Dir(d.original.path) == pathOf(change.URI)
		}) {
			q.result.doubt("the diff leaves out that the rename would %s %s", change.Kind, pathOf(change.URI))
		}
	}
	return nil
}

func (q *inquiry) draft(all drafts, path string, line int) (*draft, error) {
	original := path
	if d := all[path]; d != nil {
		original = d.original.path
	}
	f, err := q.mentioned(original, line)
	if err == nil && all[path] == nil {
		all[path] = &draft{f, text.NewBuffer(string(f.text))}
	}
	return all[path], err
}

// move renames a file, or all files in a folder.
func (q *inquiry) move(all drafts, from, to string) error {
	err := filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			_, err = q.draft(all, path, -1)
		}
		return err
	})
	for _, path := range slices.Collect(maps.Keys(all)) {
		if authority.Contains(from, path) {
			all[to+strings.TrimPrefix(path, from)] = all[path]
			delete(all, path)
		}
	}
	return err
}

// moves says whether any file would change its place.
func (all drafts) moves() bool {
	for path, d := range all {
		if path != d.original.path {
			return true
		}
	}
	return false
}

// edit describes the draft of the file that would be at path. Only a move needs git's
// own headers, under which `git apply` takes paths to start at the top of the repository.
func (d *draft) edit(path, dir string, gitHeaders bool) Edit {
	name := func(prefix, path string) string {
		if relative, err := filepath.Rel(dir, path); err == nil {
			path = prefix + relative
		}
		if quoted := strconv.Quote(path); strings.ContainsAny(quoted, ` \`) {
			return quoted
		}
		return path
	}
	mark, header, before, after := "", "", name("a/", d.original.path), name("b/", path)
	if d.original.hadBOM {
		mark = bom
	}
	if gitHeaders {
		header = "diff --git " + before + " " + after + "\n"
	}
	edit := Edit{Path: d.original.path, Diff: udiff.Unified(before, after, mark+string(d.original.text), mark+d.text.String())}
	if path != d.original.path {
		edit.NewPath, header = path, header+"rename from "+name("", d.original.path)+"\nrename to "+name("", path)+"\n"
	}
	if edit.Diff != "" || edit.NewPath != "" {
		edit.Diff = header + edit.Diff
	}
	return edit
}
