package scenarios

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// maxSide is the most columns or rows of a terminal.
const maxSide = 2000

// scalar is a form whose value is parsed from the spelling that the user wrote.
func scalar[T any](want string, parse func(string) (T, *Error), write func(T) *node, shape func() *schema) form[T] {
	return form[T]{
		read: func(n *node, into *T) (err *Error) {
			if n.Kind != yaml.ScalarNode || isMissing(n) {
				err = wrongShape(n, want)
				if want == "text" {
					err.Cure = `Put the text in quotes: without them YAML gives a meaning to ": ", " #" and leading punctuation. Empty text is "".`
				}
				return err
			}
			*into, err = parse(n.Value)
			return err.at(n.Line)
		},
		write:  func(value *T) *node { return write(*value) },
		schema: func(definitions) *schema { return shape() },
	}
}

func textOf[T ~string]() form[T] {
	return scalar("text", func(s string) (T, *Error) { return T(s), nil }, func(s T) *node { return textNode(string(s)) },
		func() *schema { return &schema{Types: []string{"string", "number", "boolean"}} })
}

func text() form[string] { return textOf[string]() }

func someText() form[string] {
	return text().where(func(s string) *Error {
		if s == "" {
			return problem("the text is empty").cure("Write some text, or remove the key.")
		}
		return nil
	}).refined(func(s *schema) { s.MinLength = new(1) })
}

func withoutNUL(s string) *Error {
	if strings.Contains(s, "\x00") {
		return problem("%s holds a NUL character", quote(s)).cure("Remove it: paths, arguments and variables cannot hold one.")
	}
	return nil
}

// label is a name for people, on one line.
func label() form[string] {
	return someText().where(func(s string) *Error {
		if strings.ContainsFunc(s, unicode.IsControl) {
			return problem("%s holds a line break or another control character", quote(s)).cure("Write it on one line.")
		}
		return nil
	})
}

func anyPath() form[string] { return someText().where(withoutNUL) }

// innerPath is a path that stays inside the workspace.
func innerPath() form[string] {
	return anyPath().where(func(path string) *Error {
		if !filepath.IsLocal(path) {
			return problem("%s leaves the workspace", quote(path)).cure(`Give a relative path without "..".`)
		}
		return nil
	})
}

// commandName is the name of a file in a folder on PATH.
func commandName() form[string] {
	return label().where(func(name string) *Error {
		if strings.Contains(name, "/") || name == "." || name == ".." || len(name) > 255 {
			return problem("%s is not the name of a command", quote(name)).cure("Give a name such as git, without a folder.")
		}
		return nil
	})
}

func invocation() form[Invocation] {
	return textOf[Invocation]().where(func(i Invocation) *Error {
		if strings.TrimSpace(string(i)) == "" {
			return problem("the program's name is empty").cure(`Write a name such as git, or "git commit".`)
		}
		return nil
	})
}

func regex() form[string] {
	return someText().where(func(expression string) *Error {
		// A variable's value is quoted when it is put in, so any word can stand for it.
		if _, err := syntax.Parse(Expand(expression, func(string) (string, bool) { return "x", true }), syntax.Perl); err != nil {
			return problem("%s", shorten(err.Error(), 200)).cure("Use Go's RE2 syntax, which has no look-around, inside single quotes.")
		}
		return nil
	})
}

func variableName() form[string] {
	return someText().where(func(name string) *Error {
		if strings.ContainsAny(name, "=\x00 \t\n*") {
			return problem("%s is not the name of a variable", quote(name)).cure("Give one whole name, such as LOG_LEVEL.")
		}
		if slices.Contains([]string{"HERE", "WORKSPACE", "HTTP_URL", "WS_URL"}, name) {
			return problem("procwit sets %s itself", name).cure("Choose another name.")
		}
		return nil
	})
}

// savedName follows `as`. Its value comes from the program, so it may not be a
// variable that decides what runs.
func savedName() form[string] {
	return variableName().where(func(name string) *Error {
		if namePrefix(name) != len(name) {
			return problem("%s cannot be written as ${NAME}", quote(name)).cure("Use letters, digits and _, and do not begin with a digit.")
		}
		family, _, _ := strings.Cut(name, "_")
		if slices.Contains([]string{"PATH", "HOME", "TMPDIR"}, name) || slices.Contains([]string{"LD", "DYLD", "PROCWIT"}, family) {
			return problem("a saved value may not replace %s", name).cure("Choose another name.")
		}
		return nil
	})
}

func enumSchema[T any](values ...T) *schema {
	s := &schema{}
	for _, value := range values {
		s.Enum = append(s.Enum, value)
	}
	return s
}

func choice[T ~string](what string, valid ...string) form[T] {
	return scalar("one of "+strings.Join(valid, ", "), func(s string) (T, *Error) {
		if !slices.Contains(valid, s) {
			return "", unknown(what, s, valid)
		}
		return T(s), nil
	}, func(s T) *node { return textNode(string(s)) }, func() *schema { return enumSchema(valid...) })
}

// convert is the form for a T that is written as a V.
func convert[T, V any](f form[V], from func(V) T, to func(T) V) form[T] {
	return form[T]{
		read: func(n *node, into *T) *Error {
			var value V
			err := f.read(n, &value)
			*into = from(value)
			return err
		},
		write:  func(value *T) *node { return f.write(new(to(*value))) },
		schema: f.schema,
	}
}

