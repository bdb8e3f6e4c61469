package screen

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Cell is one column of one row, as it is seen.
type Cell struct {
	// Text is a character with its combining marks, or a byte that is not UTF-8.
	Text string
	// Width is 2 for a wide character, and 0 for the column that it covers.
	Width int
	Style Style
}

// Size returns the number of columns and rows.
func (t *Terminal) Size() (cols, rows int) { return t.cols, t.rows }

// Cursor returns where the cursor is.
func (t *Terminal) Cursor() (col, row int) { return min(t.x, t.cols-1), t.y }

// seen drops from a cell what makes no difference to the eye, such as whether a
// blank was printed or erased. Programs choose between those as they repaint.
func (t *Terminal) seen(c cell) cell {
	if !c.blank() {
		return c
	}
	if c.look.attrs()&(Inverse|Underlined|Strike|Overline) == 0 && t.extras.get(c.extra).marks == "" {
		return cell{look: c.look & backgroundMask}
	}
	c.char = ' '
	return c
}

// seenCells returns a row up to the last cell that shows anything.
func (t *Terminal) seenCells(y int) []cell {
	cells := t.grid.rows[y].cells
	for len(cells) > 0 && t.seen(cells[len(cells)-1]) == (cell{}) {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func (t *Terminal) showsNothing() bool {
	return !slices.ContainsFunc(t.grid.rows, func(r *row) bool {
		return slices.ContainsFunc(r.cells, func(c cell) bool { return !c.blank() })
	})
}

// Cells returns a row, without the plain blanks at its end.
func (t *Terminal) Cells(row int) []Cell {
	source := t.seenCells(row)
	cells := make([]Cell, len(source))
	var text []byte
	for x, c := range source {
		c = t.seen(c)
		text = t.appendCell(text[:0], c)
		cells[x] = Cell{Text: string(text), Width: 1, Style: t.styleOf(c)}
		if c.char&wideFlag != 0 {
			cells[x].Width = 2
		} else if c.char == tailFlag {
			cells[x].Width = 0
		}
	}
	return cells
}

// Lines returns every row with its styles. Two screens that look alike have
// equal lines however they were drawn: there are no tabs or plain trailing blanks.
func (t *Terminal) Lines() []Line {
	lines := make([]Line, t.rows)
	for y := range lines {
		var b lineBuilder
		for _, c := range t.seenCells(y) {
			t.addCell(&b, t.seen(c))
		}
		lines[y] = b.Line
	}
	return lines
}

// appendText is appendCell for text that must be UTF-8.
func (t *Terminal) appendText(text []byte, c cell) []byte {
	if c.char&invalidFlag != 0 {
		c.char = utf8.RuneError
	}
	return t.appendCell(text, c)
}

// Text returns every row without trailing blanks. A byte that is not UTF-8 becomes U+FFFD.
func (t *Terminal) Text() []string {
	rows := make([]string, t.rows)
	var text []byte
	for y, r := range t.grid.rows {
		text = text[:0]
		for _, c := range r.cells {
			text = t.appendText(text, c)
		}
		rows[y] = string(bytes.TrimRight(text, " "))
	}
	return rows
}

// Contains reports whether [Terminal.Find] finds text.
func (t *Terminal) Contains(text string) bool {
	_, _, ok := t.Find(text)
	return ok
}

// Find returns where text first begins on the screen. It may run across a soft
// wrap. A newline in it matches the end of a row, whatever blanks come before.
func (t *Terminal) Find(text string) (col, row int, ok bool) {
	parts := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i := range parts[:len(parts)-1] {
		parts[i] = strings.TrimRight(parts[i], " ")
	}
	wanted, multiline := []byte(strings.Join(parts, "\n")), len(parts) > 1
	if col, row, ok = t.find(wanted, true, multiline); !ok && multiline {
		return t.find(wanted, false, true)
	}
	return col, row, ok
}

func (t *Terminal) find(wanted []byte, unwrap, trim bool) (col, row int, ok bool) {
	page, starts := make([]byte, 0, (t.cols+1)*t.rows), make([]int, t.rows)
	for y, r := range t.grid.rows {
		starts[y] = len(page)
		joined := unwrap && r.wrapped
		for x := range t.cols {
			if c := r.at(x); c.char != paddingFlag || !joined || x < t.cols-1 {
				page = t.appendText(page, c)
			}
		}
		if !joined {
			if trim {
				page = page[:max(starts[y], len(bytes.TrimRight(page, " ")))]
			}
			page = append(page, '\n')
		}
	}
	offset := bytes.Index(page, wanted)
	if offset < 0 {
		return 0, 0, false
	}
	row, _ = slices.BinarySearch(starts, offset+1)
	row--
	for page = page[:0]; col < t.cols-1; col++ {
		if page = t.appendText(page, t.grid.rows[row].at(col)); len(page) > offset-starts[row] {
			break
		}
	}
	return col, row, true
}

// Fingerprint digests what is seen, without the cursor. Painting the same
// picture again leaves it equal.
func (t *Terminal) Fingerprint() uint64 {
	digest := uint64(t.cols)
	for y := range t.rows {
		digest = mix(digest, t.RowFingerprint(y))
	}
	return digest
}

// RowFingerprint is [Terminal.Fingerprint] for one row.
func (t *Terminal) RowFingerprint(row int) uint64 {
	var digest uint64
	for _, c := range t.seenCells(row) {
		c = t.seen(c)
		digest = mix(mix(digest, uint64(c.char)), uint64(c.look))
		if c.extra != 0 {
			more := t.extras.get(c.extra)
			digest = mix(mixString(mixString(digest, more.marks), more.link), uint64(more.underline))
		}
	}
	return digest
}

// mix is a quick hash that is the same in every run, as digests in goldens must be.
func mix(digest, value uint64) uint64 {
	digest = (digest ^ value + 1) * 0x9e3779b97f4a7c15
	return digest ^ digest>>29
}

func mixString(digest uint64, text string) uint64 {
	for i := range len(text) {
		digest = mix(digest, uint64(text[i]))
	}
	return mix(digest, uint64(len(text)))
}
