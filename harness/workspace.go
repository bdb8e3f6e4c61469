package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/scenarios"
)

// The most that a scenario may copy into its workspace.
const (
	mostCopiedFiles = 1_000_000
	mostCopiedBytes = 16 << 30
)

// folders are the canonical folders of a scenario's run.
type folders struct{ run, workspace, home, temp, here string }

func (f folders) event() capture.Folders {
	return capture.Folders{
		Run: capture.Text(f.run), Workspace: capture.Text(f.workspace),
		Home: capture.Text(f.home), Temp: capture.Text(f.temp), Here: capture.Text(f.here),
	}
}

func makeFolders(run string, s *scenarios.Scenario, permit *authority.Permit) (f folders, err error) {
	f = folders{run: run, workspace: filepath.Join(run, "work"), home: filepath.Join(run, "home"), temp: filepath.Join(run, "tmp")}
	if f.here, err = authority.Canonical(s.Here); err != nil {
		return f, err
	}
	own := []string{f.home, f.temp, f.workspace}
	if s.Dir != "" {
		own = own[:2]
		if f.workspace, err = permit.CheckWrite(s.Resolve(s.Dir)); err != nil {
			return f, err
		}
	}
	for _, dir := range own {
		if err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
			return f, errNoRoom(err)
		}
	}
	return f, nil
}

func errNoRoom(err error) error {
	return fault.New(fault.System, "cannot set up the run's folder: %w", err).Cure("Set TMPDIR to a folder that you can write, on a disk with room.")
}

// A furnisher fills a fresh workspace. It writes through an [os.Root], so no
// link that it has copied can lead it outside.
type furnisher struct {
	ctx    context.Context
	root   *os.Root
	hidden []string
	// run is left out, for a scenario that copies a folder which holds it.
	run          string
	files, bytes int64
}

func furnish(ctx context.Context, f folders, s *scenarios.Scenario, permit *authority.Permit) error {
	if len(s.Copy) == 0 && len(s.Files) == 0 {
		return nil
	}
	root, err := os.OpenRoot(f.workspace)
	if err != nil {
		return errNoRoom(err)
	}
	defer root.Close()
	u := &furnisher{ctx: ctx, root: root, hidden: permit.Hidden(), run: f.run}
	for _, c := range s.Copy {
		from, err := permit.CheckRead(s.Resolve(c.From))
		if err != nil {
			return err
		}
		if err := u.copy(from, c.Target()); err != nil {
			return explainFurnishing(ctx, "copy "+c.From, err, "Paths under `copy` are relative to the scenario's folder, "+s.Here+".")
		}
	}
	for _, file := range s.Files {
		if err := u.write(file); err != nil {
			return explainFurnishing(ctx, "write "+file.Path, err, "Check that `files` and `copy` do not put a file, or a link, where a folder is needed.")
		}
	}
	return nil
}

func explainFurnishing(ctx context.Context, what string, err error, cure string) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return errNoRoom(err)
	}
	return fault.New(fault.Input, "cannot %s: %w", what, err).Cure("%s", cure)
}

// mkdir makes a folder and its parents with mode 755, whatever the caller's umask.
func (u *furnisher) mkdir(path string) error {
	if info, err := u.root.Stat(path); err == nil && info.IsDir() {
		return nil
	}
	if err := u.mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := u.root.Mkdir(path, 0o755); err != nil {
		return err
	}
	return u.root.Chmod(path, 0o755)
}

func (u *furnisher) create(path string, mode fs.FileMode, fill func(*os.File) error) error {
	if err := u.mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	if mode&0o111 != 0 {
		defer holdOffForks()()
	}
	_ = u.root.Remove(path) // a link in its place is replaced, not written through
	file, err := u.root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Chmod(mode), file.Close())
}

// holdOffForks is for writing a program. A child that another run forked in the
// meantime would hold the file open, and starting it would fail with ETXTBSY.
func holdOffForks() (release func()) {
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}

func (u *furnisher) write(file scenarios.File) error {
	path := filepath.Clean(file.Path)
	if file.IsDir() {
		if err := u.mkdir(path); err != nil {
			return err
		}
		return u.root.Chmod(path, file.Perm())
	}
	return u.create(path, file.Perm(), func(to *os.File) error {
		_, err := to.WriteString(file.Content)
		return err
	})
}

// copy keeps links as links, and of a mode only what git does, so that every
// checkout gives the same workspace.
func (u *furnisher) copy(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err := errors.Join(err, u.ctx.Err()); err != nil {
			return err
		}
		target := filepath.Join(to, path[len(from):])
		u.files++
		switch {
		case u.files > mostCopiedFiles:
			return fmt.Errorf("it holds more than %d files", mostCopiedFiles)
		case path == u.run || slices.Contains(u.hidden, path):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir():
			return u.mkdir(target)
		case entry.Type() == fs.ModeSymlink:
			return u.copyLink(path, target)
		}
		return u.copyFile(path, target)
	})
}

func (u *furnisher) copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	_ = u.root.Remove(to)
	return u.root.Symlink(target, to)
}

func (u *furnisher) copyFile(from, to string) error {
	source, info, err := openRegular(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if u.bytes += info.Size(); u.bytes > mostCopiedBytes {
		return fmt.Errorf("it holds more than %d GiB", mostCopiedBytes>>30)
	}
	mode := fs.FileMode(0o644)
	if info.Mode()&0o100 != 0 {
		mode = 0o755
	}
	return u.create(to, mode, func(file *os.File) error {
		_, err := io.Copy(file, source)
		return err
	})
}

// openRegular opens a canonical path. It neither follows a link that has taken
// the file's place since that was checked, nor waits on a FIFO.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}
