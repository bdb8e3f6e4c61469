package query

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/procwit/procwit/authority"
)

// followOutside adds to the index the folders outside the root that build files
// name, such as a module that go.mod replaces with a sibling, or a crate's path.
// Servers do not say that they read those.
func (s *session) followOutside() {
	mention := regexp.MustCompile(`=>\s*"?(/[^\s"]+)|(?:^|[\s"':=I])((?:\./)?\.\.(?:/[^\s"',)*]*)?)`)
	read, judged := map[string]bool{}, map[string]bool{}
	for more := true; more; {
		more = false
		for _, path := range s.index.Files() {
			if read[path] || !s.isMarker(path) {
				continue
			}
			read[path] = true
			f, err := readFile(path)
			if err != nil {
				continue
			}
			for _, found := range mention.FindAllStringSubmatch(string(f.text), -1) {
				folder := found[1]
				if folder == "" {
					folder = filepath.Join(filepath.Dir(path), found[2])
				}
				if !judged[folder] && s.isOutside(folder) {
					more = true
					s.index.Add(filepath.Clean(folder))
				}
				judged[folder] = true
			}
		}
	}
}

func (s *session) isMarker(path string) bool {
	return slices.Contains(s.launch.Entry.Roots, filepath.Base(path))
}

// isOutside takes a folder above the root only if that is a project too.
func (s *session) isOutside(folder string) bool {
	exists := func(name string) bool {
		_, err := os.Stat(folder + "/" + name)
		return err == nil
	}
	return exists(".") && !authority.Contains(s.launch.Root, folder) && !strings.Contains(folder, "/node_modules") &&
		(!authority.Contains(folder, s.launch.Root) || slices.ContainsFunc(s.launch.Entry.Roots, exists))
}
