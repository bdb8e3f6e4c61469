package normalize

import "bytes"

const escape = 0x1b

// maxGap bounds what may stand between two characters of one secret.
const maxGap = 4096

// A filler is something that a terminal program may put inside a word.
type filler int

const (
	noFiller   filler = iota
	unfinished        // the text ends before it can be told
	styling           // an escape sequence that leaves the cursor where it is
	padding           // a blank, or a piece of a frame
	back              // a carriage return or a backspace
	move              // a line feed, or a sequence that moves the cursor
)

// fillerAt returns the filler at the start of text, and its size.
func fillerAt(text []byte) (filler, int) {
	if len(text) == 0 {
		return unfinished, 0
	}
	switch c := text[0]; {
	case c == escape:
		return sequenceAt(text)
	case c == '\r' || c == '\b':
		return back, 1
	case c == '\n':
		return move, 1
	case c == ' ' || c == '\t' || c == '|':
		return padding, 1
	case c < ' ':
		return styling, 1
	case c != 0xe2:
		return noFiller, 0
	case len(text) < 3:
		return unfinished, 0
	case text[1] == 0x94 || text[1] == 0x95: // box drawing, U+2500 to U+257F
		return padding, 3
	}
	return noFiller, 0
}

func sequenceAt(text []byte) (filler, int) {
	if len(text) < 2 {
		return unfinished, 0
	}
	window := text[:min(len(text), maxGap)]
	kind, end := styling, 1
	switch text[1] {
	case '[':
		for end = 2; end < len(window) && window[end] >= ' ' && window[end] < '@'; {
			end++
		}
		if end < len(window) && bytes.IndexByte([]byte("ABCDEFGHSTdf`"), window[end]) >= 0 {
			kind = move
		}
	case ']', 'P', '_', '^', 'X':
		for end = 2; end < len(window) && window[end] != '\a' && window[end] != escape; {
			end++
		}
		if end < len(window) && window[end] == escape {
			return styling, end // its terminator is a sequence of its own
		}
	case 'D', 'E', 'M':
		kind = move
	default:
		for end < len(window) && window[end] >= ' ' && window[end] < '0' {
			end++
		}
	}
	switch {
	case end < len(window):
		return kind, end + 1
	case len(window) == maxGap:
		return noFiller, 0
	}
	return unfinished, 0
}

// A gap sums up the fillers between two characters.
type gap struct {
	size                int
	padded, back, moved bool
}

func (g *gap) add(kind filler, size int) {
	g.size += size
	g.padded = g.padded || kind == padding
	g.back = g.back || kind == back
	g.moved = g.moved || kind == move
}

func (g gap) wraps() bool { return g.back || g.moved }
