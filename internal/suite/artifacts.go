package suite

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/google/renameio/v2"
)

// artifacts keeps the captures of runs that someone will want to look at.
type artifacts struct {
	mu    sync.Mutex
	dir   string // made when it is first needed
	taken map[string]bool
}

// Remarks are what a result has to say beside its verdict.
type Remarks struct {
	// Captures are the paths of the captures that were kept.
	Captures []string
	Notes    []string
}

// keep stores a run's capture. Failing to is a note, and changes no verdict.
func (a *artifacts) keep(into *Remarks, name string, run *recording) {
	path, err := a.reserve(name)
	if err == nil {
		err = store(path, run)
	}
	if err != nil {
		into.Notes = append(into.Notes, "The capture could not be kept: "+err.Error())
		return
	}
	into.Captures = append(into.Captures, path)
}

func (a *artifacts) reserve(name string) (path string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.dir == "" {
		if a.dir, err = os.MkdirTemp("", "procwit-captures-"); err != nil {
			return "", err
		}
	}
	// Two folders outside the current one can hold scenarios with one ID.
	unique := name
	for n := 2; a.taken[unique]; n++ {
		unique = name + "-" + strconv.Itoa(n)
	}
	a.taken[unique] = true
	path = filepath.Join(a.dir, unique+".pwcap")
	return path, os.MkdirAll(filepath.Dir(path), 0o755)
}

func store(path string, run *recording) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it has nothing to do after a success
	if err := run.writeTo(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
