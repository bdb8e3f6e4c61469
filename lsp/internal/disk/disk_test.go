package disk

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// contents reads each file that an index of .go files should follow.
func contents(root string) map[string]string {
	all := map[string]string{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if content, err := os.ReadFile(path); err == nil && !entry.IsDir() && strings.HasSuffix(path, ".go") && !strings.Contains(path, "node_modules") {
			all[path] = string(content)
		}
		return nil
	})
	return all
}

// Whoever rereads just the reported files knows the whole tree, with the kernel's help and without.
func TestNoChangeIsMissed(t *testing.T) {
	for seed := range uint64(8) {
		root, random := t.TempDir(), rand.New(rand.NewPCG(seed, 0))
		pick := func(names ...string) string { return names[random.IntN(len(names))] }
		folder := func() string { return filepath.Join(root, pick("a", "b", "a/c", "b/c", "node_modules")) }
		file := func() string { return filepath.Join(pick(root, folder()), pick("x.go", "y.go", "z.txt")) }
		index := New(root, Filter{Folder: IsSourceFolder, File: func(path string) bool { return strings.HasSuffix(path, ".go") }}, seed%2 == 0)
		known := map[string]string{}
		for step := range 300 {
			// Many of these fail, which is no change.
			switch n := random.IntN(20); {
			case n < 9:
				_ = os.WriteFile(file(), fmt.Appendf(nil, "%03d", step), 0o644)
			case n < 12:
				_ = os.MkdirAll(folder(), 0o755)
			case n < 14:
				_ = os.Rename(file(), file())
			case n < 16:
				_ = os.Rename(folder(), folder())
			case n < 17:
				_ = os.Symlink(file(), file())
			case n < 19:
				_ = os.Remove(file())
			default:
				_ = os.RemoveAll(folder())
			}
			if random.IntN(3) > 0 {
				continue
			}
			want := contents(root)
			for _, change := range index.Changes() {
				if known[change.Path] = want[change.Path]; change.Kind == Deleted {
					delete(known, change.Path)
				}
			}
			if !maps.Equal(known, want) {
				t.Fatalf("seed %d, step %d:\nknown %v\n want %v", seed, step, known, want)
			}
			if again := index.Changes(); len(again) > 0 {
				t.Fatalf("seed %d, step %d: with nothing done it reports %v", seed, step, again)
			}
		}
		index.Close()
	}
}
