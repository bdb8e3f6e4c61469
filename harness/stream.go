package harness

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/screen"
	"github.com/procwit/procwit/normalize"
	"github.com/procwit/procwit/scenarios"
)

// A stream puts a run's events in their one order. It keeps the real ones in
// memory for the waits, and masks them on the way to everything else.
type stream struct {
	epoch time.Time
	// abort ends the run, as when its evidence cannot be stored.
	abort context.CancelCauseFunc
	// changed has a value whenever an event has come since it was last read.
	changed chan struct{}
	masker  *normalize.Masker
	writer  *capture.Writer // nil if there is no file

	// mu guards the rest, and all that follow touches. Its holder must not call
	// the keeper, which may be waiting to deliver an event.
	mu     sync.Mutex
	follow func(capture.Event)
	facts  capture.Facts
	screen *screen.Terminal
	// alive counts the processes that have not exited.
	alive               int
	lastOutput, endedAt time.Time

	maskedFacts capture.Facts
	// maskedScreen is drawn apart only if there are secrets to mask.
	maskedScreen *screen.Terminal
	// early holds what comes before the header can be written.
	early []timedEvent
	begun bool
	// lost is why events could not be stored. Unless persistent, that ends the run.
	lost       error
	persistent bool
}

type timedEvent struct {
	at    time.Duration
	event capture.Event
}

func newStream(options Options, size *capture.Size, secrets normalize.Secrets, abort context.CancelCauseFunc) (*stream, error) {
	s := &stream{epoch: time.Now(), abort: abort, changed: make(chan struct{}, 1), screen: newScreen(size), follow: func(capture.Event) {}}
	sinks := []capture.Sink{&s.maskedFacts}
	if len(secrets.Values) > 0 {
		s.maskedScreen = newScreen(size)
		sinks = append(sinks, capture.SinkFunc(func(_ time.Duration, event capture.Event) error {
			draw(s.maskedScreen, event)
			return nil
		}))
	}
	if options.Capture != "" {
		var err error
		if s.writer, err = capture.Create(options.Capture); err != nil {
			return nil, err
		}
		sinks = append(sinks, s.writer)
	}
	if options.Sink != nil {
		sinks = append(sinks, options.Sink)
	}
	s.masker = normalize.NewMasker(capture.Tee(sinks...), secrets)
	return s, nil
}

func newScreen(size *capture.Size) *screen.Terminal {
	if size != nil {
		return screen.New(size.Cols, size.Rows)
	}
	return screen.New(scenarios.DefaultCols, scenarios.DefaultRows)
}

func draw(terminal *screen.Terminal, event capture.Event) {
	switch e := event.(type) {
	case capture.Resize:
		terminal.Resize(e.Cols, e.Rows)
	case capture.Output:
		if e.Command != 0 {
			return
		}
		if e.Stream != capture.Terminal {
			e.Data = bytes.ReplaceAll(e.Data, []byte("\n"), []byte("\r\n"))
		}
		_, _ = terminal.Write(e.Data)
	}
}

// add appends an event that happens now.
func (s *stream) add(event capture.Event) { s.addAt(time.Since(s.epoch), event) }

func (s *stream) addAt(at time.Duration, event capture.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.facts.Add(at, event)
	draw(s.screen, event)
	switch e := event.(type) {
	case capture.Output:
		s.lastOutput = s.epoch.Add(at)
	case capture.Fork:
		s.alive++
	case capture.Exit:
		s.alive--
	case capture.Ended:
		if e.Command == 0 {
			s.endedAt = s.epoch.Add(at)
		}
	}
	s.follow(event)
	if s.begun {
		s.store(at, event)
	} else {
		if output, ok := event.(capture.Output); ok {
			output.Data = bytes.Clone(output.Data)
			event = output
		}
		s.early = append(s.early, timedEvent{at, event})
	}
	wake(s.changed)
}

func (s *stream) store(at time.Duration, event capture.Event) {
	if s.lost != nil {
		return
	}
	if s.lost = s.masker.Add(at, event); s.lost != nil && !s.persistent {
		s.abort(s.lost)
	}
}

// begin stores the header, which can be written only once the program has started.
func (s *stream) begin(header capture.Header) {
	s.mu.Lock()
	defer s.mu.Unlock()
	header.Format, header.Started = capture.Format, s.epoch.UTC()
	_ = s.facts.Add(0, header)
	s.store(0, header)
	for _, e := range s.early {
		s.store(e.at, e.event)
	}
	s.early, s.begun = nil, true
}

// look runs read while no event can come.
func (s *stream) look(read func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	read()
}

// rows returns the screen with secrets masked.
func (s *stream) rows() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.maskedScreen != nil {
		return s.maskedScreen.Text()
	}
	return strings.Split(s.masker.String(strings.Join(s.screen.Text(), "\n")), "\n")
}

// seal ends the stream. No event may follow.
func (s *stream) seal(complete bool) (*Result, error) {
	err := cmp.Or(s.lost, s.masker.Flush())
	result := &Result{Facts: &s.maskedFacts, Screen: s.rows()}
	if s.writer != nil {
		var closeErr error
		if result.ID, closeErr = s.writer.Close(complete); closeErr != nil {
			err = closeErr
		}
	}
	return result, err
}

// discard leaves no trace of a run that never started.
func (s *stream) discard() {
	if s.writer != nil {
		s.writer.Discard()
	}
}

// wake signals a channel of capacity one without waiting.
func wake(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
