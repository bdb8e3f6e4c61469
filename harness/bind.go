package harness

import (
	"debug/elf"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/keeper"
)

// A Binding makes a command stand for a program, so that one scenario can run
// two implementations.
type Binding struct {
	// Name is what the scenario calls the program.
	Name string
	// Argv is the command, which gets the program's arguments after its own. Its
	// first word is found from the caller's PATH and current folder.
	Argv []string
}

func (b *Binding) lookPath(caller environment) (string, error) {
	if len(b.Argv) == 0 || b.Name == "" || strings.Contains(b.Name, "/") {
		return "", fault.New(fault.Usage, "a binding needs a command, and a name without a slash").Cure("Give the scenario a `program` key.")
	}
	return keeper.LookPath(b.Argv[0], caller.get("PATH"), ".")
}

// A bound is a binding in its place in a run's folder.
type bound struct {
	name, dir string
	// linked says that it is a link to the program, and not a script that runs it.
	linked bool
}

func (b *Binding) install(run string, caller environment, tracing capture.Tracing) (*bound, error) {
	path, err := b.lookPath(caller)
	if err != nil {
		return nil, err
	}
	installed := &bound{name: b.Name, dir: filepath.Join(run, "bound")}
	if err := os.Mkdir(installed.dir, 0o755); err != nil {
		return nil, errNoRoom(err)
	}
	// Through a link a program calls itself by the bound name, as its rival does.
	// Sampling could miss that it ran, where the script leaves a mark.
	if installed.linked = len(b.Argv) == 1 && keeper.TriesTracing(tracing) && runsUnderAnyName(path); installed.linked {
		err = os.Symlink(path, installed.path())
	} else {
		script := "#!/bin/sh\n: >" + shellquote.Join(installed.mark()) + "\nexec " + shellquote.Join(append([]string{path}, b.Argv[1:]...)...) + " \"$@\"\n"
		err = writeExecutable(installed.path(), script)
	}
	if err != nil {
		return nil, errNoRoom(err)
	}
	return installed, nil
}

func (b *bound) path() string { return filepath.Join(b.dir, b.name) }
func (b *bound) mark() string { return b.dir + ".ran" }

func writeExecutable(path, content string) error {
	defer holdOffForks()()
	return errors.Join(os.WriteFile(path, []byte(content), 0o755), os.Chmod(path, 0o755))
}

// runsUnderAnyName rules out scripts and virtual environments, which find their
// files from their path, and multi-call programs, which act on their name.
func runsUnderAnyName(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.Base(resolved) != filepath.Base(path) {
		return false
	}
	if _, err := os.Stat(filepath.Join(path, "..", "..", "pyvenv.cfg")); err == nil {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	magic, _ := io.ReadAll(io.LimitReader(file, int64(len(elf.ELFMAG))))
	return string(magic) == elf.ELFMAG
}

// ran must be asked while the run's folder is still there.
func (b *bound) ran(facts *capture.Facts) bool {
	if b == nil {
		return false
	}
	if !b.linked {
		_, err := os.Stat(b.mark())
		return err == nil
	}
	return slices.ContainsFunc(facts.Processes, func(p *capture.Process) bool {
		return slices.ContainsFunc(p.Programs, func(argv capture.Argv) bool {
			return len(argv) > 0 && (argv[0] == b.name || argv[0] == b.path())
		})
	})
}
