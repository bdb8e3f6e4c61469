package testkit

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var backends struct {
	sync.Once
	Tracing, Confinement string
}

// NewTester returns a user who can run scenarios under the default grant, and
// see every process. Where the machine does not allow that, the test is [Lacking].
func NewTester(t testing.TB) *User {
	t.Helper()
	u := NewUser(t)
	backends.Do(func() {
		found := Decode[struct{ Tracing, Confinement string }](t, u.Run("doctor", "--json").Stdout)
		backends.Tracing, backends.Confinement = found.Tracing, found.Confinement
	})
	if backends.Tracing != "events" || backends.Confinement == "none" {
		Lacking(t, "needs event tracing and confinement: see procwit doctor")
	}
	return u
}

// Finding returns the same user with the folders of some programs first on PATH.
func (u *User) Finding(programs ...string) *User {
	var dirs []string
	for _, program := range programs {
		dirs = append(dirs, filepath.Dir(program))
	}
	return u.With("PATH=" + strings.Join(append(dirs, u.Getenv("PATH")), ":"))
}

// Read returns the content of a file. A relative name is from the project folder.
func (u *User) Read(name string) string {
	u.t.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(u.Dir, name)
	}
	content, err := os.ReadFile(name)
	if err != nil {
		u.t.Fatal(err)
	}
	return string(content)
}

// OccupyCores keeps every core busy until the test ends.
func OccupyCores(t testing.TB) {
	var over atomic.Bool
	var spinners sync.WaitGroup
	for range runtime.NumCPU() {
		spinners.Go(func() {
			for !over.Load() {
				continue
			}
		})
	}
	t.Cleanup(func() {
		over.Store(true)
		spinners.Wait()
	})
}

// Repeats returns usual, or else the number in TESTKIT_REPEATS, for a longer hunt for flakes.
func Repeats(usual int) int {
	if n, err := strconv.Atoi(os.Getenv("TESTKIT_REPEATS")); err == nil {
		return n
	}
	return usual
}
