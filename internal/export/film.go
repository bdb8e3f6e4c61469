package export

import (
	"encoding/json"
	"hash/maphash"
	"slices"
	"time"

	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/screen"
)

const (
	// finestInterval is the least time between two frames.
	finestInterval = time.Millisecond
	maxFrames      = 6000
	// What a frame, and each of its rows, adds to the page beside the rows' own text.
	frameCost, rowCost = 64, 6
)

// A film is the screens of a run, within a budget of bytes. When it grows too
// large it doubles the time between frames, so it needs no second pass.
type film struct {
	terminal *screen.Terminal
	budget   int
	seed     maphash.Seed

	frames     []*frame
	rows       map[uint64]*paintedRow // by fingerprint
	cost       int
	pinnedCost int
	interval   time.Duration
	changedAt  time.Duration
	changed    bool // since the last frame
}

type frame struct {
	At     report.Milliseconds `json:"at"`
	Cols   int                 `json:"cols"`
	Cursor []int               `json:"cursor,omitempty"` // column and row, if it is shown
	Rows   []int               `json:"rows"`             // indexes of the film's rows, once it is finished

	at     time.Duration
	rows   []*paintedRow
	pinned bool // it is evidence, and survives thinning
	index  int
}

type paintedRow struct {
	fingerprint uint64
	strokes     json.RawMessage
}

func newFilm(terminal *screen.Terminal, budget int) *film {
	return &film{terminal: terminal, budget: budget, seed: maphash.MakeSeed(), rows: map[uint64]*paintedRow{}, interval: finestInterval, changed: true}
}

// willChange is called before the terminal is written to or resized.
func (f *film) willChange(at time.Duration) {
	if len(f.frames) == 0 || at/f.interval != f.changedAt/f.interval && !f.terminal.Synchronizing() {
		f.shoot()
	}
	f.changed, f.changedAt = true, at
}

// willAnswer keeps the screen that some input answers, until frames are scarce.
func (f *film) willAnswer() {
	if f.interval == finestInterval {
		f.shoot()
	}
}

// shoot adds the screen as it is, if it has changed.
func (f *film) shoot() {
	if f.changed {
		f.add(f.look())
	}
}

// pin adds the frame that take returns for good, and returns where its index will be.
// It returns nil once such frames take half the budget, unless the frame is essential.
func (f *film) pin(take func() *frame, essential bool) *int {
	if !essential && f.pinnedCost > f.budget/2 {
		return nil
	}
	before := f.cost
	next := take()
	next.pinned = true
	f.pinnedCost += f.cost - before + next.cost()
	return &f.add(next).index
}

// look returns the screen as it is.
func (f *film) look() *frame {
	cols, rows := f.terminal.Size()
	next := &frame{at: f.changedAt, Cols: cols}
	if col, row := f.terminal.Cursor(); f.terminal.CursorVisible() {
		next.Cursor = []int{col, row}
	}
	for y := range rows {
		f.addRow(next, f.terminal.RowFingerprint(y), func() []screen.Cell { return f.terminal.Cells(y) })
	}
	f.changed = false
	return next
}

// frameOf returns a picture that the terminal may no longer show.
func (f *film) frameOf(lines []screen.Line) *frame {
	cols, _ := f.terminal.Size()
	next := &frame{at: f.changedAt, Cols: cols}
	for _, line := range lines {
		f.addRow(next, maphash.String(f.seed, line.String()), line.Cells)
	}
	return next
}

func (f *film) addRow(to *frame, fingerprint uint64, cells func() []screen.Cell) {
	row := f.rows[fingerprint]
	if row == nil {
		row = &paintedRow{fingerprint, encode(strokesOf(cells()))}
		f.keepRow(row)
	}
	to.rows = append(to.rows, row)
}

func (f *film) keepRow(row *paintedRow) {
	if f.rows[row.fingerprint] == nil {
		f.rows[row.fingerprint] = row
		f.cost += len(row.strokes)
	}
}

func (f *frame) cost() int { return frameCost + rowCost*len(f.rows) }

// add returns the frame before if that looks the same.
func (f *film) add(next *frame) *frame {
	if n := len(f.frames); n > 0 {
		if last := f.frames[n-1]; last.Cols == next.Cols && slices.Equal(last.rows, next.rows) && slices.Equal(last.Cursor, next.Cursor) {
			last.pinned = last.pinned || next.pinned
			return last
		}
	}
	f.frames = append(f.frames, next)
	f.cost += next.cost()
	for (f.cost > f.budget || len(f.frames) > maxFrames) && f.interval <= max(next.at, finestInterval) {
		f.thin()
	}
	return next
}

// thin doubles the interval, and keeps the last frame of each.
func (f *film) thin() {
	f.interval *= 2
	old := f.frames
	f.frames, f.rows, f.cost = nil, map[uint64]*paintedRow{}, 0
	for i, frame := range old {
		if frame.pinned || i == 0 || i == len(old)-1 || frame.at/f.interval != old[i+1].at/f.interval {
			f.frames = append(f.frames, frame)
			f.cost += frame.cost()
			for _, row := range frame.rows {
				f.keepRow(row)
			}
		}
	}
}

// finish numbers the frames and their rows, and returns the rows.
func (f *film) finish() []json.RawMessage {
	f.shoot()
	var rows []json.RawMessage
	places := map[*paintedRow]int{}
	for i, frame := range f.frames {
		frame.index, frame.At = i, report.InMilliseconds(frame.at)
		for _, row := range frame.rows {
			if _, known := places[row]; !known {
				places[row], rows = len(rows), append(rows, row.strokes)
			}
			frame.Rows = append(frame.Rows, places[row])
		}
	}
	return rows
}

// encode returns JSON that is safe inside a script element: it holds no "<".
func encode[T any](value T) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // the page's types hold nothing that JSON cannot
	}
	return data
}
