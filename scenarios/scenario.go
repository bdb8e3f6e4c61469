package scenarios

import (
	"io/fs"
	"path/filepath"
	"strings"
	"time"
)

// Suffix ends the name of every scenario that `procwit test` finds.
const Suffix = ".procwit.yaml"

// The defaults of a scenario.
const (
	DefaultCols      = 80
	DefaultRows      = 24
	DefaultTimeout   = 30 * time.Second
	DefaultSettle    = 100 * time.Millisecond
	DefaultStableFor = 50 * time.Millisecond
	DefaultGrace     = 2 * time.Second
)

// A Scenario says how to run a program, what to do to it, and what must come
// of that. [Load] and [New] fill in the defaults.
//
// Paths stay as they were written. A field that is said to be "from Here" goes
// through [Scenario.Resolve]; one that is said to be "expanded" goes through
// [Expand] at the moment of its use.
type Scenario struct {
	// Path is the file as it was named, for messages. It is empty for a
	// scenario that was built in Go.
	Path string
	// Here is the absolute folder of the file, or else the current folder.
	Here string
	// Source is the text of the file, without a byte order mark and with LF line ends.
	Source []byte

	// Name defaults to the file's name without its suffix.
	Name string
	Run  Command
	// Program is the name under which `versus` binds its commands, if the
	// scenario gives one. See [Scenario.ProgramName].
	Program string
	// Terminal is the first size of the terminal, and nil for a run on pipes.
	Terminal *Size
	// Stdin is what a run on pipes reads first. Input ends after it, unless the
	// steps send input too (see [Scenario.SendsInput]); then it ends at an
	// [EOF] step, or after the last step.
	Stdin Input

	// Copy is done first, so Files can replace what it brought. Neither goes with Dir.
	Copy  []Copy
	Files []File
	// Env is set over the fixed variables. Its values are expanded.
	Env []Variable

	// Timeout bounds the whole run.
	Timeout time.Duration
	// IdleTimeout, unless 0, bounds how long a wait may go on with no output.
	IdleTimeout time.Duration
	// Settle is how long descendants may outlive the program before they are leaks.
	Settle time.Duration
	// StableFor is how long a screen must be unchanged to count as still.
	StableFor time.Duration

	// Dir is a real folder (from Here) to work in, in place of a fresh workspace.
	Dir string
	// Write holds more writable roots, and Watch more folders for the
	// checkpoints (both from Here).
	Write, Watch []string
	// Ignore holds globs that the checkpoints leave out.
	Ignore []string
	// Inherit names variables that come from the caller. So does Secrets, whose values are masked.
	Inherit, Secrets []string
	Network          Network
	// Repeatable allows more than one run although Dir or Write names a real folder.
	Repeatable bool

	Normalize []Rule
	// Golden is what the key says. See [Scenario.NeedsGolden].
	Golden Golden

	Shims     []Shim
	HTTP      []HTTPRoute
	WebSocket []WebSocketRoute

	Steps []Step
	// Expect is nil if the scenario has no such key.
	Expect *Expect
}

// New returns a scenario that runs argv, with every default.
func New(argv ...string) *Scenario {
	s := defaults()
	s.Run.Argv = argv
	s.Here, _ = filepath.Abs(".") // without a current folder, paths just stay relative
	return &s
}

func defaults() Scenario {
	return Scenario{
		Terminal: &Size{DefaultCols, DefaultRows}, Network: Private,
		Timeout: DefaultTimeout, Settle: DefaultSettle, StableFor: DefaultStableFor,
	}
}

// Resolve makes a path that is relative to the scenario absolute. It leaves
// ".." in place, because only the file system knows where that leads after a link.
func (s *Scenario) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(s.Here, "/") + "/" + strings.TrimPrefix(path, "./")
}

// ProgramName returns the name under which `versus` binds its commands: Program,
// or else the first word of a run list. It is empty if there is neither.
func (s *Scenario) ProgramName() string {
	if s.Program != "" || len(s.Run.Argv) == 0 {
		return s.Program
	}
	return filepath.Base(s.Run.Argv[0])
}

// NeedsGolden says whether `procwit test` judges the scenario against a golden.
func (s *Scenario) NeedsGolden() bool { return s.Expect == nil || s.Golden.Wanted }

// SendsInput says whether any step writes to the program's input, or ends it.
func (s *Scenario) SendsInput() bool {
	for step := range Walk(s.Steps) {
		switch step.Action.(type) {
		case Type, Line, Paste, Secret, Press, EOF:
			return true
		}
	}
	return false
}

// A Command is a program with its arguments, or a shell string. Exactly one field is set.
type Command struct {
	// Argv is expanded. A first word that holds a slash is from Here; any other
	// is looked up in PATH.
	Argv []string
	// Shell runs under `sh -c`, and is never expanded.
	Shell string
}

// Words returns the argv to start.
func (c Command) Words(lookup Lookup) []string {
	if c.Shell != "" {
		return []string{"sh", "-c", c.Shell}
	}
	words := make([]string, len(c.Argv))
	for i, word := range c.Argv {
		words[i] = Expand(word, lookup)
	}
	return words
}

// Size is a terminal's size in cells.
type Size struct{ Cols, Rows int }

// Input is what a program on pipes reads. At most one field is set; with
// neither it reads nothing.
type Input struct {
	Text string // not expanded
	File string // from Here
}

// A File is written into the workspace, with its parent folders.
type File struct {
	// Path is relative and stays inside the workspace.
	Path    string
	Content string
	// Mode holds permission bits, or is 0 for the default. See [File.Perm].
	Mode fs.FileMode
}

// IsDir says whether the entry is a folder, which its path shows by ending in a slash.
func (f File) IsDir() bool { return strings.HasSuffix(f.Path, "/") }

// Perm returns Mode, or else 0755 for a folder or a script that begins with #!, or else 0644.
func (f File) Perm() fs.FileMode {
	switch {
	case f.Mode != 0:
		return f.Mode
	case f.IsDir() || strings.HasPrefix(f.Content, "#!"):
		return 0o755
	}
	return 0o644
}

// A Copy brings a file, or a folder with all that it holds, into the workspace.
type Copy struct {
	From string // from Here
	// To is what the scenario says, and may be empty. See [Copy.Target].
	To string
}

// Target returns the copy's own path, relative to the workspace. By default
// that is the last element of From, as with `cp -r FROM .`; a To that ends in a
// slash is the folder to put it in. "." merges a folder into the workspace.
func (c Copy) Target() string {
	if c.To == "" || strings.HasSuffix(c.To, "/") {
		return filepath.Join(c.To, filepath.Base(c.From))
	}
	return filepath.Clean(c.To)
}

// A Variable is one entry of the environment, or one header of a reply.
type Variable struct{ Name, Value string }

// Network says what a run may connect to.
type Network string

// The networks, from the narrowest.
const (
	Private  Network = "private" // the run's own listeners and stand-ins
	Loopback Network = "loopback"
	External Network = "external"
)

// A Rule hides a kind of difference from comparisons: a built-in rule by Name,
// or the matches of the regular expression Match, which stand for As. As may be empty.
type Rule struct{ Name, Match, As string }

// Golden is the `golden` key.
type Golden struct {
	// Wanted is set by `true` and by a list.
	Wanted bool
	// Dimensions are those to pin. Empty means all but processes.
	Dimensions []string
}
