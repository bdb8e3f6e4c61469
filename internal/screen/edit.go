package screen

import "slices"

// blank is what erasing leaves: the pen's background and nothing else.
func (t *Terminal) blank() cell { return cell{look: t.pen.look & backgroundMask} }

func (t *Terminal) index() {
	if t.y == t.bottom-1 {
		t.scrollUp(1)
	} else if t.y < t.rows-1 {
		t.y++
	}
}

func (t *Terminal) reverseIndex() {
	if t.y == t.top {
		t.insertRows(t.top, 1)
	} else if t.y > 0 {
		t.y--
	}
}

// scrollUp moves rows out of the top of the scroll region, into the transcript.
func (t *Terminal) scrollUp(n int) {
	n = min(n, t.bottom-t.top)
	if t.transcribing() {
		for _, r := range t.grid.rows[t.top : t.top+n] {
			t.transcribe(r, Newline)
		}
	}
	t.deleteRows(t.top, n)
}

// deleteRows removes n rows at y, and adds blank ones at the bottom of the scroll region.
func (t *Terminal) deleteRows(y, n int) {
	rows := t.grid.rows[y:t.bottom]
	n = min(n, len(rows))
	t.eraseRows(rows[:n])
	rotate(rows, n)
}

// insertRows adds n blank rows at y, and drops as many from the bottom of the scroll region.
func (t *Terminal) insertRows(y, n int) {
	rows := t.grid.rows[y:t.bottom]
	kept := max(len(rows)-n, 0)
	t.eraseRows(rows[kept:])
	rotate(rows, kept)
}

// rotate moves the first n rows to the end.
func rotate(rows []*row, n int) {
	if n == 1 {
		first := rows[0]
		rows[copy(rows, rows[1:])] = first
		return
	}
	slices.Reverse(rows[:n])
	slices.Reverse(rows[n:])
	slices.Reverse(rows)
}

func (t *Terminal) eraseRows(rows []*row) {
	blank := t.blank()
	for _, r := range rows {
		r.cells, r.wrapped = r.cells[:0], false
		if blank.look != 0 {
			r.fill(0, t.cols, blank)
		}
	}
}

// eraseInLine performs EL. While a wrap is pending it spares the last column,
// so that a colourful grep loses no character there.
func (t *Terminal) eraseInLine(which int) {
	switch r := t.grid.rows[t.y]; which {
	case 0:
		r.fill(t.x, t.cols, t.blank())
		r.wrapped = false
	case 1:
		r.fill(0, min(t.x+1, t.cols), t.blank())
	case 2:
		t.eraseRows(t.grid.rows[t.y : t.y+1])
	}
}

func (t *Terminal) eraseInDisplay(which int) {
	switch {
	// Some versions of clear go home and erase below. A program that redraws its
	// own lines moves up to them instead, and its old frames are not output.
	case which == 2, which == 0 && t.homed && t.x == 0 && t.y == 0:
		t.clearScreen()
	case which == 0:
		t.eraseInLine(0)
		t.eraseRows(t.grid.rows[t.y+1:])
	case which == 1:
		t.eraseRows(t.grid.rows[:t.y])
		t.eraseInLine(1)
	}
}

func (t *Terminal) clearScreen() {
	if t.transcribing() {
		t.transcribeScreen(Newline)
		t.OnLine(Line{End: Cleared})
	} else if t.AltScreen() && t.OnFrame != nil && !t.showsNothing() {
		t.beforeClear = t.Lines()
	}
	t.eraseRows(t.grid.rows)
}

func (t *Terminal) insertBlanks(n int) {
	r, n := t.grid.rows[t.y], min(n, t.cols-t.x)
	r.split(t.x)
	r.fill(t.cols-n, t.cols, cell{})
	r.extend(t.x)
	end := len(r.cells)
	r.extend(end + n)
	copy(r.cells[t.x+n:], r.cells[t.x:end])
	for x := t.x; x < t.x+n; x++ {
		r.cells[x] = t.blank()
	}
}

func (t *Terminal) deleteCharacters(n int) {
	r, n := t.grid.rows[t.y], min(n, t.cols-t.x)
	r.split(t.x)
	r.split(t.x + n)
	if t.x < len(r.cells) {
		r.cells = slices.Delete(r.cells, t.x, min(t.x+n, len(r.cells)))
	}
	r.fill(t.cols-n, t.cols, t.blank())
}

func (t *Terminal) alignmentPattern() {
	t.clearScreen()
	for _, r := range t.grid.rows {
		r.fill(0, t.cols, cell{char: 'E'})
	}
	t.top, t.bottom, t.x, t.y = 0, t.rows, 0, 0
}
