// Package tail keeps the last lines of a stream.
package tail

import (
	"bytes"
	"sync"
)

// A Buffer is an [io.Writer] that forgets all but its last bytes. It is safe for concurrent use.
type Buffer struct {
	mu    sync.Mutex
	limit int
	data  []byte
}

// New returns a buffer that keeps limit bytes.
func New(limit int) *Buffer { return &Buffer{limit: limit} }

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.data = append(b.data, p...); len(b.data) > 2*b.limit {
		// One byte more than the limit shows String that something was dropped.
		b.data = b.data[:copy(b.data, b.data[len(b.data)-b.limit-1:])]
	}
	return len(p), nil
}

// String returns what is kept. A word whose start was dropped is left out,
// because the rest of a secret cannot be recognized and masked.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.data) <= b.limit {
		return string(b.data)
	}
	kept := b.data[len(b.data)-b.limit:]
	if _, lines, ok := bytes.Cut(kept, []byte{'\n'}); ok && len(lines) > 0 {
		return string(lines)
	}
	_, words, _ := bytes.Cut(kept, []byte{' '})
	return string(words)
}
