package harness

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/screen"
	"github.com/procwit/procwit/scenarios"
)

// A console is the user's side of a recording.
type console struct {
	// display shows what the command writes to its terminal. It is stdout, unless
	// a person has redirected that and still watches stderr.
	display *os.File
	// keyboard is the user's terminal, if procwit is its foreground job.
	keyboard *os.File
	// eager takes the keyboard from the start. Otherwise procwit is part of a
	// pipeline, and leaves it to the others until the command wants it.
	eager bool
	// outputs are the files that the user has redirected procwit's output to.
	outputs []string

	mu     sync.Mutex
	cooked *term.State // while the keyboard is taken
	closed bool
}

func isTerminal(file *os.File) bool { return file != nil && term.IsTerminal(int(file.Fd())) }

// inForeground also holds for a terminal that does not control procwit, since reading that cannot stop it.
func inForeground(file *os.File) bool {
	if !isTerminal(file) {
		return false
	}
	group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
	return err != nil || group == syscall.Getpgrp()
}

func newConsole(options RecordOptions) *console {
	c := &console{display: options.Stdout}
	if !isTerminal(options.Stdout) && isTerminal(options.Stderr) && isTerminal(options.Stdin) {
		c.display = options.Stderr
	}
	switch {
	case options.Pipes || !isTerminal(c.display):
	case inForeground(options.Stdin):
		c.keyboard, c.eager = options.Stdin, c.display == options.Stdout
	case inForeground(c.display) && carriesData(options.Stdin):
		c.keyboard = c.display
	}
	for _, file := range []*os.File{options.Stdout, options.Stderr} {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			path, _ := filepath.EvalSymlinks("/dev/fd/" + strconv.Itoa(int(file.Fd())))
			c.outputs = append(c.outputs, path)
		}
	}
	return c
}

// writesTo says whether a file changes only because procwit's output goes there.
func (c *console) writesTo(path string) bool { return slices.Contains(c.outputs, path) }

func (c *console) size() capture.Size {
	if c.display != nil {
		if cols, rows, err := term.GetSize(int(c.display.Fd())); err == nil && cols > 0 && rows > 0 {
			return capture.Size{Cols: min(cols, screen.MaxSize), Rows: min(rows, screen.MaxSize)}
		}
	}
	return capture.Size{Cols: scenarios.DefaultCols, Rows: scenarios.DefaultRows}
}

// lendModes gives the command's terminal the user's settings, such as the erase key.
func (c *console) lendModes(t *terminal) {
	if c.eager {
		if m, err := modesOf(c.keyboard); err == nil {
			_ = m.applyTo(t.master) // the defaults do as well
		}
	}
}

// takeKeyboard makes every key reach the command's terminal as it is.
func (c *console) takeKeyboard() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cooked == nil && !c.closed && inForeground(c.keyboard) {
		c.cooked, _ = term.MakeRaw(int(c.keyboard.Fd())) // keys then come a line at a time
	}
}

// giveBack reports whether the keyboard was taken.
func (c *console) giveBack() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := c.cooked != nil
	if taken {
		_ = term.Restore(int(c.keyboard.Fd()), c.cooked) // it was hung up
		c.cooked = nil
	}
	return taken
}

func (c *console) restore() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.giveBack()
}

// suspend stops procwit's job as the command was stopped, and returns when the user resumes it.
func (c *console) suspend(signals <-chan os.Signal) {
	if !c.giveBack() {
		return
	}
	_ = syscall.Kill(0, syscall.SIGTSTP)
	// The stop comes a moment later, and not at all where no shell could resume the job.
	select {
	case <-signals:
	case <-time.After(quietEnough):
	}
	c.takeKeyboard()
}

// lineEnds undoes what a terminal does to line ends, for output that goes to a file or a pipe.
type lineEnds struct {
	show func([]byte)
	text []byte
	// returned says that the last carriage return is held back, as it may begin a line end.
	returned bool
}

func (l *lineEnds) write(output []byte) {
	if l.text = l.text[:0]; l.returned && output[0] != '\n' {
		l.text = append(l.text, '\r')
	}
	output, l.returned = bytes.CutSuffix(output, []byte("\r"))
	for more := true; more; {
		var line []byte
		line, output, more = bytes.Cut(output, []byte("\r\n"))
		if l.text = append(l.text, line...); more {
			l.text = append(l.text, '\n')
		}
	}
	l.show(l.text)
}

func (l *lineEnds) flush() {
	if l != nil && l.returned {
		l.show([]byte("\r"))
	}
}
