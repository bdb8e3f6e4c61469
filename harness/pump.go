package harness

import (
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	pumpBuffer = 64 << 10
	// mostBuffered is more than a terminal or a pipe holds. It bounds a drain,
	// which would otherwise never end beside a program that keeps writing.
	mostBuffered = 1<<20 + pumpBuffer
)

// A pump carries one file's output into the run.
type pump struct {
	file *os.File
	raw  syscall.RawConn
	// mu makes reading and delivering one act, so that a drain keeps the order.
	mu      sync.Mutex
	deliver func([]byte)
}

var pumpBuffers = sync.Pool{New: func() any { return new([pumpBuffer]byte) }}

// move delivers what can be read without waiting, up to a buffer of it. Its
// error is EAGAIN once the file is empty, and any other at its end.
func (p *pump) move(fd uintptr) (n int, err error) {
	buffer, _ := pumpBuffers.Get().(*[pumpBuffer]byte)
	defer pumpBuffers.Put(buffer)
	p.mu.Lock()
	defer p.mu.Unlock()
	for n < len(buffer) && (err == nil || errors.Is(err, syscall.EINTR)) {
		var got int
		if got, err = syscall.Read(int(fd), buffer[n:]); got == 0 {
			err = os.ErrClosed
		}
		n += max(got, 0)
	}
	if n > 0 {
		p.deliver(buffer[:n])
	}
	return n, err
}

func (p *pump) drain() {
	_ = p.raw.Control(func(fd uintptr) { // a closed file has nothing more
		for moved := 0; moved < mostBuffered; {
			n, err := p.move(fd)
			if moved += n; err != nil {
				return
			}
		}
	})
}

// pumps are all the outputs of a run.
type pumps struct {
	// awaitRoom, if set, holds reading up while a consumer is behind.
	awaitRoom func()

	mu       sync.Mutex
	open     map[*pump]bool
	running  sync.WaitGroup
	stopping atomic.Bool
}

// start reads a file that does not block until its end, and then closes it if owned.
func (ps *pumps) start(file *os.File, owned bool, deliver func([]byte)) {
	raw, _ := file.SyscallConn() // it fails only for a nil file
	p := &pump{file: file, raw: raw, deliver: deliver}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.open == nil {
		ps.open = map[*pump]bool{}
	}
	ps.open[p] = true
	ps.running.Go(func() {
		_ = raw.Read(func(fd uintptr) bool { return ps.flow(p, fd) }) // stop ends it with a deadline
		ps.mu.Lock()
		defer ps.mu.Unlock()
		if delete(ps.open, p); owned {
			_ = file.Close()
		}
	})
}

// flow reports whether the pump is finished, rather than empty for now.
func (ps *pumps) flow(p *pump, fd uintptr) bool {
	for !ps.stopping.Load() {
		if ps.awaitRoom != nil {
			ps.awaitRoom()
		}
		if _, err := p.move(fd); err != nil {
			return !errors.Is(err, syscall.EAGAIN)
		}
	}
	return true
}

func (ps *pumps) all() []*pump {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return slices.Collect(maps.Keys(ps.open))
}

// drain returns once all that was written before the call is in the run.
func (ps *pumps) drain() {
	for _, p := range ps.all() {
		p.drain()
	}
}

// paused runs do while no output arrives. do must not call the keeper.
func (ps *pumps) paused(do func()) {
	for _, p := range ps.all() {
		p.mu.Lock()
		defer p.mu.Unlock()
	}
	do()
}

// stop drains and ends every pump, whoever may still hold the other ends.
func (ps *pumps) stop() {
	ps.drain()
	ps.stopping.Store(true)
	for _, p := range ps.all() {
		_ = p.file.SetReadDeadline(time.Now())
	}
	ps.running.Wait()
}
