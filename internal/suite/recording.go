package suite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/scenarios"
)

const (
	// mostInMemory is how much of a run is kept as events. eventWeight stands for one without its data.
	mostInMemory = 256 << 10
	eventWeight  = 512
)

// A recording is a run's evidence. Most runs are small and pass, and are never
// encoded. A large one goes to a file without a name, so that nothing is left
// behind however procwit ends.
type recording struct {
	*harness.Result
	events []timedEvent
	size   int

	file   *os.File
	writer *capture.Writer
}

type timedEvent struct {
	at    time.Duration
	event capture.Event
}

func record(ctx context.Context, s *scenarios.Scenario, permit *authority.Permit, options harness.Options) (*recording, error) {
	r := &recording{}
	options.Sink = r
	var err error
	if r.Result, err = harness.Run(ctx, s, permit, options); r.writer != nil {
		_, closing := r.writer.Close(err == nil)
		err = cmp.Or(err, closing)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// Add implements [capture.Sink].
func (r *recording) Add(at time.Duration, event capture.Event) error {
	if r.writer != nil {
		return r.writer.Add(at, event)
	}
	switch e := event.(type) {
	case capture.Output:
		e.Data = bytes.Clone(e.Data)
		event, r.size = e, r.size+len(e.Data)
	case capture.Input:
		r.size += len(e.Data)
	}
	r.events = append(r.events, timedEvent{at, event})
	if r.size += eventWeight; r.size > mostInMemory {
		return r.spill()
	}
	return nil
}

func (r *recording) spill() (err error) {
	if r.file, err = os.CreateTemp("", "procwit-capture-"); err == nil {
		err = os.Remove(r.file.Name())
	}
	if err != nil {
		return fault.New(fault.System, "cannot store the capture: %w", err).Cure("Set TMPDIR to a folder that you can write, on a disk with room.")
	}
	r.writer = capture.NewWriter(r.file)
	_, err = capture.Replay(r.inMemory, r.writer)
	r.events = nil
	return err
}

func (r *recording) stored() io.Reader { return io.NewSectionReader(r.file, 0, math.MaxInt64) }

// source fails once ctx has ended, if reading may take a while.
func (r *recording) source(ctx context.Context) capture.Source {
	if r.file == nil {
		return r.inMemory
	}
	return func() (capture.Events, error) {
		return capture.NewReader("the run's capture", readerUntil{r.stored(), ctx})
	}
}

// writeTo writes the run as a sealed capture.
func (r *recording) writeTo(out io.Writer) error {
	if r.file != nil {
		_, err := io.Copy(out, r.stored())
		return err
	}
	writer := capture.NewWriter(out)
	_, err := capture.Replay(r.inMemory, writer)
	_, closing := writer.Close(true)
	return errors.Join(err, closing)
}

func (r *recording) close() {
	if r != nil && r.file != nil {
		_ = r.file.Close()
	}
}

func (r *recording) inMemory() (capture.Events, error) { return new(eventList(r.events)), nil }

// An eventList is what is left to read of a whole run.
type eventList []timedEvent

func (l *eventList) Next() (time.Duration, capture.Event, error) {
	if len(*l) == 0 {
		return 0, nil, io.EOF
	}
	next := (*l)[0]
	*l = (*l)[1:]
	return next.at, next.event, nil
}

func (*eventList) Integrity() capture.Integrity { return capture.Integrity{Complete: true} }
func (*eventList) Close() error                 { return nil }

type readerUntil struct {
	io.Reader
	ctx context.Context
}

func (r readerUntil) Read(p []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
