package screen

import "slices"

// A cell holds no pointer, so that rows are cheap to write and to move.
type cell struct {
	// char is a character or an invalid byte, with the flags below. It is 0
	// where nothing was printed, and '\t' where a tab began.
	char  uint32
	extra uint32 // index in the extraTable
	look  look
}

const (
	runeMask    = 1<<21 - 1
	wideFlag    = 1 << 21 // the left half of a wide character
	tailFlag    = 1 << 22 // its right half
	invalidFlag = 1 << 23 // a byte that is not UTF-8
	paddingFlag = 1 << 24 // the last column, which a wide character could not use
)

// blank reports whether the cell shows no character.
func (c cell) blank() bool {
	return c.char == 0 || c.char == ' ' || c.char == '\t' || c.char == paddingFlag
}

// look packs a cell's two colours and its attributes.
type look uint64

const (
	colorBits      = 26
	foregroundMask = look(1<<colorBits - 1)
	backgroundMask = foregroundMask << colorBits
	attrShift      = 2 * colorBits
)

func (l look) attrs() Attrs { return Attrs(l >> attrShift) }

// A row is as long as its last used cell, so that clearing it costs nothing.
type row struct {
	cells   []cell
	wrapped bool // its line goes on in the next row
	notes   []note
}

func blankRows(n int) []*row {
	store, rows := make([]row, n), make([]*row, n)
	for i := range rows {
		rows[i] = &store[i]
	}
	return rows
}

func (r *row) at(x int) cell {
	if x < len(r.cells) {
		return r.cells[x]
	}
	return cell{}
}

// extend makes the row at least n cells long.
func (r *row) extend(n int) {
	if missing := n - len(r.cells); missing > 0 {
		r.cells = append(r.cells, make([]cell, missing)...)
	}
}

// split blanks a wide character that straddles the left edge of column x.
func (r *row) split(x int) {
	if x < len(r.cells) && r.cells[x].char == tailFlag {
		r.cells[x-1], r.cells[x] = cell{look: r.cells[x-1].look}, cell{look: r.cells[x].look}
	}
}

// fill sets the cells from start up to end to blank.
func (r *row) fill(start, end int, blank cell) {
	r.split(start)
	r.split(end)
	if blank == (cell{}) && end >= len(r.cells) {
		r.cells = r.cells[:min(start, len(r.cells))]
		return
	}
	r.extend(end)
	for x := start; x < end; x++ {
		r.cells[x] = blank
	}
}

// used returns the cells up to the last that was printed or coloured.
func (r *row) used() []cell {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == (cell{}) {
		n--
	}
	return r.cells[:n]
}

// extra is what is too rare, or too large, to keep in every cell.
type extra struct {
	marks     string // combining characters
	link      string
	underline Color
}

type extraTable struct {
	list  []extra // index 1 is the first
	index map[extra]uint32
	limit int // of list, after which unused entries are dropped
}

const minExtras = 1024

func (e *extraTable) get(index uint32) extra {
	if index == 0 {
		return extra{}
	}
	return e.list[index-1]
}

func (e *extraTable) intern(value extra) uint32 {
	if value == (extra{}) {
		return 0
	}
	index, known := e.index[value]
	if !known {
		if e.index == nil {
			e.index = map[extra]uint32{}
		}
		e.list = append(e.list, value)
		index = uint32(len(e.list))
		e.index[value] = index
	}
	return index
}

// internExtra may renumber every cell's extra, so callers hold no copy of a cell across it.
func (t *Terminal) internExtra(value extra) uint32 {
	if len(t.extras.list) >= max(t.extras.limit, minExtras) {
		t.collectExtras()
	}
	return t.extras.intern(value)
}

func (t *Terminal) collectExtras() {
	var kept extraTable
	keep := func(c *cell) {
		if c.extra != 0 {
			c.extra = kept.intern(t.extras.get(c.extra))
		}
	}
	keep(&t.pen)
	keep(&t.main.saved.pen)
	keep(&t.alt.saved.pen)
	for _, r := range slices.Concat(t.main.rows, t.alt.rows) {
		for x := range r.cells {
			keep(&r.cells[x])
		}
	}
	kept.limit = 2*len(kept.list) + t.cols*t.rows/8
	t.extras = kept
}
