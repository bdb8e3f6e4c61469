// Package testkit is what procwit's tests share: the real binary, outside
// programs, and a home of their own.
package testkit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root returns the folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := root()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// startDir and startEnv are from before any test could change them.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

func root() (string, error) {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "procwit")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("tests must run inside the checkout")
}

var built sync.Map // name → func() (string, error)

// Build builds the Go package pkg of the module in moduleDir, which is relative
// to the checkout, as .tools/bin/name, and returns that path. With
// TESTKIT_PREBUILT set it only returns the path, for users who cannot build there.
func Build(t testing.TB, name, moduleDir, pkg string) string {
	t.Helper()
	once, _ := built.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name, moduleDir, pkg) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build(name, moduleDir, pkg string) (string, error) {
	checkout, err := root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(checkout, ".tools", "bin", name)
	if os.Getenv("TESTKIT_PREBUILT") != "" {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	// Packages are tested in parallel, and each may ask for the same program.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	command := exec.Command("go", "build", "-o", path, pkg)
	command.Dir, command.Env = filepath.Join(checkout, moduleDir), append(slices.Clip(startEnv), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s: %w\n%s", pkg, err, output)
	}
	return path, nil
}

// Binary returns the path of procwit, built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, "procwit", ".", "./cmd/procwit")
}

// Need returns the path of an outside program. If it is missing the test is
// skipped, except in CI, where it fails.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Lacking(t, "needs "+program+" on PATH")
	}
	return path
}

// Lacking skips a test that this machine cannot run, except in CI, where it fails.
func Lacking(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// WriteFile writes a file below dir, with its folders, and returns its path. A
// file that begins with #! is made executable.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path, mode := filepath.Join(dir, name), os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode)); err != nil {
		t.Fatal(err)
	}
	return path
}

// A User runs the real binary in a project folder, with a configuration, state
// and runtime folder that no other test shares.
type User struct {
	Dir string
	Env []string
	t   testing.TB
}

// NewUser returns a user with an empty project folder.
func NewUser(t testing.TB) *User {
	t.Helper()
	// t.TempDir is too long a path for a Unix socket.
	base, err := os.MkdirTemp("", "pwt")
	if err == nil {
		base, err = filepath.EvalSymlinks(base)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(base) })
	u := &User{Dir: filepath.Join(base, "project"), Env: append(os.Environ(), "NO_COLOR=1"), t: t}
	err = os.Mkdir(u.Dir, 0o755)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "TMPDIR"} {
		dir := filepath.Join(base, strings.ToLower(name))
		err = errors.Join(err, os.Mkdir(dir, 0o700))
		u.Env = append(u.Env, name+"="+dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// Getenv returns one of the user's variables.
func (u *User) Getenv(name string) (value string) {
	for _, entry := range u.Env {
		if rest, ok := strings.CutPrefix(entry, name+"="); ok {
			value = rest
		}
	}
	return value
}

// Write writes a file in the project folder, as [WriteFile] does.
func (u *User) Write(name, content string) string {
	u.t.Helper()
	return WriteFile(u.t, u.Dir, name, content)
}

// Command returns procwit with those arguments, not yet started.
func (u *User) Command(args ...string) *exec.Cmd {
	u.t.Helper()
	command := exec.Command(Binary(u.t), args...)
	command.Dir, command.Env = u.Dir, u.Env
	return command
}

// A Result is what a finished procwit printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs procwit to its end.
func (u *User) Run(args ...string) Result {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	command := u.Command(args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		u.t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// Expect runs procwit, and ends the test unless it exits with code.
func (u *User) Expect(code int, args ...string) Result {
	u.t.Helper()
	result := u.Run(args...)
	if result.Code != code {
		u.t.Fatalf("procwit %s: exit %d, want %d\n%s%s", strings.Join(args, " "), result.Code, code, result.Stdout, result.Stderr)
	}
	return result
}
