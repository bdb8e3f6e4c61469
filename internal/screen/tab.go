package screen

const tabWidth = 8

func (t *Terminal) resetTabStops() {
	t.tabStops = t.tabStops[:0]
	t.fitTabStops()
}

func (t *Terminal) fitTabStops() {
	for x := len(t.tabStops); x < t.cols; x++ {
		t.tabStops = append(t.tabStops, x%tabWidth == 0)
	}
}

// tab moves to the next stop, and leaves a mark if it began on an unused cell.
func (t *Terminal) tab() {
	start := t.x
	t.forwardTabs(1)
	if r := t.grid.rows[t.y]; t.x == t.usualStop(start) && t.x > start && r.at(start).char == 0 {
		r.extend(start + 1)
		r.cells[start].char = '\t'
	}
}

func (t *Terminal) usualStop(x int) int { return min(x-x%tabWidth+tabWidth, t.cols-1) }

// wholeTab reports whether the mark at x still stands for a tab: nothing has
// been drawn in the columns that one would skip.
func (t *Terminal) wholeTab(r *row, x int) bool {
	stop := t.usualStop(x)
	for skipped := x + 1; skipped < stop; skipped++ {
		if r.at(skipped) != (cell{look: r.cells[x].look}) {
			return false
		}
	}
	return stop > x
}

func (t *Terminal) forwardTabs(n int) {
	for n > 0 && t.x < t.cols-1 {
		if t.x++; t.tabStops[t.x] {
			n--
		}
	}
}

func (t *Terminal) backTabs(n int) {
	for t.settle(); n > 0 && t.x > 0; {
		if t.x--; t.tabStops[t.x] {
			n--
		}
	}
}

func (t *Terminal) clearTabStops(which int) {
	switch which {
	case 0:
		t.tabStops[min(t.x, t.cols-1)] = false
	case 3:
		clear(t.tabStops)
	}
}
