package catalog

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
)

// root returns the root of the project that a folder belongs to: the nearest
// folder with a marker, or a workspace above it. Without a marker it is the top
// of the repository, or else the folder itself.
func (c *Catalog) root(e *Entry, dir string) string {
	key := Target{e.ID, dir}
	if root, known := c.roots[key]; known {
		return root
	}
	root, marked := dir, false
	for folder := range upwards(dir) {
		if !marked && hasAny(folder, e.Roots...) || e.joins != nil && e.joins(folder) {
			root, marked = folder, true
		} else if !marked && isRepository(folder) {
			root = folder
		}
	}
	c.roots[key] = root
	return root
}

// upwards yields dir and the folders above it, as far as the top of its
// repository. It stops below a folder where others can put files, and below the
// user's home, whose stray markers and programs belong to no project.
func upwards(dir string) iter.Seq[string] {
	home, _ := os.UserHomeDir()
	return func(yield func(string) bool) {
		for folder := dir; yield(folder) && !isRepository(folder); {
			parent := filepath.Dir(folder)
			info, err := os.Stat(parent)
			if parent == folder || parent == home || err != nil || info.Mode()&os.ModeSticky != 0 {
				return
			}
			folder = parent
		}
	}
}

func isRepository(dir string) bool { return hasAny(dir, ".git", ".hg", ".jj") }

func hasAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(dir, name)) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
