package authority

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	maxLinks     = 40   // as the kernel
	maxPathBytes = 4096 // PATH_MAX
)

// Canonical returns the absolute path that the kernel would reach by path, with
// every symbolic link and ".." resolved. The path need not exist: one still to
// be created lies in its real parent, and a dangling link stands for its target.
func Canonical(path string) (string, error) {
	whole, err := absolute(path)
	if err == nil {
		whole, err = resolve("/", whole)
	}
	if err != nil {
		return "", badInput("cannot resolve the path %.200q: %w", path, err).cured("Check the path and the symbolic links in it.")
	}
	return whole, nil
}

// absolute differs from [filepath.Abs] in keeping "link/..", which only the file system can resolve.
func absolute(path string) (string, error) {
	switch {
	case path == "":
		return "", errors.New("it is empty")
	case strings.ContainsRune(path, 0):
		return "", errors.New("it holds a NUL")
	case len(path) > maxPathBytes:
		return "", syscall.ENAMETOOLONG
	case filepath.IsAbs(path):
		return path, nil
	}
	dir, err := os.Getwd()
	return dir + "/" + path, err
}

// resolve follows rest from the canonical folder at.
func resolve(at, rest string) (string, error) {
	var buffer [maxPathBytes]byte
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		switch name {
		case "", ".":
			continue
		case "..":
			at = filepath.Dir(at)
			continue
		}
		next := strings.TrimSuffix(at, "/") + "/" + name
		switch length, err := syscall.Readlink(next, buffer[:]); err {
		case nil:
			if links++; links > maxLinks {
				return "", syscall.ELOOP
			}
			if rest = string(buffer[:length]) + "/" + rest; rest[0] == '/' {
				at = "/"
			}
		case syscall.EINVAL, syscall.ENOENT, syscall.ENOTDIR, syscall.EACCES: // no link that we could follow
			at = next
		case syscall.EINTR:
			rest = name + "/" + rest
		default:
			return "", err
		}
	}
	return at, nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Contains says whether path is root or lies below it. Both must be canonical.
// It goes by whole components: /a/b does not contain /a/bc.
func Contains(root, path string) bool {
	rest, ok := strings.CutPrefix(path, root)
	return ok && root != "" && (rest == "" || rest[0] == '/' || root == "/")
}

func within(roots []string, path string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return Contains(root, path) })
}

func canonicalAll(paths []string) ([]string, error) {
	var canonical []string
	for _, path := range paths {
		resolved, err := Canonical(path)
		if err != nil {
			return nil, err
		}
		canonical = append(canonical, resolved)
	}
	return sortedSet(canonical), nil
}

// sortedSet returns the union of the lists as a new list.
func sortedSet[T ~string](lists ...[]T) []T {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// expandHome replaces a leading ~, which shells leave alone after an equals sign.
func expandHome(path string, home func() string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return home() + path[1:]
	}
	return path
}

// A project is the folder tree that a project grant is for.
type project struct {
	root string
	// repository says that version control marks root. Without that mark root
	// is only the folder that was asked about.
	repository bool
	shared     []string // from sharedFolders
}

// inherits says whether a grant for the folder root holds here too. It does in
// plain subfolders, and never in a repository of their own, such as a clone.
func (p project) inherits(root string) bool {
	return !p.repository && Contains(root, p.root) &&
		!slices.ContainsFunc(p.shared, func(shared string) bool { return Contains(root, shared) && Contains(shared, p.root) })
}

// ProjectRoot returns the canonical root of the repository that holds dir, or
// dir itself if there is none.
func ProjectRoot(dir string) (string, error) {
	found, err := findProject(dir)
	return found.root, err
}

func findProject(dir string) (project, error) {
	if dir == "" {
		dir = "."
	}
	start, err := Canonical(dir)
	if err != nil {
		return project{}, err
	}
	shared := sharedFolders()
	for at := start; !slices.Contains(shared, at); at = filepath.Dir(at) {
		for _, mark := range [...]string{"/.git", "/.hg", "/.jj"} {
			if _, err := os.Lstat(at + mark); err == nil {
				return project{root: at, repository: true}, nil
			}
		}
	}
	return project{root: start, shared: shared}, nil
}

// sharedFolders hold downloads and clones of every kind, so they are never the
// project of a folder below them, even when dotfiles make one a repository.
func sharedFolders() []string {
	shared, _ := canonicalAll([]string{homeDir(), os.TempDir(), "/tmp"})
	return append(shared, "/")
}
