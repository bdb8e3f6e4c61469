package suite

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/scenarios"
)

// mostScenarios bounds a suite, all of which is in memory.
const mostScenarios = 100_000

// A Test is one scenario file.
type Test struct {
	// Path is the file as the user would name it.
	Path string
	// ID is a relative path, without the suffix, that is the same in every checkout.
	ID string
	// Label is the path from the folder that was searched, without the suffix.
	Label string

	scenario *scenarios.Scenario
	err      error // why it cannot run
}

// Name returns what the scenario calls itself.
func (t *Test) Name() string {
	if t.scenario == nil {
		return filepath.Base(t.ID)
	}
	return t.scenario.Name
}

// A Suite is what a search for scenarios found.
type Suite struct {
	// Tests are in the order of the paths searched, and within each in order of name.
	Tests []*Test
	// Stale are goldens that no scenario uses.
	Stale []string
	// Unreadable are folders that could not be searched.
	Unreadable []string
}

// Find loads the files among paths, and the scenarios below the folders among
// them. It enters no hidden folder, node_modules or link that paths does not name.
// A scenario that does not load is still a test, and fails.
func Find(paths ...string) (*Suite, error) {
	f := finder{seen: map[string]bool{}}
	var err error
	if f.cwd, err = os.Getwd(); err != nil {
		return nil, fault.New(fault.System, "cannot tell the current folder: %w", err).Cure("Change to a folder that exists.")
	}
	for _, path := range paths {
		if err := f.search(path); err != nil {
			return nil, err
		}
	}
	if len(f.Tests) == 0 {
		return nil, fault.New(fault.Input, "found no scenario in %s", strings.Join(paths, ", ")).
			Cure("A scenario's file name ends in %s. `procwit record --scenario NAME%[1]s -- COMMAND` writes one.", scenarios.Suffix)
	}
	inParallel(len(f.Tests), 0, func(i int) { f.Tests[i].scenario, f.Tests[i].err = scenarios.Load(f.Tests[i].Path) })
	f.findStale()
	return &f.Suite, nil
}

type finder struct {
	Suite
	cwd     string
	seen    map[string]bool // by absolute path
	goldens []string
}

func (f *finder) search(root string) error {
	info, err := os.Stat(root)
	if err != nil {
		return fault.New(fault.Input, "cannot look for scenarios in %s: %w", root, errors.Unwrap(err)).Cure("Name a scenario, or a folder that holds some.")
	}
	if !info.IsDir() {
		f.add(root, filepath.Base(root))
		return nil
	}
	// filepath.Join would undo a ".." that follows a link.
	prefix := strings.TrimPrefix(strings.TrimSuffix(root, "/")+"/", "./")
	var walk func(below string) error
	walk = func(below string) error {
		entries, err := os.ReadDir(root + "/" + below)
		if err != nil {
			f.Unreadable = append(f.Unreadable, prefix+below)
		}
		for _, entry := range entries {
			switch name := entry.Name(); {
			case strings.HasPrefix(name, ".") || name == "node_modules":
			case entry.IsDir():
				if err := walk(below + name + "/"); err != nil {
					return err
				}
			case !entry.Type().IsRegular() && entry.Type() != fs.ModeSymlink:
			case strings.HasSuffix(name, goldenSuffix):
				f.goldens = append(f.goldens, prefix+below+name)
			case strings.HasSuffix(name, scenarios.Suffix) || strings.HasSuffix(name, ".procwit.yml"):
				if f.add(prefix+below+name, below+name); len(f.Tests) > mostScenarios {
					return fault.New(fault.Input, "found more than %d scenarios", mostScenarios).Cure("Test one folder at a time.")
				}
			}
		}
		return nil
	}
	return walk("")
}

func (f *finder) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(f.cwd, path)
}

func (f *finder) add(path, belowRoot string) {
	absolute := f.absolute(path)
	if f.seen[absolute] {
		return
	}
	f.seen[absolute] = true
	id, err := filepath.Rel(f.cwd, absolute)
	if err != nil || !filepath.IsLocal(id) {
		id = belowRoot
	}
	f.Tests = append(f.Tests, &Test{Path: path, ID: stem(id), Label: stem(belowRoot)})
}

// stem returns a scenario's path without its suffix.
func stem(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(path, filepath.Ext(path)), ".procwit")
}

func (f *finder) findStale() {
	settled := map[string]bool{}
	for _, t := range f.Tests {
		if t.scenario == nil || t.scenario.NeedsGolden() {
			settled[f.absolute(goldenPath(t.Path))] = true
		}
	}
	for _, path := range f.goldens {
		if !settled[f.absolute(path)] && isGolden(path) {
			f.Stale = append(f.Stale, path)
		}
		settled[f.absolute(path)] = true
	}
}

// Select keeps the tests whose name or path matches.
func (s *Suite) Select(pattern *regexp.Regexp) error {
	found := len(s.Tests)
	s.Tests = slices.DeleteFunc(s.Tests, func(t *Test) bool { return !pattern.MatchString(t.Name()) && !pattern.MatchString(t.Path) })
	if len(s.Tests) == 0 {
		return fault.New(fault.Input, "no scenario's name or path matches %q; %d were found", pattern, found).Cure("Give --run a wider regular expression.")
	}
	return nil
}

// Shard keeps part number of count, from 1. Which part a test is in depends on
// its ID alone, so adding a scenario moves no other. A part may be empty.
func (s *Suite) Shard(number, count int) {
	s.Tests = slices.DeleteFunc(s.Tests, func(t *Test) bool {
		digest := sha256.Sum256([]byte(t.ID))
		return binary.BigEndian.Uint64(digest[:])%uint64(count) != uint64(number-1)
	})
}
