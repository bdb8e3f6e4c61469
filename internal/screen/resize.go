package screen

// Resize changes the size. The main screen is wrapped anew, so that it loses no
// text; the alternate screen is cut, since its program will redraw it.
func (t *Terminal) Resize(cols, rows int) {
	cols, rows = clamp(cols, 1, MaxSize), clamp(rows, 1, MaxSize)
	if cols == t.cols && rows == t.rows {
		return
	}
	at := &t.cursor
	if t.AltScreen() {
		at = &t.main.saved
		t.cutAlternate(cols, rows)
	}
	lines := t.main.rows[:max(t.main.usedRows(), min(at.y+1, t.rows))]
	if cols != t.cols {
		lines = rewrap(lines, t.cols, cols, at)
	}
	t.cols, t.rows, t.top, t.bottom = cols, rows, 0, rows
	t.fitTabStops()

	excess := max(len(lines)-rows, 0)
	if t.OnLine != nil {
		for _, r := range lines[:excess] {
			t.transcribe(r, Newline)
		}
	}
	t.main.rows = blankRows(rows)
	copy(t.main.rows, lines[excess:])
	at.x, at.y = min(at.x, cols), clamp(at.y-excess, 0, rows-1)
}

func (t *Terminal) cutAlternate(cols, rows int) {
	excess := max(t.y+1-rows, 0)
	old := t.alt.rows[excess:]
	t.alt.rows = blankRows(rows)
	copy(t.alt.rows, old)
	for _, r := range t.alt.rows {
		r.fill(cols, MaxSize, cell{})
		r.wrapped = false
	}
	t.x, t.y = min(t.x, cols-1), t.y-excess
}

// rewrap lays rows out for another width, and keeps the cursor on its character.
func rewrap(old []*row, oldCols, cols int, at *cursor) []*row {
	var rows []*row
	from := *at
	for y, r := range old {
		if y == 0 || !old[y-1].wrapped {
			rows = append(rows, new(row))
		}
		first := rows[len(rows)-1]
		first.notes = mergeNotes(first.notes, r.notes...)
		if r.cells = r.used(); r.wrapped {
			r.extend(oldCols)
		}
		for x, c := range r.cells {
			rows = appendWrapping(rows, c, cols)
			if y == from.y && x == from.x {
				at.x, at.y = max(len(rows[len(rows)-1].cells)-1, 0), len(rows)-1
			}
		}
		if beyond := from.x - len(r.cells); y == from.y && beyond >= 0 {
			at.x, at.y = len(rows[len(rows)-1].cells)+beyond, len(rows)-1
		}
	}
	return rows
}

func appendWrapping(rows []*row, c cell, cols int) []*row {
	if c.char == paddingFlag || c.char == tailFlag && cols == 1 {
		return rows
	}
	if cols == 1 {
		c.char &^= wideFlag
	}
	last := rows[len(rows)-1]
	if c.char&wideFlag != 0 && len(last.cells) == cols-1 {
		last.cells = append(last.cells, cell{char: paddingFlag})
	}
	if len(last.cells) == cols {
		last.wrapped, last = true, new(row)
		rows = append(rows, last)
	}
	last.cells = append(last.cells, c)
	return rows
}
