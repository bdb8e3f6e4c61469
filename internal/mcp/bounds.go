package mcp

import (
	"context"
	"sync"
	"time"

	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/wire"
)

const (
	// maxText bounds each large part of a result: a screen, a report, a list.
	maxText = 16 << 10
	maxWait = time.Hour
	cutMark = "… (cut)"
)

// seconds is a time to wait.
type seconds float64

func (s seconds) duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return events.Cut(text, limit-len(cutMark)) + cutMark
}

func sizeOf(value any) int {
	encoded, _ := wire.Codec{}.Marshal(value) // results hold only text, numbers and times
	return len(encoded)
}

// fit returns the first items that together stay within maxText, but at least
// one, and adds the number of the others to omitted.
func fit[T any](items []T, omitted *int) []T {
	size := 0
	for i, item := range items {
		if size += sizeOf(item); size > maxText && i > 0 {
			*omitted += len(items) - i
			return items[:i]
		}
	}
	return items
}

// A backlog holds what the daemon has handed over and no result has had room for.
type backlog[T any] struct {
	mu    sync.Mutex
	items []T
}

// next returns as many items as fit, and the number that still wait. If there are none it calls fetch.
func (b *backlog[T]) next(ctx context.Context, fetch func() ([]T, error)) (items []T, more int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.items) == 0 {
		b.mu.Unlock() // it may wait for long
		items, err = fetch()
		b.mu.Lock()
		b.items = append(b.items, items...)
	}
	if err != nil {
		return nil, 0, err
	}
	if ctx.Err() != nil { // the result would reach nobody
		return nil, 0, context.Cause(ctx)
	}
	items = append([]T{}, fit(b.items, &more)...)
	b.items = b.items[len(items):]
	return items, more, nil
}
