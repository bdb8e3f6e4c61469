package scenarios

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// An Error says what is wrong with a scenario, where, and what to do about it.
type Error struct {
	Path string // of the file; empty if there is none
	Line int    // from 1; 0 if unknown
	// Key leads to the value at fault, such as "steps.wait.port".
	Key     string
	Message string
	Cure    string
	cause   error
}

func (e *Error) Error() string {
	place := e.Path
	switch {
	case e.Line > 0 && place != "":
		place += ":" + strconv.Itoa(e.Line)
	case e.Line > 0:
		place = "line " + strconv.Itoa(e.Line)
	}
	text := e.Message
	for _, prefix := range []string{e.Key, place} {
		if prefix != "" {
			text = prefix + ": " + text
		}
	}
	return text
}

func (e *Error) Unwrap() error { return e.cause }

// Category is always "input".
func (*Error) Category() string { return "input" }

// Remedy returns Cure.
func (e *Error) Remedy() string { return e.Cure }

func problem(format string, args ...any) *Error { return &Error{Message: fmt.Sprintf(format, args...)} }

func (e *Error) cure(format string, args ...any) *Error {
	e.Cure = fmt.Sprintf(format, args...)
	return e
}

// at gives the error a line, unless it has a more exact one.
func (e *Error) at(line int) *Error {
	if e != nil && e.Line == 0 {
		e.Line = line
	}
	return e
}

// under notes that the error arose in the value of key.
func (e *Error) under(key string) *Error {
	if e != nil {
		e.Key = strings.TrimSuffix(key+"."+e.Key, ".")
	}
	return e
}

// unknown reports a word that is none of the valid ones.
func unknown(what, word string, valid []string) *Error {
	err := problem("unknown %s %s", what, quote(word))
	if near := nearest(word, valid); near != "" {
		err.Message += "; did you mean " + quote(near) + "?"
	}
	return err.cure("Use one of: %s.", strings.Join(valid, ", "))
}

// nearest returns the valid word that was most likely meant, or "".
func nearest(word string, valid []string) string {
	const longestTypo = 40
	if len(word) > longestTypo {
		return ""
	}
	word = strings.ToLower(word)
	best, least := "", max(2, len(word)/3)+1
	for _, candidate := range valid {
		distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate))
		if distance < least && distance < max(len(word), len(candidate)) {
			best, least = candidate, distance
		}
	}
	return best
}

// quote shows a user's text in a message, cut to a readable length.
func quote(text string) string { return strconv.Quote(shorten(text, 60)) }

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	for most > 0 && !utf8.RuneStart(text[most]) {
		most--
	}
	return text[:most] + "…"
}
