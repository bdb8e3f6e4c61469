//go:build e2e

package suite_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
)

// The goldens are made here, since they hold the versions of the programs.
func TestE2ERealProgramsNeverFlake(t *testing.T) {
	needExamplePrograms(t)
	u, root := testkit.NewTester(t).Finding(testkit.Build(t, "picker", "testdata/picker", ".")), testkit.Root(t)
	paths := []string{"testdata/picker/picker.yaml"}
	for _, name := range []string{"bash", "python-repl", "node-repl", "vim", "less", "git", "server"} {
		paths = append(paths, "examples/"+name+".procwit.yaml")
	}
	for i, path := range paths {
		source := u.Read(filepath.Join(root, path))
		if strings.Contains(source, "sleep:") {
			t.Errorf("%s has a sleep step", path)
		}
		u.Write(strconv.Itoa(i)+"-"+strings.Split(filepath.Base(path), ".")[0]+".procwit.yaml", source+"golden: true\n")
	}
	u.Expect(0, "test", "--update")

	elsewhere := filepath.Join(t.TempDir(), "a second checkout, with a much longer path")
	if err := os.CopyFS(elsewhere, os.DirFS(u.Dir)); err != nil {
		t.Fatal(err)
	}
	u.In(elsewhere).Expect(0, "test")

	testkit.OccupyCores(t)
	t.Log(u.Expect(0, "test", "--repeat", strconv.Itoa(testkit.Repeats(25))).Stdout)
}