func parseBool(s string) (bool, *Error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, problem("%s is neither true nor false", quote(s)).cure("Write true or false.")
}

func boolean() form[bool] {
	return scalar("true or false", parseBool, func(b bool) *node { return word(strconv.FormatBool(b)) }, func() *schema { return &schema{Type: "boolean"} })
}

// onlyTrue is the value of a key that says everything by being there.
func onlyTrue[T any]() form[T] {
	f := boolean().where(func(b bool) *Error {
		if !b {
			return problem("only true has a meaning here").cure("Write true, or remove the step.")
		}
		return nil
	}).refined(func(s *schema) { *s = *enumSchema(true) })
	return convert(f, func(bool) (zero T) { return zero }, func(T) bool { return true })
}

func parseInteger(s string, least, most int) (int, *Error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < least || n > most {
		return 0, problem("%s is not a whole number from %d to %d", quote(s), least, most).cure("Write such a number, in decimal digits.")
	}
	return n, nil
}

func integerSchema(least, most int) *schema {
	return &schema{Type: "integer", Minimum: new(float64(least)), Maximum: new(float64(most))}
}

func integer(least, most int) form[int] {
	return scalar("a number", func(s string) (int, *Error) { return parseInteger(s, least, most) },
		func(n int) *node { return word(strconv.Itoa(n)) }, func() *schema { return integerSchema(least, most) })
}

// port is a number, or "any" for 0.
func port() form[int] {
	const highest = 65535
	return scalar("a port or any", func(s string) (int, *Error) {
		if s == "any" {
			return 0, nil
		}
		n, err := parseInteger(s, 1, highest)
		if err != nil {
			err.Cure = "Write the port's number, or `any` if the system chooses it."
		}
		return n, err
	}, func(n int) *node {
		if n == 0 {
			return word("any")
		}
		return word(strconv.Itoa(n))
	}, func() *schema { return anyOf(integerSchema(1, highest), enumSchema("any")) })
}

func duration() form[time.Duration] {
	return scalar("a time such as 5s", func(s string) (time.Duration, *Error) {
		d, err := time.ParseDuration(s)
		if err != nil || d < 0 {
			return 0, problem("%s is not a length of time", quote(s)).cure("Write a number with a unit and no space, such as 250ms, 5s or 1m30s.")
		}
		return d, nil
	}, func(d time.Duration) *node { return word(d.String()) }, func() *schema {
		return anyOf(&schema{Type: "string", Pattern: `^(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$`}, integerSchema(0, 0))
	})
}

func positiveDuration() form[time.Duration] {
	return duration().where(func(d time.Duration) *Error {
		if d == 0 {
			return problem("the time must be more than zero").cure("Write a time such as 30s, or remove the key.")
		}
		return nil
	})
}

func permissions() form[fs.FileMode] {
	return scalar("a mode such as 755", func(s string) (fs.FileMode, *Error) {
		mode, err := strconv.ParseUint(strings.TrimPrefix(s, "0o"), 8, 9)
		if err != nil {
			return 0, problem("%s is not a mode", quote(s)).cure("Write three octal digits, as for chmod: 644 or 755.")
		}
		return fs.FileMode(mode), nil
	}, func(mode fs.FileMode) *node { return textNode(fmt.Sprintf("%03o", uint32(mode))) },
		func() *schema { return &schema{Types: []string{"string", "integer"}, Pattern: `^(0o?)?[0-7]{1,3}$`} })
}

func signalNames() []string {
	return strings.Fields(`HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM CHLD CONT STOP TSTP
		TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO SYS`)
}

func parseSignal(s string) (string, *Error) {
	name := strings.TrimPrefix(strings.ToUpper(s), "SIG")
	if !slices.Contains(signalNames(), name) {
		return "", unknown("signal", s, signalNames())
	}
	return name, nil
}

func signalSchema() *schema {
	names := signalNames()
	for _, name := range names {
		names = append(names, "SIG"+name)
	}
	return enumSchema(names...)
}

func signal() form[string] {
	return scalar("a signal such as TERM", parseSignal, textNode, signalSchema)
}

func parseSize(s string) (Size, *Error) {
	cols, rows, _ := strings.Cut(strings.ToLower(s), "x")
	width, badWidth := parseInteger(cols, 1, maxSide)
	height, badHeight := parseInteger(rows, 1, maxSide)
	if badWidth != nil || badHeight != nil {
		return Size{}, problem("%s is not a terminal's size", quote(s)).cure("Write columns and rows such as 100x30, each from 1 to %d.", maxSide)
	}
	return Size{width, height}, nil
}

// String reads like "80x24".
func (s Size) String() string { return strconv.Itoa(s.Cols) + "x" + strconv.Itoa(s.Rows) }

func sizeSchema() *schema { return &schema{Type: "string", Pattern: `^[0-9]+[xX][0-9]+$`} }

func sizeFields() object[Size] {
	return fields(
		key("cols", "The number of columns.", func(s *Size) *int { return &s.Cols }, integer(1, maxSide)),
		key("rows", "The number of rows.", func(s *Size) *int { return &s.Rows }, integer(1, maxSide)))
}

func always[T any](*T) bool { return true }
