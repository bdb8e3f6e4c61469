package faulty

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A Position is a place in a text, as the protocol counts.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

// Places lists each place between two characters of a text, other than inside a
// CRLF, as an offset and as a position. It is the slow and plain way to count.
func Places(text, encoding string) (offsets []int, positions []Position) {
	var at Position
	for offset, r := range text + "\x00" {
		inCRLF := r == '\n' && strings.HasSuffix(text[:offset], "\r")
		if inCRLF {
			continue
		}
		offsets, positions = append(offsets, offset), append(positions, at)
		switch {
		case r == '\n' || r == '\r':
			at = Position{Line: at.Line + 1}
		case encoding == "utf-8":
			at.Character += utf8.RuneLen(r)
		case encoding == "utf-32":
			at.Character++
		default:
			at.Character += utf16.RuneLen(r)
		}
	}
	return offsets, positions
}
