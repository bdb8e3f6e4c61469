package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/procwit/procwit/capture"
)

// fileRowsWanted is how many rows the folders may be opened into.
const fileRowsWanted = 20

// An entry is one change, or all changes in and to a folder.
type entry struct {
	path    string
	changes []capture.FileChange
	inside  []entry // what it opens into, once that is known
}

// fileRows opens folders, the smallest first, for as long as the list stays short.
func fileRows(style Style, changes []capture.FileChange) []row {
	entries := entriesBelow("", changes)
	for {
		smallest := -1
		for i := range entries {
			e := &entries[i]
			if len(e.changes) == 1 {
				continue
			}
			if e.inside == nil {
				e.inside = entriesBelow(e.path+"/", e.changes)
			}
			if smallest < 0 || len(e.inside) < len(entries[smallest].inside) {
				smallest = i
			}
		}
		if smallest < 0 || len(entries)-1+len(entries[smallest].inside) > fileRowsWanted {
			break
		}
		entries = slices.Replace(entries, smallest, smallest+1, entries[smallest].inside...)
	}
	rows := make([]row, len(entries))
	for i, e := range entries {
		rows[i] = e.row(style)
	}
	return rows
}

// entriesBelow groups changes by the first name after prefix.
func entriesBelow(prefix string, changes []capture.FileChange) []entry {
	var entries []entry
	places := map[string]int{}
	for _, change := range changes {
		path := string(change.Path)
		if rest, ok := strings.CutPrefix(path, prefix); ok {
			name, _, _ := strings.Cut(rest, "/")
			path = prefix + name
		}
		if _, known := places[path]; !known {
			places[path], entries = len(entries), append(entries, entry{path: path})
		}
		entries[places[path]].changes = append(entries[places[path]].changes, change)
	}
	return entries
}

func (e entry) row(style Style) row {
	if len(e.changes) == 1 {
		change := e.changes[0]
		return row{lead: changeMark(style, change.Change), text: FileName(change), columns: []string{style.Dim(DescribeFile(change))}}
	}
	var counts []string
	var only capture.Change
	for _, kind := range []capture.Change{capture.Created, capture.Modified, capture.Deleted} {
		n := 0
		for _, change := range e.changes {
			if change.Change == kind {
				n++
			}
		}
		if n > 0 {
			counts = append(counts, number(n)+" "+string(kind))
		}
		if n == len(e.changes) {
			only = kind
		}
	}
	return row{lead: changeMark(style, only), text: Safe(e.path) + "/…", columns: []string{style.Cyan(strings.Join(counts, ", "))}}
}

func changeMark(style Style, change capture.Change) string {
	switch change {
	case capture.Created:
		return style.Green("created  ")
	case capture.Deleted:
		return style.Red("deleted  ")
	}
	return style.Yellow("modified ")
}

// FileName returns a changed file's path, made safe, with a slash after a folder's.
func FileName(change capture.FileChange) string {
	if state := cmp.Or(change.After, change.Before); state != nil && state.Type == capture.TypeDir {
		return Safe(string(change.Path)) + "/"
	}
	return Safe(string(change.Path))
}

// DescribeFile says what a file is and, if it was modified, what it was: "12 B → 40 B".
func DescribeFile(change capture.FileChange) string {
	before, after := describeState(change.Before), describeState(change.After)
	text := cmp.Or(after, before)
	if change.Before == nil || change.After == nil {
		return text
	}
	if before != after {
		text = before + " → " + after
	}
	if change.Before.Mode != change.After.Mode {
		text += fmt.Sprintf(", mode %o → %o", change.Before.Mode, change.After.Mode)
	}
	return text
}

func describeState(state *capture.FileState) string {
	switch {
	case state == nil:
		return ""
	case state.Type == capture.TypeFile:
		return Bytes(state.Size)
	case state.Type == capture.TypeDir:
		return "folder"
	case state.Type == capture.TypeSymlink:
		return "link to " + Truncate(Safe(string(state.Target)), 60)
	}
	return Safe(string(state.Type))
}
