package keeper

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

// Package harness tests most of the keeper, through real runs.

func permitFor(t *testing.T, scope authority.Scope) *authority.Permit {
	t.Helper()
	state := t.TempDir()
	permits, err := authority.Open(authority.Options{ConfigDir: state, StateDir: state})
	if err != nil {
		t.Fatal(err)
	}
	permit, err := permits.AuthorizeOwn(authority.Request{Capability: authority.Capture, Scope: scope})
	if err != nil {
		t.Fatal(err)
	}
	return permit
}

func start(t *testing.T, scope authority.Scope, config Config) *Keeper {
	t.Helper()
	k, err := Start(permitFor(t, scope), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = k.Close() })
	return k
}

func shell(t *testing.T, k *Keeper, script string, stdout *os.File) *Process {
	t.Helper()
	p, err := k.Spawn(Command{Path: "/bin/sh", Argv: []string{"sh", "-c", script}, Dir: k.Folder(), Env: os.Environ(), Stdout: stdout})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestNothingStartsWithoutAPermit(t *testing.T) {
	for _, permit := range []*authority.Permit{nil, {}} {
		if _, err := Start(permit, Config{}); fault.Describe(err).Category != fault.Permission {
			t.Errorf("got %v", err)
		}
	}
	if _, err := Start(permitFor(t, authority.Scope{}), Config{}); err == nil {
		t.Error("a permit that does not say unconfined started an unconfined keeper")
	}
}

func TestTheFileThatWasCheckedIsTheFileThatRuns(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	if err := os.Symlink(testkit.WriteFile(t, dir, "checked", "#!/bin/sh\n"), link); err != nil {
		t.Fatal(err)
	}
	k := start(t, authority.Scope{Executables: []string{link}, Unconfined: true}, Config{})
	if err := errors.Join(os.Remove(link), os.Symlink(testkit.WriteFile(t, dir, "other", "#!/bin/sh\n"), link)); err != nil {
		t.Fatal(err)
	}
	if _, err := k.Spawn(Command{Path: link, Argv: []string{"link"}}); fault.Describe(err).Category != fault.Permission {
		t.Errorf("got %v", err)
	}
}

func TestAFolderThatCannotBeRemovedIsNamed(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("no mode keeps root from removing a folder")
	}
	temp, err := os.MkdirTemp("/tmp", "k")
	if err != nil {
		t.Fatal(err)
	}
	defer removeTree(temp) //nolint:errcheck // only tidying
	t.Setenv("TMPDIR", temp)
	k := start(t, authority.Scope{Unconfined: true}, Config{Folder: true})
	p := shell(t, k, "mkdir -p shut/in && chmod 0 shut && chmod 500 ..", nil)
	if <-p.Done(); p.Status() != (capture.Status{}) {
		t.Fatal(p.Status())
	}
	survivors, err := k.Close()
	if left, _ := os.ReadDir(k.Folder()); err != nil || len(survivors) != 1 || !strings.Contains(survivors[0], k.Folder()) || len(left) > 0 {
		t.Errorf("survivors: %q, %v; in the folder: %v", survivors, err, left)
	}
}

func TestAbandonedFoldersAreSwept(t *testing.T) {
	temp, long := t.TempDir(), time.Now().Add(-2*abandonedAfter)
	for _, name := range []string{folderPrefix + "abandoned", folderPrefix + "locked", "other"} {
		if err := errors.Join(os.Mkdir(filepath.Join(temp, name), 0o700), os.Chtimes(filepath.Join(temp, name), long, long)); err != nil {
			t.Fatal(err)
		}
	}
	lock, err := lockFolder(filepath.Join(temp, folderPrefix+"locked"))
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	sweep(temp)
	if left, _ := os.ReadDir(temp); len(left) != 2 || left[1].Name() != folderPrefix+"locked" {
		t.Errorf("left: %v", left)
	}
}
