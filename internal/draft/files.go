package draft

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/snapshot"
	"github.com/procwit/procwit/scenarios"
)

const (
	// maxOriginal is the largest file that is written into a scenario.
	maxOriginal = 64 << 10
	// maxNamed bounds the files that a scenario is given.
	maxNamed = 50
)

// namedPaths returns what texts name inside dir, as a whole or in one of their words.
func namedPaths(dir string, texts []string) []string {
	var paths []string
	for _, text := range texts {
		words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'=<>|;&(),`, r) })
		for _, word := range append([]string{text}, words...) {
			path := filepath.Clean(word)
			if len(paths) == maxNamed || path == "." || !filepath.IsLocal(path) || slices.Contains(paths, path) {
				continue
			}
			// A folder is meant only by a whole argument or with a slash: "test" is also a word.
			if info, err := os.Stat(filepath.Join(dir, path)); err == nil &&
				(info.Mode().IsRegular() || info.IsDir() && (word == text || strings.Contains(word, "/"))) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func readOriginal(dir, path string) (scenarios.File, bool) {
	info, err := os.Lstat(filepath.Join(dir, path))
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxOriginal {
		return scenarios.File{}, false
	}
	content, err := os.ReadFile(filepath.Join(dir, path))
	file := scenarios.File{Path: path, Content: string(content)}
	if info.Mode()&0o100 != file.Perm()&0o100 {
		file.Mode = info.Mode().Perm()
	}
	return file, err == nil && utf8.Valid(content) && !bytes.Contains(content, []byte{0}) && !snapshot.MayHoldSecrets(path, content)
}

// addFiles gives the workspace what the command and the typed text named.
func (d *Draft) addFiles(r *recording, facts *capture.Facts, here string) {
	changes := map[string]capture.Change{}
	var changed []string
	for _, file := range facts.Files {
		if path := string(file.Path); changes[path] == "" {
			changes[path], changed = file.Change, append(changed, path)
		}
	}
	for _, path := range changed {
		if original, kept := d.originals[path]; kept {
			r.s.Files = append(r.s.Files, original)
		}
	}
	named := namedPaths(d.dir, slices.Concat(facts.Header.Argv[min(1, len(facts.Header.Argv)):], r.typed))
	for _, path := range named {
		_, kept := d.originals[path]
		inside := func(dir string) bool { return strings.HasPrefix(path, dir+"/") && changes[dir] == "" }
		switch change := changes[path]; {
		case change == capture.Created, change != "" && kept, slices.ContainsFunc(named, inside):
			continue
		case change != "" || slices.ContainsFunc(changed, func(p string) bool { return strings.HasPrefix(p, path+"/") }):
			r.note("the recording changed " + strconv.Quote(path) + ", so put back what it held before")
		}
		copied := scenarios.Copy{From: d.from(here, path)}
		if copied.Target() != path {
			copied.To = path
		}
		r.s.Copy = append(r.s.Copy, copied)
	}
}

// from turns a path in the recording's folder into one from the scenario's.
func (d *Draft) from(here, path string) string {
	dir := d.dir
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	path = filepath.Join(dir, path)
	if relative, err := filepath.Rel(here, path); err == nil {
		return relative
	}
	return path
}
