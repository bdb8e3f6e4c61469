package daemon

import (
	"context"
	"sync"
	"time"
)

// Forever makes a receiver wait until something arrives.
const Forever time.Duration = -1

// A pollRequest asks for the next batch of messages or events.
type pollRequest struct {
	// After is the number of the last batch that reached the client's caller.
	After uint64        `json:"after"`
	Wait  time.Duration `json:"wait_ns"`
	Limit int           `json:"limit,omitempty"`
}

type polled[T any] struct {
	Number uint64 `json:"number"`
	Batch  T      `json:"batch"`
}

// A cursor keeps a batch until the client acknowledges it, so nothing is lost
// when a call is cancelled while its answer is on the way.
type cursor[T any] struct {
	mu   sync.Mutex
	last polled[T]
}

// poll calls take, which says whether it found anything, unless the last batch is still owed.
func (c *cursor[T]) poll(ctx context.Context, request pollRequest, take func(context.Context) (T, bool)) polled[T] {
	if request.Wait >= 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, request.Wait)
		defer cancel()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if request.After != c.last.Number {
		return c.last
	}
	c.last = polled[T]{Number: c.last.Number}
	batch, found := take(ctx)
	if found {
		c.last = polled[T]{Number: c.last.Number + 1, Batch: batch}
	}
	return polled[T]{Number: c.last.Number, Batch: batch}
}

// A poller is the client's half of a cursor. Its callers take turns.
type poller[T any] struct {
	method method[pollRequest, polled[T]]
	after  chan uint64 // holds the last batch's number while nobody polls
}

func newPoller[T any](m method[pollRequest, polled[T]]) poller[T] {
	p := poller[T]{method: m, after: make(chan uint64, 1)}
	p.after <- 0
	return p
}

func (p poller[T]) poll(ctx context.Context, c *Client, wait time.Duration, limit int) (batch T, err error) {
	var after uint64
	select {
	case after = <-p.after:
	case <-ctx.Done():
		return batch, context.Cause(ctx)
	}
	result, err := p.method.call(ctx, c, pollRequest{After: after, Wait: wait, Limit: limit})
	if err == nil {
		after = result.Number
	}
	p.after <- after
	return result.Batch, err
}
