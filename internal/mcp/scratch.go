package mcp

import (
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/procwit/procwit/internal/fault"
)

// scratchFolder, in the root, holds the files that the agent gave no name.
const scratchFolder = ".procwit"

func newName(stem, suffix string) string {
	return stem + time.Now().Format("-20060102-150405-") + strings.ToLower(rand.Text()[:6]) + suffix
}

// scratchFile returns a new path that may be written.
func (c *call) scratchFile(ctx context.Context, stem, suffix string) (string, error) {
	_, missing := os.Lstat(c.resolve(scratchFolder))
	path, err := c.writable(ctx, scratchFolder+"/"+newName(stem, suffix), suffix)
	if err == nil && missing != nil {
		err = writeFile(filepath.Join(filepath.Dir(path), ".gitignore"), []byte("*\n"), 0o644)
	}
	return path, err
}

// writeFile follows no link that has appeared at path since it was checked.
func writeFile(path string, content []byte, mode fs.FileMode) error {
	if err := renameio.WriteFile(path, content, mode, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return cannotWrite(path, err)
	}
	return nil
}

func cannotWrite(path string, cause error) error {
	return fault.New(fault.System, "cannot write %s: %w", path, cause).Cure("Name a place that can be written.")
}
