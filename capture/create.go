package capture

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// PartialSuffix ends the name of the file that is written beside an old
// capture, until it is sealed and replaces it.
const PartialSuffix = ".partial"

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// destination is the file that a writer fills.
type destination struct {
	*os.File
	replaces string // the old capture, if there is one
	device   bool   // not ours to remove, such as /dev/null
}

// Create returns a writer to a file at path, with mode 0600. A capture that is
// already there stays whole until the new one is sealed. Any other file with
// content is refused.
func Create(path string) (*Writer, error) {
	file, err := createDestination(path)
	if err != nil {
		return nil, writeError(path, err)
	}
	w := NewWriter(file)
	w.name, w.file = path, file
	return w, nil
}

func createDestination(path string) (*destination, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if !errors.Is(err, fs.ErrExist) {
		return &destination{File: file}, err
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, syscall.EISDIR
	case !info.Mode().IsRegular():
		file, err = os.OpenFile(path, os.O_WRONLY, 0)
		return &destination{File: file, device: true}, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	if err := checkReplaceable(path); err != nil {
		return nil, err
	}
	file, err = os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*"+PartialSuffix)
	return &destination{File: file, replaces: path}, err
}

// checkReplaceable keeps a slip such as `-o scenario.yaml` from costing a file.
func checkReplaceable(path string) error {
	old, err := os.Open(path)
	if err != nil {
		return err
	}
	defer old.Close()
	head, err := io.ReadAll(io.LimitReader(old, int64(len(zstdMagic))))
	if err == nil && !bytes.HasPrefix(zstdMagic, head) {
		err = errNotCapture
	}
	return err
}

// finish keeps a torn capture only where it costs no older one.
func (d *destination) finish(sealed bool) error {
	err := d.Close()
	if d.replaces == "" {
		return err
	}
	if sealed && err == nil {
		if err = os.Rename(d.Name(), d.replaces); err == nil {
			return nil
		}
	}
	return errors.Join(err, os.Remove(d.Name()))
}

func (d *destination) discard() {
	_ = d.Close()
	if !d.device {
		_ = os.Remove(d.Name())
	}
}
