// Package screen is a terminal emulator: it turns a program's output into the
// screen that a person would see, and into a transcript of all that was shown.
//
// The result never depends on how the bytes fall into writes, and no input
// makes it use unbounded memory. Columns and rows count from 0.
package screen

// MaxSize is the most columns, and the most rows, that a terminal has.
const MaxSize = 2000

// A Terminal emulates xterm. It is not safe for concurrent use.
type Terminal struct {
	// Reply gets the answer to each query. The bytes are valid during the call.
	Reply func([]byte)
	// OnLine gets each unwrapped line as it leaves the main screen, and the rest
	// at [Terminal.Flush]. The line is valid during the call.
	OnLine func(Line)
	// OnFrame gets the last picture of each spell on the alternate screen.
	OnFrame func([]Line)

	cols, rows  int
	main, alt   buffer
	grid        *buffer // the one on show
	top, bottom int     // the scroll region; bottom is past its last row
	cursor
	modes
	tabStops []bool
	last     rune // what REP repeats
	homed    bool // the latest control sequence sent the cursor to a fixed place

	parser  parser
	partial []byte // the start of a character that the next write completes
	extras  extraTable

	pending     lineBuilder // rows of a wrapped line that have left the screen
	beforeClear []Line      // the alternate screen before it was last cleared
}

// cursor is all that DECSC saves.
type cursor struct {
	// x equals cols after a character in the last column: the wrap is pending.
	x, y        int
	pen         cell
	origin      bool
	lineDrawing [2]bool // for G0 and G1
	shift       int     // which of the two is in use
}

type buffer struct {
	rows  []*row
	saved cursor
}

// New returns a blank terminal. Sizes are held between 1 and [MaxSize].
func New(cols, rows int) *Terminal {
	t := &Terminal{cols: clamp(cols, 1, MaxSize), rows: clamp(rows, 1, MaxSize)}
	t.main.rows = blankRows(t.rows)
	t.grid = &t.main
	t.softReset()
	t.resetTabStops()
	return t
}

func clamp(n, low, high int) int { return max(low, min(n, high)) }

// Write draws a program's output. It never fails.
func (t *Terminal) Write(p []byte) (int, error) {
	rest := p
	if len(t.partial) > 0 {
		rest = t.completeCharacter(rest)
	}
	for len(rest) > 0 {
		switch c := rest[0]; {
		case c == esc || t.parser.state != ground:
			n, action := t.parser.feed(rest)
			rest = rest[n:]
			t.perform(action)
		case c > del:
			rest = t.printUTF8(rest)
		case c < ' ' || c == del:
			rest = rest[1:]
			t.control(c)
		default:
			rest = t.printASCII(rest)
		}
	}
	return len(p), nil
}

func (t *Terminal) perform(action action) {
	switch action {
	case doControl:
		t.control(t.parser.final)
	case doEscape:
		t.escape()
	case doCSI:
		t.csi()
	case doString:
		t.controlString()
	}
}

func (t *Terminal) control(c byte) {
	switch c {
	case '\r':
		t.x = 0
	case '\n', '\v', '\f':
		t.settle()
		t.index()
		if t.newline {
			t.x = 0
		}
	case '\b':
		t.settle()
		t.x = max(t.x-1, 0)
	case '\t':
		t.tab()
	case bel:
		t.note("bell", "")
	case shiftOut:
		t.shift = 1
	case shiftIn:
		t.shift = 0
	}
}

func (t *Terminal) escape() {
	switch p := &t.parser; p.intermediate {
	case 0:
		t.plainEscape(p.final)
	case '(', ')':
		t.lineDrawing[p.intermediate-'('] = p.final == '0'
	case '#':
		if p.final == '8' {
			t.alignmentPattern()
		}
	}
}

func (t *Terminal) plainEscape(final byte) {
	switch final {
	case '7':
		t.grid.saved = t.cursor
	case '8':
		t.restoreCursor()
	case 'D':
		t.settle()
		t.index()
	case 'E':
		t.x = 0
		t.index()
	case 'H':
		t.tabStops[min(t.x, t.cols-1)] = true
	case 'M':
		t.settle()
		t.reverseIndex()
	case 'Z':
		t.reply(deviceAttributes)
	case 'c':
		t.reset()
	case '=', '>':
		t.applicationKeypad = final == '='
	}
}

// settle gives up a pending wrap.
func (t *Terminal) settle() { t.x = min(t.x, t.cols-1) }

func (t *Terminal) restoreCursor() {
	t.cursor = t.grid.saved
	t.x, t.y = min(t.x, t.cols-1), min(t.y, t.rows-1)
}

func (t *Terminal) softReset() {
	t.cursor, t.grid.saved = cursor{x: t.x, y: t.y}, cursor{}
	t.top, t.bottom = 0, t.rows
	t.autowrap, t.cursorVisible = true, true
	t.insert, t.applicationCursor, t.applicationKeypad = false, false, false
}

func (t *Terminal) reset() {
	t.leaveAlternate()
	t.pen, t.modes, t.last = cell{}, modes{}, 0
	t.clearScreen()
	t.x, t.y = 0, 0
	t.softReset()
	t.resetTabStops()
}
