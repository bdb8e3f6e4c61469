package capture

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

const (
	// frameSize is how many bytes of lines make a zstd frame. Frames stand
	// alone, so a torn file loses at most its last one.
	frameSize = 256 << 10
	// flushAfter bounds how much of a slow run is lost if procwit is killed.
	flushAfter = 100 * time.Millisecond
	// MaxLine is the size of the largest event that a capture holds.
	MaxLine = 64 << 20
)

// compressors are shared because making one costs more than a short run's whole capture.
var compressors = sync.Pool{New: func() any {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(frameSize), zstd.WithLowerEncoderMem(true))
	if err != nil {
		panic(err) // the options are constant
	}
	return encoder
}}

func compress(frame, lines []byte) []byte {
	encoder, _ := compressors.Get().(*zstd.Encoder)
	defer compressors.Put(encoder)
	return encoder.EncodeAll(lines, frame)
}

// A Writer stores a run's events as they happen. The first must be a [Header].
// Its methods may be called from several goroutines.
type Writer struct {
	name string
	out  io.Writer
	file *destination // nil unless made by Create

	// These belong to whoever stores a frame, and only one does at a time.
	frame  []byte
	digest hash.Hash

	mu           sync.Mutex
	lines, spare []byte
	// stored is set while a frame is stored in the background.
	stored chan error
	last   time.Duration
	timer  *time.Timer
	err    error
	closed bool
}

// NewWriter returns a writer to out.
func NewWriter(out io.Writer) *Writer {
	return &Writer{name: "stream", out: out, digest: sha256.New()}
}

// Add implements [Sink]. After an error every call returns that error.
func (w *Writer) Add(at time.Duration, event Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	header, first := event.(Header)
	if first {
		header.Format = Format
		event = header
	}
	start := len(w.lines)
	w.last = max(w.last, at)
	var err error
	if w.lines, err = AppendLine(w.lines, w.last, event); err == nil && len(w.lines)-start > MaxLine {
		err = fmt.Errorf("a %s event is larger than %d MiB", event.Kind(), MaxLine>>20)
	}
	switch {
	case err != nil:
		w.lines, w.err = w.lines[:start], writeError(w.name, err)
	case first:
		w.flush()
	case len(w.lines) >= frameSize:
		w.flushBehind()
	case w.timer == nil:
		w.timer = time.AfterFunc(flushAfter, w.flushLate)
	}
	return w.err
}

func (w *Writer) flushLate() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = nil
	if !w.closed {
		w.flush()
	}
}

func (w *Writer) flush() {
	if w.awaitStored(); len(w.lines) > 0 && w.err == nil {
		w.err, w.lines = w.store(w.lines), w.lines[:0]
	}
}

// flushBehind stores a full frame on another core, while the next one fills.
func (w *Writer) flushBehind() {
	if w.awaitStored(); w.err != nil {
		return
	}
	full, stored := w.lines, make(chan error, 1)
	w.lines, w.spare, w.stored = w.spare[:0], full, stored
	go func() { stored <- w.store(full) }()
}

func (w *Writer) awaitStored() {
	if w.stored != nil {
		w.err, w.stored = cmp.Or(w.err, <-w.stored), nil
	}
}

func (w *Writer) store(lines []byte) error {
	w.digest.Write(lines)
	w.frame = compress(w.frame[:0], lines)
	if _, err := w.out.Write(w.frame); err != nil {
		return writeError(w.name, err)
	}
	return nil
}

// Close seals the capture and returns its id. complete is false for a run that
// was cut short.
func (w *Writer) Close(complete bool) (id string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stop()
	w.flush()
	id = digestID(w.digest)
	if w.err == nil {
		w.lines, w.err = AppendLine(w.lines, w.last, seal{Digest: id, Complete: complete})
		w.flush()
	}
	if w.file != nil {
		if err := w.file.finish(w.err == nil); err != nil && w.err == nil {
			w.err = writeError(w.name, err)
		}
	}
	return id, w.err
}

// Discard abandons the capture of a run that never started, and leaves its
// path as it was.
func (w *Writer) Discard() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stop()
	if w.file != nil {
		w.file.discard()
	}
}

func (w *Writer) stop() {
	w.awaitStored()
	w.closed = true
	if w.timer != nil {
		w.timer.Stop()
	}
}

func digestID(digest hash.Hash) string { return "sha256:" + hex.EncodeToString(digest.Sum(nil)) }
