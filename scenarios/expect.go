package scenarios

import (
	"io/fs"
	"strconv"
	"strings"
)

// Expect is what must be true of a run once it has ended. Nothing in it is expanded.
type Expect struct {
	// Exit is nil if the scenario does not say.
	Exit *Exit
	// Output is about all that the program printed: on a terminal without
	// escape sequences and echo and with LF line ends, on pipes both streams.
	Output []TextCheck
	// Screen is about the final screen: its rows without trailing blanks, joined
	// by LF, without the empty rows at the end. It needs a terminal.
	Screen []TextCheck
	// Stdout and Stderr are about exact bytes. They need pipes.
	Stdout, Stderr []TextCheck
	Files          []FileCheck
	// Ran must each fit some exec of the run, and NeverRan none.
	Ran, NeverRan []ProcessCheck
	// Ports is nil if the scenario does not say.
	Ports *PortsCheck
	Calls []CallCheck
	Order []Order
	// AllowLeaks keeps leaked processes from failing the run.
	AllowLeaks bool
}

// Exit is how a program must end: by Signal if that is set, else as Class says
// if that is set, else with Code.
type Exit struct {
	Line   int
	Code   int
	Signal string // in capitals and without "SIG"
	Class  ExitClass
}

// An ExitClass stands for many exit statuses.
type ExitClass string

// The classes.
const (
	AnyExit     ExitClass = "any"     // any code or signal
	NonzeroExit ExitClass = "nonzero" // any code but 0, and no signal
)

// Accepts says whether a program may end with code, or by signal if that is not empty.
func (e Exit) Accepts(code int, signal string) bool {
	switch e.Class {
	case AnyExit:
		return true
	case NonzeroExit:
		return signal == "" && code != 0
	}
	return signal == e.Signal && (signal != "" || code == e.Code)
}

// String reads "exit 1", "signal TERM" or "exit nonzero".
func (e Exit) String() string {
	switch {
	case e.Signal != "":
		return "signal " + e.Signal
	case e.Class != "":
		return "exit " + string(e.Class)
	}
	return "exit " + strconv.Itoa(e.Code)
}

// A Relation is how a [TextCheck] compares.
type Relation string

// The relations, spelled as their keys.
const (
	Contains Relation = "contains" // Text occurs
	Lacks    Relation = "lacks"    // Text does not occur
	Equals   Relation = "equals"   // Text is the whole
	Matches  Relation = "regex"    // the regular expression Text matches somewhere; see [CompileRegex]
)

// A TextCheck is one demand on some text. Several are independent of each other.
type TextCheck struct {
	Line     int
	Relation Relation
	Text     string
}

// Holds says whether text meets the check.
func (c TextCheck) Holds(text string) bool {
	switch c.Relation {
	case Lacks:
		return !strings.Contains(text, c.Text)
	case Equals:
		return text == c.Text
	case Matches:
		expression, err := CompileRegex(c.Text, nil)
		return err == nil && expression.MatchString(text)
	}
	return strings.Contains(text, c.Text)
}

// String reads like `contains "created demo"`.
func (c TextCheck) String() string { return string(c.Relation) + " " + strconv.Quote(c.Text) }

// A FileCheck is about a path as the run leaves it, whether the run changed it or not.
type FileCheck struct {
	Line int
	// Path is relative to the working folder, or absolute.
	Path string
	// Absent says that nothing may be there; no other field is then set.
	// Otherwise something must be: a file, a folder, or even a dangling link.
	Absent bool
	// Content needs a regular file.
	Content []TextCheck
	// Mode, if set, is the permission bits.
	Mode *fs.FileMode
}

// A ProcessCheck is one entry of `ran` or `never_ran`.
type ProcessCheck struct {
	Line    int
	Process Invocation
}

// A PortsCheck says on which ports the run must have listened at some time,
// without those of stand-ins. Each entry needs a port of its own; 0 is any
// port. Further ports are fine, but an empty list means none at all.
type PortsCheck struct {
	Line  int
	Ports []int
}

// A CallCheck counts the calls of stand-ins that fit Call, which is a
// [ForCall], a [ForRequest] or a [ForMessage].
type CallCheck struct {
	Line int
	Call Condition
	// Times is the exact count. If it is nil there must be at least one.
	Times *int
}

// An Order lists events that must all occur, each after the one before it;
// others may lie between. An event is a [ForOutput], [ForProcess] (an exec),
// [ForPort] (without As; here any port fits 0), [ForCall], [ForRequest],
// [ForMessage], [ForCheckpoint] or [ForExit].
type Order struct {
	Line   int
	Events []Condition
}
