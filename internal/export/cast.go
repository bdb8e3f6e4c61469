// Package export writes a run for other eyes and tools: an offline viewer, an
// asciicast, a picture and a trace.
//
// Each function exports what a torn capture has, says so in what it writes, and
// returns the capture's integrity.
package export

import (
	"cmp"
	"io"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/asciicast"
	"github.com/procwit/procwit/internal/report"
)

// Cast writes a run's terminal as an asciicast of version 2 or 3.
func Cast(w io.Writer, source capture.Source, version int) (capture.Integrity, error) {
	cast := asciicast.NewWriter(w, version)
	integrity, err := capture.Replay(source, capture.SinkFunc(func(at time.Duration, event capture.Event) error {
		switch e := event.(type) {
		case capture.Header:
			cols, rows := report.NewPlayer().Size()
			e.Terminal = cmp.Or(e.Terminal, &capture.Size{Cols: cols, Rows: rows})
			event = e
		case capture.Output:
			event = capture.Output{Data: report.TerminalBytes(e)}
		}
		return cast.Add(at, event)
	}))
	if err != nil {
		return integrity, err
	}
	if integrity.Complete {
		return integrity, cast.Finish("")
	}
	return integrity, cast.Finish(report.Flaw(integrity.Altered) + ": " + integrity.Problem)
}
