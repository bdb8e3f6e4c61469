package wire

import (
	"context"
	"io"
	"sync"
	"syscall"
	"time"
)

// An Outbox writes frames in order without making their sender wait for the
// peer. While the peer keeps up, a frame costs one system call on the sender's
// own thread; only a backlog takes a goroutine.
type Outbox struct {
	out    io.Writer
	direct syscall.RawConn // nil unless writes to out never block

	mu      sync.Mutex
	shrunk  chan struct{} // made when somebody waits
	queue   [][]byte
	queued  int   // bytes not yet written
	written int64 // bytes, in all
	writing bool
	broken  bool
}

// NewOutbox returns an outbox that writes to out.
func NewOutbox(out io.Writer) *Outbox { return &Outbox{out: out, direct: directTo(out)} }

// Push queues a frame, which must not change afterwards. [Outbox.Flush] sends it.
func (o *Outbox) Push(frame []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.broken {
		o.queue = append(o.queue, frame)
		o.queued += len(frame)
	}
}

// Flush starts to write what is queued, and does not block.
func (o *Outbox) Flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.writing || len(o.queue) == 0 {
		return
	}
	o.writing = true
	if o.direct != nil && o.drain(o.writeSome) {
		return
	}
	go func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.drain(o.out.Write)
	}()
}

// drain empties the queue, unless a write falls short. It lets go of the lock during writes.
func (o *Outbox) drain(write func([]byte) (int, error)) (emptied bool) {
	// Slices bound how stale Backlog is while a large frame is under way.
	const slice = 1 << 20
	for len(o.queue) > 0 {
		head := o.queue[0]
		part := head[:min(len(head), slice)]
		o.mu.Unlock()
		n, err := write(part)
		o.mu.Lock()
		if err != nil || o.broken {
			o.discard()
			break
		}
		o.queued, o.written = o.queued-n, o.written+int64(n)
		o.wake()
		switch {
		case n < len(part):
			o.queue[0] = head[n:]
			return false
		case n < len(head):
			o.queue[0] = head[n:]
		case len(o.queue) == 1: // keeps the array for the next frame
			o.queue[0], o.queue = nil, o.queue[:0]
		default:
			o.queue[0], o.queue = nil, o.queue[1:]
		}
	}
	o.writing = false
	return true
}

// writeSome writes what fits. The blocking write that follows a short one reports any error.
func (o *Outbox) writeSome(p []byte) (n int, _ error) {
	err := o.direct.Write(func(fd uintptr) bool {
		n, _ = writeNow(fd, p)
		return true
	})
	return max(n, 0), err
}

// Backlog returns how many bytes wait, and how many have been written in all.
func (o *Outbox) Backlog() (queued int, written int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.queued, o.written
}

// Wait blocks until at most limit bytes are queued, or until abort is closed.
func (o *Outbox) Wait(limit int, abort <-chan struct{}) {
	for {
		o.mu.Lock()
		if o.queued <= limit {
			o.mu.Unlock()
			return
		}
		if o.shrunk == nil {
			o.shrunk = make(chan struct{})
		}
		shrunk := o.shrunk
		o.mu.Unlock()
		select {
		case <-shrunk:
		case <-abort:
			return
		}
	}
}

func (o *Outbox) wake() {
	if o.shrunk != nil {
		close(o.shrunk)
		o.shrunk = nil
	}
}

// Drain waits until all is written, for as long as the peer takes some within
// patience, and then discards the outbox.
func (o *Outbox) Drain(patience time.Duration) {
	o.Flush()
	for before := int64(-1); ; {
		queued, written := o.Backlog()
		if queued == 0 || written == before {
			break
		}
		before = written
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		o.Wait(0, ctx.Done())
		cancel()
	}
	o.Discard()
}

// Discard drops what is queued, and all later frames.
func (o *Outbox) Discard() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.discard()
}

func (o *Outbox) discard() {
	o.broken, o.queue, o.queued = true, nil, 0
	o.wake()
}
