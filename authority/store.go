package authority

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const (
	storeFormat   = 1
	maxStoreBytes = 16 << 20
)

// A store holds the project grants of one user. Readers need no lock, because
// writers replace the file whole.
type store struct {
	file trustedFile

	mu     sync.Mutex
	grants []Grant     // never changed in place
	info   fs.FileInfo // the file that grants came from
	pin    *os.File    // keeps that file's inode from being given to a later version
}

type storeContent struct {
	Format int     `json:"format"`
	Grants []Grant `json:"grants"`
}

func newStore(stateDir string) *store {
	return &store{file: trustedFile{path: filepath.Join(stateDir, "grants.json"), maxBytes: maxStoreBytes, reason: StoreUnusable, personal: true}}
}

// load returns the grants as they are on disk now, so that a revocation by
// another process holds at once. It parses the file only when it has changed.
func (s *store) load() ([]Grant, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := s.file.stat()
	if info == nil {
		return nil, err
	}
	if sameVersion(s.info, info) {
		return s.grants, s.file.checkWriters(info)
	}
	file, err := s.file.open()
	if file == nil {
		return nil, err
	}
	source, info, err := s.file.read(file)
	var grants []Grant
	if err == nil {
		grants, err = s.parse(source)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	_ = s.pin.Close()
	s.grants, s.info, s.pin = grants, info, file
	return grants, nil
}

func (s *store) parse(source []byte) ([]Grant, error) {
	var content storeContent
	decoder := json.NewDecoder(bytes.NewReader(source))
	decoder.DisallowUnknownFields() // a mistyped "expires" must not mean never
	err := decoder.Decode(&content)
	if err == nil && decoder.More() {
		err = errors.New("text follows the grants")
	}
	if content.Format > storeFormat {
		return nil, s.file.unusable("it has format %d, and this procwit reads format %d", content.Format, storeFormat).cured("Upgrade procwit.")
	}
	if err == nil {
		err = content.check()
	}
	if err != nil {
		return nil, s.file.unusable("%v", err).cured("Mend the file, or move it away and grant again.")
	}
	return content.Grants, nil
}

func (c *storeContent) check() error {
	if c.Format != storeFormat {
		return fmt.Errorf("it does not say %q: %d", "format", storeFormat)
	}
	for i, grant := range c.Grants {
		if _, err := asItStands(grant.Project); err != nil || grant.ID == "" || grant.Lifetime != ForProject {
			return fmt.Errorf("entry %d is not a project grant with an id and a root", i+1)
		}
	}
	return nil
}

// update replaces the grants with what change makes of a copy of them.
func (s *store) update(change func([]Grant) ([]Grant, error)) error {
	dir := filepath.Dir(s.file.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return s.unwritable(err)
	}
	if err := s.file.checkWriters(nil); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "grants.lock"))
	if err := lock.Lock(); err != nil {
		return s.unwritable(err)
	}
	defer lock.Close()

	grants, err := s.load()
	if err != nil {
		return err
	}
	if grants, err = change(slices.Clone(grants)); err != nil {
		return err
	}
	var source bytes.Buffer
	encoder := json.NewEncoder(&source)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(storeContent{Format: storeFormat, Grants: grants}); err != nil {
		return s.unwritable(err)
	}
	if source.Len() > maxStoreBytes {
		return badInput("%s would pass %d MiB", s.file.path, maxStoreBytes>>20).cured("Revoke grants that you no longer need.")
	}
	// Under the lock, any half-written file is that of a writer that was killed.
	leftovers, _ := fs.Glob(os.DirFS(dir), ".grants.json*")
	for _, name := range leftovers {
		_ = os.Remove(filepath.Join(dir, name))
	}
	err = renameio.WriteFile(s.file.path, source.Bytes(), 0o600, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return s.unwritable(err)
	}
	return nil
}

func (s *store) unwritable(err error) error {
	return failed("cannot write %s: %w", s.file.path, pathCause(err)).cured("Free some space, or set XDG_STATE_HOME to a folder that you can write.")
}
