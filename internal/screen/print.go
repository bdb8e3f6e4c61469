package screen

import (
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

// maxMarks is how many bytes of combining characters one cell holds.
const maxMarks = 64

// lineDrawingSet is DEC's special graphics, for the characters from _ to ~.
var lineDrawingSet = [...]rune{
	' ', '◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼',
	'⎺', '⎻', '─', '⎼', '⎽', '├', '┤', '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
}

// RuneWidth returns how many columns a character takes: 0, 1 or 2. As with
// wcwidth, its neighbours and the locale make no difference.
func RuneWidth(r rune) int {
	switch {
	case r >= 0x1f3fb && r <= 0x1f3ff: // skin tones
		return 2
	case r > del && r < 0xa0:
		return 0
	case r == 0xad, r >= 0x1f1e6 && r <= 0x1f1ff: // the soft hyphen, halves of flags
		return 1
	case r >= 0x1160 && r <= 0x11ff, r >= 0xd7b0 && r <= 0xd7ff: // the vowels and final consonants of a Hangul syllable
		return 0
	}
	return displaywidth.Options{}.Rune(r)
}

// widths holds RuneWidth plus 1 for the characters of the first plane that have been met.
var widths [1 << 16]atomic.Uint32

func cachedWidth(r rune) int {
	if int(r) >= len(widths) {
		return RuneWidth(r)
	}
	known := widths[r].Load()
	if known == 0 {
		known = uint32(RuneWidth(r)) + 1
		widths[r].Store(known)
	}
	return int(known) - 1
}

// printASCII prints from the start of p, which is printable ASCII, as far as
// the row goes, and returns the rest. Floods of output spend their time here.
func (t *Terminal) printASCII(p []byte) []byte {
	if t.x >= t.cols || t.insert || t.lineDrawing[t.shift] {
		r := rune(p[0])
		if t.lineDrawing[t.shift] && r >= '_' {
			r = lineDrawingSet[r-'_']
		}
		t.print(r)
		return p[1:]
	}
	r := t.rowToPrintOn()
	text := p[:min(len(p), t.cols-t.x)]
	cells, pen := r.cells[t.x:t.x+len(text)], t.pen
	n := 0
	for ; n < len(text) && text[n]-' ' < del-' '; n++ {
		pen.char = uint32(text[n])
		cells[n] = pen
	}
	t.last = rune(text[n-1])
	t.printed(r, t.x+n)
	return p[n:]
}

// rowToPrintOn returns the cursor's row, with cells up to the cursor and capacity up to the edge.
func (t *Terminal) rowToPrintOn() *row {
	r := t.grid.rows[t.y]
	if cap(r.cells) < t.cols {
		r.cells = slices.Grow(r.cells, t.cols-len(r.cells))
	}
	if t.x < len(r.cells) {
		r.split(t.x)
	} else {
		r.extend(t.x)
	}
	return r
}

// printed moves the cursor to end, after the cells before it were written.
func (t *Terminal) printed(r *row, end int) {
	t.x = end
	if end >= len(r.cells) {
		r.cells = r.cells[:end]
	} else if r.cells[end].char == tailFlag {
		r.cells[end] = cell{look: r.cells[end].look}
	}
}

// printUTF8 prints p up to its next ASCII byte, and returns the rest.
func (t *Terminal) printUTF8(p []byte) []byte {
	for len(p) > 0 && p[0] >= utf8.RuneSelf {
		if n := t.printFitting(p); n > 0 {
			p = p[n:]
			continue
		}
		r, size := utf8.DecodeRune(p)
		switch {
		case size > 1:
			t.print(r)
		case !utf8.FullRune(p):
			t.partial = append(t.partial[:0], p...)
			return nil
		default:
			t.put(invalidFlag|uint32(p[0]), 1)
		}
		p = p[size:]
	}
	return p
}

// printFitting is a short cut for the leading characters of p that are not ASCII,
// have a width and fit in the row. It returns how many bytes they take.
func (t *Terminal) printFitting(p []byte) int {
	if t.insert {
		return 0
	}
	var r *row
	n, x, pen := 0, t.x, t.pen
	for n < len(p) && p[n] >= utf8.RuneSelf {
		char, size := utf8.DecodeRune(p[n:])
		width := cachedWidth(char)
		if size == 1 || width == 0 || x+width > t.cols {
			break
		}
		if r == nil {
			r = t.rowToPrintOn()
		}
		place(r.cells[x:x+width], pen, uint32(char))
		n, x, t.last = n+size, x+width, char
	}
	if r != nil {
		t.printed(r, x)
	}
	return n
}

// place writes a character in its one or two cells.
func place(cells []cell, pen cell, char uint32) {
	if len(cells) == 2 {
		cells[1], char = cell{tailFlag, pen.extra, pen.look}, char|wideFlag
	}
	cells[0] = cell{char, pen.extra, pen.look}
}

// completeCharacter continues the character that the last write ended in.
func (t *Terminal) completeCharacter(p []byte) []byte {
	for len(p) > 0 && !utf8.RuneStart(p[0]) && !utf8.FullRune(t.partial) {
		t.partial, p = append(t.partial, p[0]), p[1:]
	}
	if len(p) > 0 || utf8.FullRune(t.partial) {
		t.printPartial()
	}
	return p
}

func (t *Terminal) printPartial() {
	if r, size := utf8.DecodeRune(t.partial); size > 1 {
		t.print(r)
	} else {
		for _, b := range t.partial {
			t.put(invalidFlag|uint32(b), 1)
		}
	}
	t.partial = t.partial[:0]
}

func (t *Terminal) print(r rune) {
	switch width := RuneWidth(r); {
	case r > del && r < 0xa0: // C1 controls, which terminals disagree about
		t.note("control", string(r))
	case width == 0:
		t.combine(r)
	default:
		t.last = r
		t.put(uint32(r), min(width, t.cols))
	}
}

func (t *Terminal) put(char uint32, width int) {
	if t.x+width > t.cols {
		t.wrap(width)
	}
	if t.insert {
		t.insertBlanks(width)
	}
	r := t.rowToPrintOn()
	place(r.cells[t.x:t.x+width], t.pen, char)
	t.printed(r, t.x+width)
}

// wrap makes room for a character that does not fit in the row.
func (t *Terminal) wrap(width int) {
	if !t.autowrap {
		t.x = t.cols - width
		return
	}
	r := t.grid.rows[t.y]
	if t.x < t.cols {
		r.fill(t.x, t.cols, cell{char: paddingFlag, look: t.blank().look})
	}
	r.wrapped, t.x = true, 0
	t.index()
}

// combine adds a character without width to the one before the cursor.
func (t *Terminal) combine(mark rune) {
	r, x := t.grid.rows[t.y], t.x-1
	if x < 0 {
		t.note("zero-width", string(mark))
		return
	}
	r.extend(t.x)
	if r.cells[x].char == tailFlag {
		x--
	}
	if r.cells[x].blank() {
		r.cells[x].char = ' '
	}
	if more := t.extras.get(r.cells[x].extra); len(more.marks) < maxMarks {
		more.marks += string(mark)
		r.cells[x].extra = t.internExtra(more)
	}
}

// repeat performs REP, for at most a screenful.
func (t *Terminal) repeat(n int) {
	if t.last != 0 {
		for range min(n, t.cols*t.rows) {
			t.print(t.last)
		}
	}
}
