// Package text holds a document's text, and maps the protocol's positions onto it.
package text

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"github.com/procwit/procwit/lsp/internal/wire"
)

// An Encoding is the unit in which a [Position] counts characters.
type Encoding string

// The encodings. Any other value means UTF-16, the protocol's default.
const (
	UTF8  Encoding = "utf-8"
	UTF16 Encoding = "utf-16"
	UTF32 Encoding = "utf-32"
)

// Negotiated returns the encoding that a server chose in its result of initialize.
func Negotiated(result wire.Value) Encoding {
	var chosen struct {
		Capabilities struct {
			PositionEncoding Encoding `json:"positionEncoding"`
		} `json:"capabilities"`
		OffsetEncoding Encoding `json:"offsetEncoding"` // clangd's older extension
	}
	wire.Decode(result, &chosen)
	return cmp.Or(chosen.Capabilities.PositionEncoding, chosen.OffsetEncoding, UTF16)
}

// A Position is a place in a text. Both numbers start at 0.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

// A Range is the text from Start up to End.
type Range struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

// Units returns the length of text in the encoding.
func (e Encoding) Units(text []byte) int { return measure(text).units(e) }

// Advance returns how many bytes at the start of line make up at most units,
// and how many units are left over. It never splits a character.
func (e Encoding) Advance(line []byte, units int) (offset, left int) {
	for offset < len(line) && units > 0 {
		size, width := 1, 1
		if line[offset] >= utf8.RuneSelf {
			_, size = utf8.DecodeRune(line[offset:])
			width = extent{bytes: size, runes: 1, astral: size / 4}.units(e)
		}
		if width > units {
			return offset, 0
		}
		offset, units = offset+size, units-width
	}
	return offset, units
}

// An extent is the length of a text in every encoding.
type extent struct{ bytes, runes, astral int }

func measure(text []byte) extent {
	x := extent{bytes: len(text), runes: utf8.RuneCount(text)}
	if x.runes == x.bytes {
		return x
	}
	for _, r := range string(text) {
		if r > 0xFFFF {
			x.astral++
		}
	}
	return x
}

func (x extent) units(e Encoding) int {
	switch e {
	case UTF8:
		return x.bytes
	case UTF32:
		return x.runes
	default:
		return x.runes + x.astral
	}
}

// CutLine splits text at its first LF, CRLF or CR.
func CutLine(text []byte) (line, rest []byte, ended bool) {
	// Looking in windows keeps a text with only one kind of line end linear.
	const window = 256
	for start := 0; start < len(text); start += window {
		part := text[start:min(start+window, len(text))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return text[:start+cr], bytes.TrimPrefix(text[start+cr+1:], []byte{'\n'}), true
		}
		if end >= 0 {
			return text[:start+end], text[start+end+1:], true
		}
	}
	return text, nil, false
}

// Lines splits text into lines without their ends. There is always at least one.
func Lines(text []byte) [][]byte {
	lines := make([][]byte, 0, bytes.Count(text, []byte{'\n'})+1)
	for ended := true; ended; {
		var line []byte
		line, text, ended = CutLine(text)
		lines = append(lines, line)
	}
	return lines
}
