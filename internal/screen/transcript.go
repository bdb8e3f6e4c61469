package screen

import (
	"cmp"
	"fmt"
	"slices"
)

// MaxLine is the size in bytes, styles included, after which a line is given in pieces.
const MaxLine = 256 << 10

// A note is something that a program did beside drawing, such as setting the
// title. It joins the transcript at the end of the line where the cursor was.
// As with text that is overwritten, the last of a kind on a line counts.
type note struct{ kind, text string }

func mergeNotes(notes []note, more ...note) []note {
	for _, n := range more {
		notes = append(slices.DeleteFunc(notes, func(old note) bool { return old.kind == n.kind }), n)
	}
	return notes
}

func (t *Terminal) notedRow() *row {
	if t.AltScreen() {
		return t.main.rows[min(t.main.saved.y, t.rows-1)]
	}
	return t.main.rows[t.y]
}

func (t *Terminal) note(kind, text string) {
	if t.OnLine != nil {
		r := t.notedRow()
		r.notes = mergeNotes(r.notes, note{kind, text})
	}
}

// noteImage notes a digest of the string just read. An image can come in
// several strings, so the digest takes in the one before.
func (t *Terminal) noteImage() {
	digest := mixString(t.parser.overflow, string(t.parser.text))
	for _, n := range t.notedRow().notes {
		if n.kind == "image" {
			digest = mixString(digest, n.text)
		}
	}
	t.note("image", fmt.Sprintf("%016x", digest))
}

func (t *Terminal) transcribing() bool { return t.OnLine != nil && !t.AltScreen() }

// Flush ends the transcript: OnLine gets the lines still on the main screen, and
// OnFrame the alternate screen if that is on show. Call it once, after the last write.
func (t *Terminal) Flush() {
	t.printPartial()
	t.giveFrame()
	if t.OnLine != nil {
		t.transcribeScreen(Unterminated)
	}
}

// LinesAboveCursor counts the lines that have ended on the main screen, and that OnLine has yet to get.
func (t *Terminal) LinesAboveCursor() (n int) {
	for _, r := range t.main.rows[:slices.Index(t.main.rows, t.notedRow())] {
		if !r.wrapped {
			n++
		}
	}
	return n
}

// usedRows counts the rows up to the last that holds anything.
func (b *buffer) usedRows() int {
	n := len(b.rows)
	for n > 0 && len(b.rows[n-1].used()) == 0 && len(b.rows[n-1].notes) == 0 {
		n--
	}
	return n
}

// transcribeScreen gives the main screen down to the cursor or the last text.
// atCursor is the ending of a last line that the cursor is still on.
func (t *Terminal) transcribeScreen(atCursor Ending) {
	y := t.y
	if t.AltScreen() {
		y = min(t.main.saved.y, t.rows-1)
	}
	rows := t.main.rows[:max(t.main.usedRows(), y)]
	for i, r := range rows {
		end := Newline
		if i == len(rows)-1 && i == y {
			end = atCursor
		}
		t.transcribe(r, end)
	}
	if len(t.pending.Text) > 0 {
		t.giveLine(atCursor)
	}
}

// transcribe adds a row to the pending line, and ends that unless the row is wrapped.
func (t *Terminal) transcribe(r *row, end Ending) {
	if r.cells = r.used(); r.wrapped {
		r.extend(t.cols)
	}
	b := &t.pending
	for x := 0; x < len(r.cells); {
		switch c := r.cells[x]; {
		case c.char-' ' < del-' ' && c.extra == 0:
			start := len(b.Text)
			b.Text = appendASCII(b.Text, r.cells[x:])
			if x += len(b.Text) - start; c.look != 0 {
				b.style(start, t.styleOf(c))
			}
		case c.char == '\t' && t.wholeTab(r, x):
			b.Text = append(b.Text, '\t')
			b.style(len(b.Text)-1, t.styleOf(c))
			x = t.usualStop(x)
		case c.char == tailFlag, c.char == paddingFlag && r.wrapped && x == t.cols-1:
			x++
		default:
			t.addCell(b, c)
			x++
		}
	}
	if len(r.notes) > 0 {
		b.notes, r.notes = mergeNotes(b.notes, r.notes...), nil
	}
	if !r.wrapped {
		t.giveLine(end)
	} else if len(b.Text)+b.styleBytes >= MaxLine {
		t.giveLine(Continued)
	}
}

// appendASCII appends the leading cells that are ASCII and look like the first.
func appendASCII(text []byte, cells []cell) []byte {
	text = slices.Grow(text, len(cells))
	out, first := text[len(text):][:len(cells)], cells[0].look
	n := 0
	for ; n < len(cells); n++ {
		c := &cells[n]
		if c.char-' ' >= del-' ' || c.extra != 0 || c.look != first {
			break
		}
		out[n] = byte(c.char)
	}
	return text[:len(text)+n]
}

func (t *Terminal) giveLine(end Ending) {
	b := &t.pending
	for _, n := range b.notes {
		start := len(b.Text)
		b.Text = append(b.Text, cmp.Or(n.text, " ")...)
		b.style(start, Style{Effect: n.kind})
	}
	b.End = end
	t.OnLine(b.Line)
	b.Text, b.Spans, b.notes, b.styleBytes = b.Text[:0], b.Spans[:0], b.notes[:0], 0
}

// giveFrame gives the alternate screen. Many programs clear it as they leave,
// and then the picture before that is the one that matters.
func (t *Terminal) giveFrame() {
	if !t.AltScreen() || t.OnFrame == nil {
		return
	}
	frame := t.beforeClear
	if t.beforeClear = nil; frame == nil || !t.showsNothing() {
		frame = t.Lines()
	}
	t.OnFrame(frame)
}
