package catalog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/procwit/procwit/internal/fault"
)

const (
	// UserFile is the name of the user's file of servers, in procwit's configuration folder.
	UserFile = "servers.yaml"
	// ProjectFile is the name of a project's. The servers that it names need a grant.
	ProjectFile = ".procwit-servers.yaml"

	maxFile = 1 << 20
	maxID   = 128
	keys    = "command, languages, roots, install, env, initialization_options and settings"
)

type config struct {
	Servers map[string]*Entry `yaml:"servers"`
}

// read lays a file's entries over the catalog, if the file exists.
func (c *Catalog) read(path string, fromProject bool) error {
	content, err := readSmall(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = c.parse(content, filepath.Dir(path), fromProject)
	}
	if err != nil {
		return fault.New(fault.Input, "%s: %w", path, err).Cure("The file has one key, servers, which maps ids to their %s.", keys)
	}
	return nil
}

func (c *Catalog) parse(content []byte, dir string, fromProject bool) error {
	var file config
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return plainYAMLError(err)
	}
	if next := new(config); !errors.Is(decoder.Decode(next), io.EOF) && next.Servers != nil {
		return errors.New("it holds more than one YAML document")
	}
	// Backwards, because each goes to the front: a configured server is preferred to a built-in one.
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(file.Servers))) {
		e := cmp.Or(c.Entry(id), &Entry{ID: id})
		e.overlay(cmp.Or(file.Servers[id], &Entry{}), dir)
		e.fromProject = e.fromProject || fromProject
		if err := e.check(); err != nil {
			return fmt.Errorf("server %.128q: %w", id, err)
		}
		c.entries = slices.Insert(slices.DeleteFunc(c.entries, func(other *Entry) bool { return other == e }), 0, e)
	}
	return nil
}

// plainYAMLError rewords the decoder's talk of Go types.
func plainYAMLError(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if mistyped, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = mistyped.Errors[0]
	}
	message = regexp.MustCompile(`field (.*) not found in type .*`).ReplaceAllString(message, `unknown key "$1"`)
	message = regexp.MustCompile(`cannot unmarshal .* into \[\]string`).ReplaceAllString(message, "expected a list, such as [a, b]")
	message = regexp.MustCompile(`cannot unmarshal .* into string`).ReplaceAllString(message, "expected text")
	message = regexp.MustCompile(`cannot unmarshal .* into .*`).ReplaceAllString(message, "expected keys with values")
	return errors.New(message)
}

// overlay takes what a file in dir says of a server.
func (e *Entry) overlay(given *Entry, dir string) {
	if given.Command != nil {
		e.Command, e.usable = given.Command, nil
		if len(e.Command) > 0 && strings.Contains(e.Command[0], "/") && !filepath.IsAbs(e.Command[0]) {
			if rest, inHome := strings.CutPrefix(e.Command[0], "~/"); inHome {
				e.Command[0] = rest
				dir, _ = os.UserHomeDir()
			}
			e.Command[0] = filepath.Join(dir, e.Command[0])
		}
	}
	if given.Languages != nil {
		e.Languages = given.Languages
	}
	if given.Roots != nil {
		e.Roots, e.joins = given.Roots, nil
	}
	e.Install, e.Env = cmp.Or(given.Install, e.Install), append(e.Env, given.Env...)
	e.InitializationOptions, e.Settings = merge(e.InitializationOptions, given.InitializationOptions), merge(e.Settings, given.Settings)
}

// merge lays over on base, key by key, so that one setting of the user's does not undo those that answers depend on.
func merge(base, over object) object {
	if base == nil {
		return over
	}
	for key, value := range over {
		inner, nested := value.(object)
		if old, ok := base[key].(object); ok && nested {
			value = merge(old, inner)
		}
		base[key] = value
	}
	return base
}

func (e *Entry) check() error {
	const idCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	if e.ID == "" || len(e.ID) > maxID || strings.Trim(e.ID, idCharacters) != "" {
		return fmt.Errorf("an id has up to %d letters, digits, dots, hyphens and underscores", maxID)
	}
	if len(e.Command) == 0 || e.Command[0] == "" {
		return errors.New("it needs a command, such as [zls]")
	}
	if len(e.Languages) == 0 {
		return errors.New("it needs languages, such as {zig: [.zig]}")
	}
	for language, patterns := range e.Languages {
		if len(patterns) == 0 || slices.ContainsFunc(patterns, func(p string) bool { return p == "" || strings.ContainsAny(p, "*?/") }) {
			return fmt.Errorf("language %q needs a list of extensions such as .zig, or of whole file names", language)
		}
	}
	if i := slices.IndexFunc(e.Env, func(name string) bool { return strings.Contains(name, "=") || strings.HasPrefix(name, "PROCWIT_") }); i >= 0 {
		name, _, _ := strings.Cut(e.Env[i], "=")
		return fmt.Errorf("env lists the names of variables to pass on, without values and not procwit's own; see %q", name)
	}
	if _, err := json.Marshal([]object{e.InitializationOptions, e.Settings}); err != nil {
		return errors.New("its initialization_options and settings must be what JSON can hold")
	}
	return nil
}

// readSmall reads a regular file of at most maxFile bytes.
func readSmall(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO would block
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, fmt.Errorf("it is not a regular file of at most %d MiB", maxFile>>20)
	}
	return io.ReadAll(file)
}
