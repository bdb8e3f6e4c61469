package compare

import "github.com/procwit/procwit/normalize"

// A side is a run or a golden, as the comparison sees it.
type side struct {
	// name is how reports speak of it.
	name string
	// read finds the tokens of a line.
	read     func(text string) normalize.Line
	template bool
	run      *run // nil for a golden
}

// An entry is a line that has been read, with its place.
type entry struct {
	line
	number int
	within string
}

// A reader takes lines from a section, which makes them on another goroutine.
type reader struct {
	side
	batches chan []line
	done    chan struct{}
	err     error

	batch []line
	// ahead holds the lines that were looked at and not yet taken.
	ahead     []entry
	aheadSize int
	last      entry // the latest that joined ahead
	taken     entry
}

func newReader(from side, s section) *reader {
	const batchLines, batchSize = 1024, 256 << 10
	r := &reader{side: from, batches: make(chan []line, 2), done: make(chan struct{})}
	if s.lines == nil {
		close(r.batches)
		return r
	}
	go func() {
		defer close(r.batches)
		var batch []line
		size := 0
		send := func() bool {
			select {
			case r.batches <- batch:
				batch, size = make([]line, 0, len(batch)), 0
				return true
			case <-r.done:
				return false
			}
		}
		r.err = s.lines(func(l line) bool {
			batch, size = append(batch, l), size+len(l.text)
			return len(batch) < batchLines && size < batchSize || send()
		})
		send()
	}()
	return r
}

// fill says whether batch holds a line.
func (r *reader) fill() bool {
	for open := true; len(r.batch) == 0 && open; {
		r.batch, open = <-r.batches
	}
	return len(r.batch) > 0
}

func (r *reader) next() entry {
	r.last.line, r.last.number, r.batch = r.batch[0], r.last.number+1, r.batch[1:]
	if r.last.heading {
		r.last.number, r.last.within = 0, r.last.text
	}
	return r.last
}

// has says whether there is a line i places ahead.
func (r *reader) has(i int) bool {
	for len(r.ahead) <= i && r.fill() {
		r.ahead = append(r.ahead, r.next())
		r.aheadSize += len(r.last.text)
	}
	return i < len(r.ahead)
}

// take returns the next n lines, which are valid until has is called.
func (r *reader) take(n int) []entry {
	taken := r.ahead[:n]
	if r.ahead = r.ahead[n:]; len(r.ahead) == 0 {
		r.ahead = taken[:0]
	}
	for _, e := range taken {
		r.taken, r.aheadSize = e, r.aheadSize-len(e.text)
	}
	return taken
}

func (r *reader) close() error {
	close(r.done)
	for range r.batches {
		continue // until the goroutine has ended
	}
	return r.err
}
