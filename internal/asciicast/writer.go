package asciicast

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"

	"github.com/procwit/procwit/capture"
)

// A Writer is a [capture.Sink] that writes a terminal's events as an asciicast.
// The format holds only text, so a byte that is not UTF-8 becomes U+FFFD.
type Writer struct {
	out     io.Writer
	version int
	last    time.Duration
	partial []byte // the start of a character that the next output completes
	exit    *capture.Status
}

// NewWriter returns a writer of version 2 or 3.
func NewWriter(out io.Writer, version int) *Writer { return &Writer{out: out, version: version} }

// Add implements [capture.Sink]. The header must have a terminal.
func (w *Writer) Add(at time.Duration, event capture.Event) error {
	switch e := event.(type) {
	case capture.Header:
		return w.header(e)
	case capture.Output:
		return w.output(at, e.Data)
	case capture.Input:
		if e.Command == 0 && e.Data != "" {
			return w.event(at, "i", []byte(e.Data))
		}
	case capture.Resize:
		return w.event(at, "r", fmt.Appendf(nil, "%dx%d", e.Cols, e.Rows))
	case capture.Checkpoint:
		return w.event(at, "m", []byte(e.Name))
	case capture.Ended:
		if e.Command == 0 {
			w.exit = &e.Status
		}
	}
	return nil
}

func (w *Writer) header(from capture.Header) error {
	h := header{Version: w.version, Term: from.Terminal, Command: shellquote.Join(from.Argv...), Title: from.Name}
	if w.version == 2 {
		h.Term, h.Width, h.Height = nil, from.Terminal.Cols, from.Terminal.Rows
	}
	if !from.Started.IsZero() {
		h.Timestamp = float64(from.Started.Unix())
	}
	return json.NewEncoder(w.out).Encode(h)
}

func (w *Writer) output(at time.Duration, data []byte) error {
	data = append(w.partial, data...)
	whole := len(data)
	for i := max(whole-utf8.UTFMax+1, 0); i < whole; i++ {
		if !utf8.FullRune(data[i:]) {
			whole = i
		}
	}
	var err error
	if whole > 0 {
		err = w.event(at, "o", data[:whole])
	}
	w.partial = append(data[:0], data[whole:]...)
	return err
}

func (w *Writer) event(at time.Duration, code string, data []byte) error {
	at = max(at.Round(time.Microsecond), w.last)
	stamp := at
	if w.version == 3 {
		stamp -= w.last
	}
	w.last = at
	if !utf8.Valid(data) {
		data = []byte(string([]rune(string(data)))) // one U+FFFD for each byte, as on the screen
	}
	text, err := capture.Bytes(data).MarshalJSON()
	if err == nil {
		_, err = fmt.Fprintf(w.out, "[%.6f, %q, %s]\n", stamp.Seconds(), code, text)
	}
	return err
}

// Finish writes the last events. A problem, which says why the capture is not whole, becomes a marker.
func (w *Writer) Finish(problem string) error {
	var err error
	if len(w.partial) > 0 {
		err = w.event(w.last, "o", w.partial)
	}
	if problem != "" {
		err = cmp.Or(err, w.event(w.last, "m", []byte(problem)))
	}
	if w.version == 3 && w.exit != nil && w.exit.Signal == "" {
		err = cmp.Or(err, w.event(w.last, "x", strconv.AppendInt(nil, int64(w.exit.Code), 10)))
	}
	return err
}
