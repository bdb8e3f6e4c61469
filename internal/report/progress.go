package report

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

const progressInterval = 100 * time.Millisecond

// A Progress is a line that says how far long work has come. It is drawn on a
// terminal only, at most ten times a second, and never goes backwards. Its
// methods may be called from several goroutines, and on nil.
type Progress struct {
	out     io.Writer
	columns int

	mu       sync.Mutex
	done     int64
	text     string
	stale    bool        // text is not what the terminal shows
	cooling  *time.Timer // set while it is too soon to draw again
	finished bool
}

// NewProgress returns a progress line on file, or nil if that is not a terminal.
func NewProgress(file *os.File) *Progress {
	columns := NewStyle(file).Columns
	if columns == 0 || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &Progress{out: file, columns: columns}
}

// Update shows text, unless an earlier call had more done.
func (p *Progress) Update(done int64, text string) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if done >= p.done && !p.finished {
		p.done, p.text, p.stale = done, text, true
		p.drawIfDue()
	}
}

// Interrupt takes the line away while write prints something else.
func (p *Progress) Interrupt(write func()) {
	if p == nil {
		write()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.text != "" && !p.finished {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.stale = true
	}
	write()
	p.drawIfDue()
}

// Finish draws the last update, if there was any, and ends the line.
func (p *Progress) Finish() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.text != "" && !p.finished {
		p.draw()
		fmt.Fprintln(p.out)
	}
	if p.finished = true; p.cooling != nil {
		p.cooling.Stop()
	}
}

func (p *Progress) drawIfDue() {
	if p.cooling != nil || p.finished || !p.stale {
		return
	}
	p.draw()
	p.cooling = time.AfterFunc(progressInterval, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.cooling = nil
		p.drawIfDue()
	})
}

func (p *Progress) draw() {
	if p.stale {
		fmt.Fprint(p.out, "\r", Truncate(Safe(p.text), p.columns-1), "\x1b[K")
		p.stale = false
	}
}
