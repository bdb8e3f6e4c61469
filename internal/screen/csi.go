package screen

func (t *Terminal) csi() {
	p := &t.parser
	switch {
	case p.private != 0 || p.intermediate != 0:
		t.extendedCSI()
	case p.final == 'm':
		t.selectGraphics()
	default:
		t.plainCSI()
		t.homed = p.final == 'H' || p.final == 'f'
	}
}

func (t *Terminal) plainCSI() {
	p := &t.parser
	n := p.param(0, 1)
	switch p.final {
	case 'H', 'f':
		t.moveTo(p.param(1, 1)-1, n-1)
	case 'A':
		t.moveUp(n)
	case 'B', 'e':
		t.moveDown(n)
	case 'C', 'a':
		t.x = min(t.x+n, t.cols-1)
	case 'D':
		t.settle()
		t.x = max(t.x-n, 0)
	case 'E':
		t.moveDown(n)
		t.x = 0
	case 'F':
		t.moveUp(n)
		t.x = 0
	case 'G', '`':
		t.x = min(n, t.cols) - 1
	case 'd':
		t.moveTo(t.x, n-1)
	case 'I':
		t.forwardTabs(n)
	case 'Z':
		t.backTabs(n)
	case 'g':
		t.clearTabStops(p.params[0])
	case 'J':
		t.eraseInDisplay(p.params[0])
	case 'K':
		t.eraseInLine(p.params[0])
	case '@', 'P', 'X':
		t.editCharacters(p.final, n)
	case 'L', 'M':
		t.editRows(p.final, n)
	case 'S':
		t.scrollUp(n)
	case 'T':
		t.insertRows(t.top, n)
	case 'b':
		t.repeat(n)
	case 'r':
		t.setScrollRegion(n-1, min(p.param(1, t.rows), t.rows))
	case 's':
		t.grid.saved = t.cursor
	case 'u':
		t.restoreCursor()
	case 'h', 'l':
		t.setModes(p.final == 'h')
	default:
		t.answerCSI()
	}
}

func (t *Terminal) extendedCSI() {
	switch p := &t.parser; [3]byte{p.private, p.intermediate, p.final} {
	case [3]byte{'?', 0, 'h'}, [3]byte{'?', 0, 'l'}:
		t.setModes(p.final == 'h')
	case [3]byte{'?', 0, 'J'}, [3]byte{'?', 0, 'K'}: // selective erase: no cell is protected
		t.plainCSI()
	case [3]byte{'>', 0, 'm'}:
		if p.params[0] == 4 {
			t.otherKeys = p.param(1, 0) > 0
		}
	case [3]byte{0, '!', 'p'}:
		t.softReset()
	default:
		t.answerCSI()
	}
}

// moveTo counts y from the scroll region in origin mode.
func (t *Terminal) moveTo(x, y int) {
	t.x, t.y = min(x, t.cols-1), min(y, t.rows-1)
	if t.origin {
		t.y = min(t.top+y, t.bottom-1)
	}
}

func (t *Terminal) moveUp(n int) {
	limit := 0
	if t.y >= t.top {
		limit = t.top
	}
	t.settle()
	t.y = max(t.y-n, limit)
}

func (t *Terminal) moveDown(n int) {
	limit := t.rows
	if t.y < t.bottom {
		limit = t.bottom
	}
	t.settle()
	t.y = min(t.y+n, limit-1)
}

func (t *Terminal) editCharacters(final byte, n int) {
	t.settle()
	switch final {
	case '@':
		t.insertBlanks(n)
	case 'P':
		t.deleteCharacters(n)
	default:
		t.grid.rows[t.y].fill(t.x, min(t.x+n, t.cols), t.blank())
	}
}

func (t *Terminal) editRows(final byte, n int) {
	if t.y < t.top || t.y >= t.bottom {
		return
	}
	if t.x = 0; final == 'L' {
		t.insertRows(t.y, n)
	} else {
		t.deleteRows(t.y, n)
	}
}

func (t *Terminal) setScrollRegion(top, bottom int) {
	if bottom-top > 1 {
		t.top, t.bottom = top, bottom
		t.moveTo(0, 0)
	}
}
