// Package catalog knows language servers: which files each serves, where its
// project begins, how it is started and how it is installed.
//
// [Load] gives the built-in entries, under those of the user's servers.yaml and
// of a project's .procwit-servers.yaml. [Catalog.Locate] turns a file into a
// [Target], which names no program, and [Catalog.Resolve] turns that into a
// command. A client of the daemon does the first, and the daemon the second.
package catalog

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
)

// MaxArguments is how many arguments a client may add to a server's command.
const MaxArguments = 0

// An Entry describes one language server.
type Entry struct {
	ID string `yaml:"-"`
	// Command is the program, by name or by path, and its arguments.
	Command []string `yaml:"command"`
	// Languages maps the protocol's language ids to the extensions, or whole names, of their files.
	Languages map[string][]string `yaml:"languages"`
	// Roots are files whose nearest folder is the project's root.
	Roots []string `yaml:"roots"`
	// Install is the command that installs the server.
	Install string `yaml:"install"`
	// Env names the variables, beside PATH, that a client may set.
	Env []string `yaml:"env"`
	// InitializationOptions and Settings are passed to the server as JSON.
	InitializationOptions map[string]any `yaml:"initialization_options"`
	Settings              map[string]any `yaml:"settings"`

	// joins says whether a folder above the nearest root joins it with others into one project.
	joins func(dir string) bool
	// usable rules out a program that has the right name and would not work.
	usable func(f finder, path string) bool
	// fromProject says that a project's file has had a say in the entry.
	fromProject bool
}

// Language returns the language id of a file, or "" if the server does not serve it.
func (e *Entry) Language(path string) string {
	name, extension := filepath.Base(path), filepath.Ext(path)
	best := ""
	for language, patterns := range e.Languages {
		if (slices.Contains(patterns, name) || slices.Contains(patterns, extension)) && (best == "" || language < best) {
			best = language
		}
	}
	return best
}

// A Catalog is a list of servers, in order of preference. It is not safe for concurrent use.
type Catalog struct {
	entries []*Entry
	// These keep Locate from looking at the same folders for each of many files.
	roots     map[Target]string
	installed map[Target]bool
}

// A Target names a server and the canonical root of a project.
type Target struct {
	ID   string `json:"id"`
	Root string `json:"root"`
}

// Load returns the catalog for the project that holds dir.
func Load(dir string) (*Catalog, error) {
	c := &Catalog{entries: builtIn(), roots: map[Target]string{}, installed: map[Target]bool{}}
	if err := c.read(filepath.Join(authority.ConfigDir(), UserFile), false); err != nil {
		return nil, err
	}
	for folder := range upwards(dir) {
		if path := filepath.Join(folder, ProjectFile); exists(path) {
			return c, c.read(path, true)
		}
	}
	return c, nil
}

// Entry returns the entry with that id, or nil.
func (c *Catalog) Entry(id string) *Entry {
	if i := slices.IndexFunc(c.entries, func(e *Entry) bool { return e.ID == id }); i >= 0 {
		return c.entries[i]
	}
	return nil
}

// Serves says whether any server is known for a file's language.
func (c *Catalog) Serves(path string) bool {
	return slices.ContainsFunc(c.entries, func(e *Entry) bool { return e.Language(path) != "" })
}

// Locate returns the first installed server for a file, and the file's project. path must be canonical.
func (c *Catalog) Locate(path string) (Target, error) {
	var missing []*Entry
	for _, e := range c.entries {
		if e.Language(path) == "" {
			continue
		}
		target := Target{e.ID, c.root(e, filepath.Dir(path))}
		if _, known := c.installed[target]; !known {
			c.installed[target] = finder{target.Root, os.Getenv("PATH")}.find(e) != ""
		}
		if c.installed[target] {
			return target, nil
		}
		missing = append(missing, e)
	}
	if missing == nil {
		return Target{}, fault.New(fault.Input, "no language server is known for %s", path).
			Cure("Add one for %q files to %s.", cmp.Or(filepath.Ext(path), filepath.Base(path)), filepath.Join(authority.ConfigDir(), UserFile))
	}
	return Target{}, notInstalled(missing...)
}

// Marked says whether a target's root has one of its server's markers, and is not just a folder with a stray file.
func (c *Catalog) Marked(target Target) bool {
	e := c.Entry(target.ID)
	return e != nil && (hasAny(target.Root, e.Roots...) || e.joins != nil && e.joins(target.Root))
}

func notInstalled(entries ...*Entry) error {
	var names, ways []string
	for _, e := range entries {
		names = append(names, e.ID)
		if e.Install != "" {
			ways = append(ways, "`"+e.Install+"`")
		}
	}
	remedy := fmt.Sprintf("Put %s on PATH.", entries[0].Command[0])
	if ways != nil {
		remedy = fmt.Sprintf("Install it with %s, and see that it is on PATH.", strings.Join(ways, " or "))
	}
	return fault.Description{
		Category: fault.Unavailable, Reason: "not_installed", Remedy: remedy,
		Message: "the language server " + strings.Join(names, " or ") + " is not installed",
	}.Err()
}

// An Availability says whether this machine has a server.
type Availability struct {
	ID        string   `json:"id"`
	Languages []string `json:"languages"`
	// Path is empty if the server is missing.
	Path    string `json:"path,omitzero"`
	Install string `json:"install,omitzero"`
}

// Survey lists the servers that a project in dir can use, and how to install the rest. It starts none.
func Survey(dir string) ([]Availability, error) {
	dir, err := authority.Canonical(dir)
	if err != nil {
		return nil, err
	}
	c, err := Load(dir)
	if err != nil {
		return nil, err
	}
	var all []Availability
	for _, e := range c.entries {
		one := Availability{ID: e.ID, Path: finder{dir, os.Getenv("PATH")}.find(e), Install: e.Install}
		for language := range e.Languages {
			one.Languages = append(one.Languages, language)
		}
		slices.Sort(one.Languages)
		all = append(all, one)
	}
	return all, nil
}
