package cli

import (
	"bufio"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/internal/fault"
)

func errJUnit(path string, err error) error {
	return fault.New(fault.Input, "cannot write the JUnit report %s: %w", path, err).Cure("Give --junit a new file, or an earlier report, in a folder that you can write.")
}

// checkJUnit finds before the tests run what would keep their report from being written.
func checkJUnit(path string) error {
	if path == "" {
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
			err = unix.Access(filepath.Dir(path), unix.W_OK)
		}
	case info.IsDir():
		err = unix.EISDIR
	case info.Mode().IsRegular() && info.Size() > 0 && !beginsAsXML(path):
		// `--junit a.procwit.yaml b.procwit.yaml` must not cost a scenario.
		err = fault.New(fault.Input, "it holds something other than XML")
	}
	if err != nil {
		return errJUnit(path, err)
	}
	return nil
}

func beginsAsXML(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	first, _ := bufio.NewReader(file).ReadByte()
	return first == '<'
}

func writeJUnit(path string, text []byte) (err error) {
	if info, _ := os.Lstat(path); info != nil && !info.Mode().IsRegular() { // such as /dev/stdout
		err = os.WriteFile(path, text, 0o644)
	} else {
		err = renameio.WriteFile(path, text, 0o644)
	}
	if err != nil {
		return errJUnit(path, err)
	}
	return nil
}
