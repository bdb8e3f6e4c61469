package snapshot

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/internal/fault"
)

// globs are the patterns of [Options.Ignore].
type globs struct{ names, paths []string }

func parseGlobs(patterns []string) (globs, error) {
	var g globs
	for _, pattern := range patterns {
		if !doublestar.ValidatePattern(pattern) {
			return g, fault.New(fault.Input, "%q is not a glob", pattern).Cure("Close each [ and {, or put a backslash before it.")
		}
		pattern = strings.TrimSuffix(pattern, "/")
		switch name := strings.TrimPrefix(pattern, "**/"); {
		case !strings.Contains(name, "/"):
			g.names = append(g.names, name)
		case strings.HasPrefix(pattern, "/"): // absolute, or anchored as in .gitignore
			g.paths = append(g.paths, pattern, pattern[1:])
		default:
			g.paths = append(g.paths, strings.TrimPrefix(pattern, "./"))
		}
	}
	return g, nil
}

func (g globs) match(path, base, root string) bool {
	matches := func(patterns []string, text string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, text) })
	}
	return matches(g.names, path[strings.LastIndexByte(path, '/')+1:]) || len(g.paths) > 0 &&
		(matches(g.paths, path) || matches(g.paths, relative(base, path)) || root != base && matches(g.paths, relative(root, path)))
}

// gitRules reads .gitignore files as changed files call for them. The zero value is ready.
type gitRules struct {
	folders map[string]gitFolder
	global  []byte
}

type gitFolder struct {
	patterns []gitignore.Pattern // of the folder and those above it, weakest first
	ignored  bool
}

func (g *gitRules) ignores(path string) bool {
	return g.folder(filepath.Dir(path)).ignores(path, false)
}

func (f gitFolder) ignores(path string, isDir bool) bool {
	return f.ignored || gitignore.NewMatcher(f.patterns).Match(elements(path), isDir)
}

func elements(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

func (g *gitRules) folder(path string) gitFolder {
	if g.folders == nil {
		g.folders, g.global = map[string]gitFolder{}, globalExcludes()
	}
	f, known := g.folders[path]
	if known {
		return f
	}
	if path != "/" {
		f = g.folder(filepath.Dir(path))
		f.ignored = f.ignores(path, true)
	}
	if _, err := os.Lstat(join(path, ".git")); err == nil { // a repository has only its own rules
		f = gitFolder{}
		f.add(path, g.global)
		f.add(path, readRules(join(path, ".git/info"), "exclude"))
	}
	f.add(path, readRules(path, ".gitignore"))
	g.folders[path] = f
	return f
}

func (f *gitFolder) add(dir string, rules []byte) {
	f.patterns = slices.Clip(f.patterns) // siblings share their parent's
	for line := range strings.Lines(strings.TrimPrefix(string(rules), "\ufeff")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			f.patterns = append(f.patterns, gitignore.ParsePattern(line, elements(dir)))
		}
	}
}

// readRules returns a file of patterns, or nothing if git would not read it either.
func readRules(dir, name string) []byte {
	const longest = 1 << 20
	parent, err := openFolder(dir)
	if err != nil {
		return nil
	}
	defer unix.Close(parent)
	fd, err := openAt(parent, name, 0)
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	rules, _ := io.ReadAll(io.NewSectionReader(file, 0, longest))
	return rules
}

// globalExcludes returns the patterns that the user has for all repositories.
func globalExcludes() []byte {
	home, _ := os.UserHomeDir()
	settings := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	path := filepath.Join(settings, "ignore")
	for _, file := range []string{filepath.Join(settings, "config"), filepath.Join(home, ".gitconfig")} {
		parsed := config.New()
		if text, err := os.ReadFile(file); err == nil && config.NewDecoder(bytes.NewReader(text)).Decode(parsed) == nil {
			path = cmp.Or(parsed.Section("core").Option("excludesfile"), path)
		}
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(home, rest)
	}
	rules, _ := os.ReadFile(path)
	return rules
}
