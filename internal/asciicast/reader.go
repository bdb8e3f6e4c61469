// Package asciicast reads and writes asciinema's recordings, versions 2 and 3,
// as the events of a capture.
package asciicast

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/screen"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	longestRun    = 366 * 24 * time.Hour
)

type header struct {
	Version   int           `json:"version"`
	Width     int           `json:"width,omitempty"`  // in version 2
	Height    int           `json:"height,omitempty"` // in version 2
	Term      *capture.Size `json:"term,omitempty"`   // in version 3
	Timestamp float64       `json:"timestamp,omitempty"`
	Command   string        `json:"command,omitempty"`
	Title     string        `json:"title,omitempty"`
}

// Begins reports whether a file that starts with head may be an asciicast.
func Begins(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(bytes.TrimPrefix(head, []byte(byteOrderMark))), []byte("{"))
}

// A Reader gives an asciicast as [capture.Events]. Markers become checkpoints.
type Reader struct {
	name    string
	lines   *bufio.Scanner
	number  int  // of the line last read
	unended bool // that line has no newline
	header  header
	begun   bool
	at      time.Duration
	digest  hash.Hash
	problem string
}

// NewReader reads an asciicast from in. name is for errors.
func NewReader(name string, in io.Reader) (*Reader, error) {
	r := &Reader{name: name, lines: bufio.NewScanner(in), digest: sha256.New()}
	r.lines.Buffer(nil, capture.MaxLine)
	r.lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n, line, err := bufio.ScanLines(data, atEOF)
		r.unended = n > 0 && data[n-1] != '\n'
		return n, line, err
	})
	line, err := r.nextLine()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if json.Unmarshal(line, &r.header) != nil || r.header.Version == 0 {
		return nil, fault.New(fault.Input, "cannot read %s: it is neither a capture nor an asciicast", name).
			Cure("Give a .pwcap file that procwit wrote, or a .cast file in version 2 or 3.")
	}
	if v := r.header.Version; v != 2 && v != 3 {
		return nil, fault.New(fault.Input, "cannot read %s: it is an asciicast in version %d", name, v).
			Cure("Convert it to version 2 or 3 with `asciinema convert`.")
	}
	r.header.Term = cmp.Or(r.header.Term, &capture.Size{Cols: r.header.Width, Rows: r.header.Height})
	if err := checkSize(*r.header.Term); err != nil {
		return nil, r.badLine(err)
	}
	return r, nil
}

func checkSize(size capture.Size) error {
	if min(size.Cols, size.Rows) < 1 || max(size.Cols, size.Rows) > screen.MaxSize {
		return fmt.Errorf("the terminal is %dx%d, and each side must be from 1 to %d", size.Cols, size.Rows, screen.MaxSize)
	}
	return nil
}

func (r *Reader) badLine(cause error) error {
	return fault.New(fault.Input, "%s:%d: %w", r.name, r.number, cause).Cure("Mend that line of the asciicast, or record it again.")
}

// nextLine skips blank lines and comments.
func (r *Reader) nextLine() ([]byte, error) {
	for r.number++; r.lines.Scan(); r.number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(r.lines.Bytes(), []byte(byteOrderMark)))
		if len(line) > 0 && line[0] != '#' {
			r.digest.Write(line)
			return line, nil
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return nil, r.badLine(fmt.Errorf("the line is longer than %d MiB", capture.MaxLine>>20))
	}
	return nil, cmp.Or(r.lines.Err(), io.EOF)
}

// Next implements [capture.Events].
func (r *Reader) Next() (time.Duration, capture.Event, error) {
	if !r.begun {
		r.begun = true
		return 0, r.captureHeader(), nil
	}
	for {
		line, err := r.nextLine()
		if err != nil {
			return 0, nil, err
		}
		event, err := r.parseEvent(line)
		switch {
		case err != nil && r.unended && !json.Valid(line):
			r.problem = "it ends in the middle of an event"
		case err != nil:
			return 0, nil, r.badLine(err)
		case event != nil:
			return r.at, event, nil
		}
	}
}

func (r *Reader) captureHeader() capture.Header {
	h := capture.Header{Format: capture.Format, Mode: capture.ModeCast, Name: r.header.Title, Terminal: r.header.Term}
	if r.header.Command != "" {
		h.Argv = capture.Argv{"sh", "-c", r.header.Command}
	}
	const year9999 = 2.5e11 // past which a time has no JSON form
	if r.header.Timestamp > 0 && r.header.Timestamp < year9999 {
		h.Started = time.Unix(int64(r.header.Timestamp), 0).UTC()
	}
	return h
}

// parseEvent returns nil for a kind of event that it does not know, as the format asks.
func (r *Reader) parseEvent(line []byte) (capture.Event, error) {
	var seconds float64
	var code string
	var raw json.RawMessage
	if fields := []any{&seconds, &code, &raw}; json.Unmarshal(line, &fields) != nil || len(fields) < 3 || raw == nil {
		return nil, errors.New("an event must be [time, code, data]")
	}
	if r.header.Version == 3 {
		seconds += r.at.Seconds()
	}
	if seconds < 0 || seconds > longestRun.Seconds() {
		return nil, errors.New("the time is negative, or more than a year")
	}
	r.at = max(r.at, time.Duration(seconds*float64(time.Second)).Round(time.Microsecond))

	var data capture.Bytes
	if code == "x" && raw[0] != '"' {
		data = capture.Bytes(raw) // some writers give the status as a number
	} else if err := data.UnmarshalJSON(raw); err != nil && len(code) == 1 && strings.Contains("oimrx", code) {
		return nil, errors.New("an event's data must be a string")
	}
	return eventFor(code, data)
}

func eventFor(code string, data capture.Bytes) (capture.Event, error) {
	switch code {
	case "o":
		return capture.Output{Stream: capture.Terminal, Data: data}, nil
	case "i":
		return capture.Input{Data: capture.Text(data)}, nil
	case "m":
		return capture.Checkpoint{Name: string(data)}, nil
	case "r":
		var size capture.Size
		if _, err := fmt.Sscanf(string(data), "%dx%d", &size.Cols, &size.Rows); err != nil {
			return nil, errors.New("a resize must be COLSxROWS")
		}
		return capture.Resize{Size: size}, checkSize(size)
	case "x":
		status, err := strconv.Atoi(string(data))
		if err != nil {
			return nil, errors.New("an exit status must be a number")
		}
		return capture.Ended{Status: capture.Status{Code: status}}, nil
	}
	return nil, nil
}

// Integrity implements [capture.Events]. An asciicast has no seal.
func (r *Reader) Integrity() capture.Integrity {
	return capture.Integrity{ID: fmt.Sprintf("sha256:%x", r.digest.Sum(nil)), Complete: r.problem == "", Problem: r.problem}
}

// Close implements [capture.Events].
func (r *Reader) Close() error { return nil }
