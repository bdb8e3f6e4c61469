package keeper

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
)

// A Command is a program to start.
type Command struct {
	// Path is absolute, as [LookPath] returns it. Argv[0] is passed as it is.
	Path string
	Argv []string
	Dir  string
	// Env is the whole environment.
	Env []string
	// Stdin, Stdout and Stderr default to the terminal if OnTerminal, and else to
	// the null device. The caller may close them once Spawn has returned.
	Stdin, Stdout, Stderr *os.File
	// OnTerminal runs it as the foreground job of the keeper's terminal.
	OnTerminal bool
	// Number marks the root of a side command in the events.
	Number int
}

// A Process is a program that a keeper started.
type Process struct {
	keeper    *Keeper
	pid       int
	tracing   capture.Tracing
	done      chan struct{}
	suspended chan struct{}
	status    capture.Status
	err       error
}

// Spawn starts a program, if the permit allows it and it is still the file
// that the permit was made for.
func (k *Keeper) Spawn(command Command) (*Process, error) {
	program, err := k.permit.Program(command.Path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(command.Path)
	if err != nil || !program.Same(info) {
		return nil, startError(command, errSwapped)
	}
	if err := k.Ready(); err != nil {
		return nil, err
	}
	fallback := k.slave
	if !command.OnTerminal {
		if fallback, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
			return nil, startError(command, err)
		}
		defer fallback.Close()
	}
	p := &Process{keeper: k, done: make(chan struct{}), suspended: make(chan struct{}, 1)}
	answer, err := k.link.await(k.link.postFor(p, request{Op: opSpawn, Spawn: &spawn{
		Path: capture.Text(command.Path), Dir: capture.Text(command.Dir), Argv: command.Argv, Env: command.Env,
		File: idOf(info), OnTerminal: command.OnTerminal, Number: command.Number,
	}}, cmp.Or(command.Stdin, fallback), cmp.Or(command.Stdout, fallback), cmp.Or(command.Stderr, fallback)))
	if err != nil {
		return nil, startError(command, err)
	}
	p.pid, p.tracing = answer.PID, answer.Tracing
	return p, nil
}

// errSwapped says that another file has taken the place of the one that was checked.
const errSwapped = syscall.ESTALE

func startError(command Command, cause error) error {
	failed := func(category, why string) *fault.Error {
		return fault.New(category, "cannot start %s: %s", command.Path, why)
	}
	switch {
	case errors.Is(cause, errSwapped):
		return failed(fault.Permission, "it changed after it was checked").Cure("Run the command again once the file has stopped changing.")
	case errors.Is(cause, syscall.ENOENT):
		return failed(fault.Input, "its interpreter, its loader or the working folder is missing").
			Cure("Check the #! line: it must name an installed program, and end in LF, not CRLF.")
	case errors.Is(cause, syscall.E2BIG):
		return failed(fault.Input, "its arguments and environment are too long").Cure("Pass large values in a file.")
	case errors.Is(cause, syscall.EINVAL):
		return failed(fault.Input, "an argument or variable holds a NUL byte").Cure("Remove it: no program can be given one.")
	case errors.Is(cause, syscall.EACCES), errors.Is(cause, syscall.ENOEXEC), errors.Is(cause, syscall.ETXTBSY):
		return failed(fault.Input, cause.Error()).Cure("Check that it is a finished program for this machine, and that you may run it in that folder.")
	case exhausted(cause):
		return failed(fault.System, cause.Error()).Cure(raiseLimits)
	}
	return failed(fault.System, cause.Error()).Cure("`procwit doctor` says what this machine lacks.")
}

// PID returns the process id, as the tree itself sees it.
func (p *Process) PID() int { return p.pid }

// Tracing returns how the process is observed.
func (p *Process) Tracing() capture.Tracing { return p.tracing }

// Done is closed once the process has ended, and the sink has had all events up to that.
func (p *Process) Done() <-chan struct{} { return p.done }

// Suspended delivers a value when the terminal's suspend key has stopped the process.
func (p *Process) Suspended() <-chan struct{} { return p.suspended }

// Status returns how the process ended, once it is done.
func (p *Process) Status() capture.Status { return p.status }

// Err returns, once the process is done, an error if its keeper died first.
func (p *Process) Err() error { return p.err }

// Signal signals the process. It fails with [os.ErrProcessDone] if that has ended.
func (p *Process) Signal(signal syscall.Signal) error { return p.signal(p.pid, signal) }

// SignalGroup signals the process group that the process leads.
func (p *Process) SignalGroup(signal syscall.Signal) error { return p.signal(-p.pid, signal) }

func (p *Process) signal(target int, signal syscall.Signal) error {
	_, err := p.keeper.call(request{Op: opSignal, PID: target, Signal: signal})
	if errors.Is(err, syscall.ESRCH) {
		return os.ErrProcessDone
	}
	return err
}

func (p *Process) end(status capture.Status, err error) {
	p.status, p.err = status, err
	close(p.done)
}

// LookPath finds a program as a shell in the folder dir would, with pathVariable
// as its PATH, and returns an absolute path. Links are left as they are.
func LookPath(name, pathVariable, dir string) (string, error) {
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		base, _ := filepath.Abs(dir)
		return base + "/" + strings.TrimPrefix(path, "./")
	}
	if strings.Contains(name, "/") {
		path := absolute(name)
		return path, checkRunnable(path)
	}
	for _, folder := range filepath.SplitList(pathVariable) {
		if path := absolute(cmp.Or(folder, ".") + "/" + name); name != "" && runnable(path) == nil {
			return path, nil
		}
	}
	return "", fault.New(fault.Input, "the program %q is not on PATH", name).
		Cure("Install it, or give its path, such as ./%s.", name)
}

func runnable(path string) error {
	if err := unix.Access(path, unix.X_OK); err != nil {
		return err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return syscall.EISDIR
	}
	return nil
}

func checkRunnable(path string) error {
	switch err := runnable(path); {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		return fault.New(fault.Input, "the program %s is not executable", path).Cure("Make it so with `chmod +x`, or name its interpreter first.")
	default:
		return fault.New(fault.Input, "cannot run %s: %w", path, err).Cure("Check the path, and build the program first if it needs that.")
	}
}
