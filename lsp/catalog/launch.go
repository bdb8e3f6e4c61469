package catalog

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp"
)

// maxVariable is the size of the largest NAME=VALUE that a client sends.
const maxVariable = 4096

// A Launch is a target's command.
type Launch struct {
	Target
	Entry  *Entry
	Server lsp.Server
	// Variables are those that the client set, other than PATH. Servers that
	// differ in them may give different answers.
	Variables []string
	// NeedsGrant says that the program lies inside the project, or that a
	// project's file has shaped the command. Asking a question is then not enough to allow it.
	NeedsGrant bool
}

// Request returns what the authority must allow for the server to start.
func (l *Launch) Request() authority.Request {
	request := l.Server.Request()
	for _, variable := range l.Variables {
		if name, _, _ := strings.Cut(variable, "="); authority.IsLoaderVariable(name) {
			request.Env = append(request.Env, name)
		}
	}
	return request
}

// Variables returns, as NAME=VALUE, those of this process's that a client may set for a server.
func (c *Catalog) Variables(id string) (set []string) {
	if e := c.Entry(id); e != nil {
		for _, name := range append([]string{"PATH"}, e.Env...) {
			if value := os.Getenv(name); value != "" && len(name)+1+len(value) <= maxVariable {
				set = append(set, name+"="+value)
			}
		}
	}
	return set
}

// Resolve returns the command for a target. The server gets this process's
// environment, but for the variables that its entry leaves to the client, which gives them in set.
func (c *Catalog) Resolve(target Target, set []string) (*Launch, error) {
	e := c.Entry(target.ID)
	if e == nil {
		return nil, fault.New(fault.Usage, "the catalog has no server %.128q", target.ID).Cure("`procwit doctor` lists the ids.")
	}
	root, err := authority.Canonical(target.Root)
	if info, statErr := os.Stat(root); err != nil || statErr != nil || !info.IsDir() || !filepath.IsAbs(target.Root) {
		return nil, fault.New(fault.Input, "the root %q is not the absolute path of a folder", target.Root).Cure("Name the project's folder.")
	}
	launch, search := &Launch{Target: Target{e.ID, root}, Entry: e}, finder{root, os.Getenv("PATH")}
	for _, variable := range set {
		switch name, value, assigned := strings.Cut(variable, "="); {
		case assigned && name == "PATH":
			search.path = value
		case assigned && slices.Contains(e.Env, name):
			launch.Variables = append(launch.Variables, variable)
		default:
			return nil, fault.New(fault.Usage, "a client may not set %.128q for %s", name, e.ID).Cure("List it under that server's env in %s.", UserFile)
		}
	}
	path := search.find(e)
	if path == "" {
		return nil, notInstalled(e)
	}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "PATH" || name == "PWD" || slices.Contains(e.Env, name)
	})
	launch.Server = lsp.Server{
		Name: e.ID, Path: path, Argv: append([]string{path}, e.Command[1:]...), Dir: root,
		Env: slices.Concat(env, []string{"PATH=" + search.path, "PWD=" + root}, launch.Variables),
	}
	launch.NeedsGrant = e.fromProject || search.inProject(path)
	return launch, nil
}

// A finder looks for programs, first among a project's own and then on a PATH.
type finder struct{ root, path string }

// find returns the path of an entry's program, or "".
func (f finder) find(e *Entry) string {
	for path := range f.candidates(e.Command[0]) {
		if e.usable == nil || e.usable(f, path) {
			return path
		}
	}
	if e.Command[0] == Clangd {
		return f.newest(Clangd)
	}
	return ""
}

func (f finder) candidates(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		folders := slices.Concat(f.localFolders(), f.pathFolders())
		if filepath.IsAbs(name) {
			folders = []string{"/"}
		}
		for _, folder := range folders {
			if path := filepath.Join(folder, name); isProgram(path) && !yield(path) {
				return
			}
		}
	}
}

func (f finder) localFolders() (folders []string) {
	for folder := range upwards(f.root) {
		folders = append(folders, filepath.Join(folder, "node_modules/.bin"), filepath.Join(folder, ".venv/bin"))
	}
	return folders
}

// pathFolders leaves out relative folders, which would mean something else in the daemon.
func (f finder) pathFolders() []string {
	return slices.DeleteFunc(filepath.SplitList(f.path), func(folder string) bool { return !filepath.IsAbs(folder) })
}

// newest finds a program that a distribution installs only as NAME-VERSION.
func (f finder) newest(name string) (path string) {
	best := 0
	for _, folder := range f.pathFolders() {
		dir, err := os.Open(folder)
		if err != nil {
			continue
		}
		names, _ := dir.Readdirnames(0)
		_ = dir.Close()
		for _, candidate := range names {
			if suffix, ok := strings.CutPrefix(candidate, name+"-"); ok {
				if version, _ := strconv.Atoi(suffix); version > best && isProgram(filepath.Join(folder, candidate)) {
					best, path = version, filepath.Join(folder, candidate)
				}
			}
		}
	}
	return path
}

// inProject says whether a clone could have put a program, or the link to it, in its place.
func (f finder) inProject(path string) bool {
	if slices.Contains(f.localFolders(), filepath.Dir(path)) {
		return true
	}
	project := f.root
	for folder := range upwards(f.root) {
		if isRepository(folder) {
			project = folder
		}
	}
	if home, _ := os.UserHomeDir(); project == "/" || project == home {
		return false
	}
	folder, folderErr := authority.Canonical(filepath.Dir(path))
	target, targetErr := authority.Canonical(path)
	return folderErr != nil || targetErr != nil || authority.Contains(project, folder) || authority.Contains(project, target)
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && unix.Access(path, unix.X_OK) == nil
}
