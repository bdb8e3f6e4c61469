package scenarios

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Condition is something to wait for: a value of one of the types whose
// names begin with For. [Describe] spells one for a report.
//
// ForScreen, ForGone and ForReady need a terminal, and are refused at load without one.
type Condition interface{ condition() }

// ForOutput is met by Text (expanded, not empty) in the output since the last
// match, without escape sequences and without the terminal's echo. A line feed
// in Text matches a line end. On pipes both stdout and stderr count.
type ForOutput struct{ Text string }

// ForRegex is [ForOutput] for a regular expression; see [CompileRegex]. As, if
// set, names the variable that gets the first group, or else the whole match.
type ForRegex struct{ Regex, As string }

// ForScreen is met while Text (expanded) is on the visible screen.
type ForScreen struct{ Text string }

// ForGone is met while Text (expanded) is not on the visible screen.
type ForGone struct{ Text string }

// ForReady is met when the program is blocked on terminal input.
type ForReady struct{}

// ForStable is met when the screen, or on pipes the output, has been unchanged
// for the scenario's StableFor.
type ForStable struct{}

// ForExit is met when the program has ended.
type ForExit struct{}

// ForPort is met when a process of the run listens on Port. Port 0 is any port
// that is not a stand-in's, and fails when several fit. Process, if set, narrows
// the listeners. As, if set, names the variable that gets the number.
type ForPort struct {
	Port    int
	Process Invocation
	As      string
}

// ForFile is met when Path (expanded; relative to the working folder) exists
// and, if Contains (expanded) is set, holds that text.
type ForFile struct{ Path, Contains string }

// ForProcess is met when a process of the run has executed a program that fits.
type ForProcess struct{ Process Invocation }

// ForCall is met by a call of a shim that fits, and that no earlier wait took.
type ForCall struct{ Call Invocation }

// ForRequest is met by an HTTP request or a WebSocket handshake that fits, and
// that no earlier wait took. Method may be empty. Target (expanded) is a path,
// which may be followed by "?" and parameters that the query must hold.
type ForRequest struct{ Method, Target string }

// ForMessage is met by a message to the WebSocket stand-in that holds Text
// (expanded), and that no earlier wait took.
type ForMessage struct{ Text string }

// ForCheckpoint is the taking of a checkpoint. It occurs only in an [Order].
type ForCheckpoint struct{ Name string }

func (ForOutput) condition()     {}
func (ForRegex) condition()      {}
func (ForScreen) condition()     {}
func (ForGone) condition()       {}
func (ForReady) condition()      {}
func (ForStable) condition()     {}
func (ForExit) condition()       {}
func (ForPort) condition()       {}
func (ForFile) condition()       {}
func (ForProcess) condition()    {}
func (ForCall) condition()       {}
func (ForRequest) condition()    {}
func (ForMessage) condition()    {}
func (ForCheckpoint) condition() {}

// An Invocation picks out processes or shim calls by their argv: a program's
// name, and then words that must be among its arguments in that order. So
// "git commit" fits `/usr/bin/git -C repo commit -m x`.
type Invocation string

// Expand returns the invocation with its variables replaced.
func (i Invocation) Expand(lookup Lookup) Invocation { return Invocation(Expand(string(i), lookup)) }

// Matches says whether argv fits. A script goes by its own name as well as by
// its interpreter's.
func (i Invocation) Matches(argv []string) bool {
	words := strings.Fields(string(i))
	if len(words) == 0 || len(argv) == 0 {
		return false
	}
	if invokes(argv, words) {
		return true
	}
	script := slices.IndexFunc(argv[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	return script >= 0 && isInterpreter(argv[0]) && !hasInlineCode(argv[1:1+script]) && invokes(argv[1+script:], words)
}

func invokes(argv, words []string) bool {
	if argv[0] != words[0] && path.Base(argv[0]) != words[0] {
		return false
	}
	words = words[1:]
	for _, arg := range argv[1:] {
		if len(words) > 0 && arg == words[0] {
			words = words[1:]
		}
	}
	return len(words) == 0
}

func isInterpreter(program string) bool {
	switch strings.TrimRight(path.Base(program), "0123456789.") {
	case "sh", "bash", "dash", "zsh", "ksh", "fish", "python", "node", "perl", "ruby", "php", "lua":
		return true
	}
	return false
}

// hasInlineCode says that the word after an interpreter's flags is code, and no script.
func hasInlineCode(flags []string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool {
		return !strings.HasPrefix(flag, "--") && strings.HasSuffix(flag, "c")
	})
}

// CompileRegex compiles one of a scenario's regular expressions, in which ^ and
// $ also match at line ends and a variable's value stands for itself. lookup may be nil.
func CompileRegex(expression string, lookup Lookup) (*regexp.Regexp, error) {
	if lookup != nil {
		expression = Expand(expression, func(name string) (string, bool) {
			value, ok := lookup(name)
			return regexp.QuoteMeta(value), ok
		})
	}
	return regexp.Compile("(?m)" + expression)
}
