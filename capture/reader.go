package capture

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/klauspost/compress/zstd"
)

// Integrity is what reading a capture to its end shows about it.
type Integrity struct {
	// ID is the digest of the events that were read.
	ID string `json:"id"`
	// Sealed says that the file ends in a seal whose digest is ID.
	Sealed bool `json:"sealed"`
	// Complete says that it is sealed, and that the run was not cut short.
	Complete bool `json:"complete"`
	// Altered says that its content was changed after it was sealed.
	Altered bool `json:"altered,omitempty"`
	// Problem says why it is not complete.
	Problem string `json:"problem,omitempty"`
}

// Events is a run that can be read once, from its [Header] to io.EOF.
// A [Reader] is one.
type Events interface {
	// Next returns the next event. The bytes of an Output are valid until the
	// next call. A torn capture simply ends early.
	Next() (time.Duration, Event, error)
	// Integrity is known once Next has returned io.EOF.
	Integrity() Integrity
	Close() error
}

// A Source opens one run's events, as often as it is called.
type Source func() (Events, error)

// File is the source for the capture at path.
func File(path string) Source {
	return func() (Events, error) {
		reader, err := Open(path)
		if err != nil {
			return nil, err
		}
		return reader, nil
	}
}

// Replay gives every event of source to sink.
func Replay(source Source, sink Sink) (Integrity, error) {
	events, err := source()
	if err != nil {
		return Integrity{}, err
	}
	defer events.Close()
	for {
		at, event, err := events.Next()
		if errors.Is(err, io.EOF) {
			return events.Integrity(), nil
		}
		if err == nil {
			err = sink.Add(at, event)
		}
		if err != nil {
			return Integrity{}, err
		}
	}
}

// A Reader replays a capture in bounded memory.
type Reader struct {
	Header Header

	file      io.Closer
	inflate   *zstd.Decoder
	lines     *bufio.Scanner
	scratch   []byte
	digest    hash.Hash
	count     int
	integrity Integrity
	ended     bool
}

const giveCapture = "Give a .pwcap file that `procwit record` or `procwit run` wrote."

// Open opens the capture at path.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, &Error{Path: path, Err: err, cure: giveCapture}
	}
	r, err := NewReader(path, file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.file = file
	return r, nil
}

// NewReader reads a capture from in. name is for errors.
func NewReader(name string, in io.Reader) (*Reader, error) {
	// zstd would take a file that is shorter than its magic number for a torn one.
	head, _ := io.ReadAll(io.LimitReader(in, int64(len(zstdMagic)))) // the next read fails again
	if !bytes.HasPrefix(zstdMagic, head) {
		return nil, &Error{Path: name, Err: errors.New("it is not a capture"), cure: giveCapture}
	}
	inflate, err := zstd.NewReader(io.MultiReader(bytes.NewReader(head), in), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxLine))
	if err != nil {
		return nil, err
	}
	r := &Reader{inflate: inflate, lines: bufio.NewScanner(inflate), digest: sha256.New()}
	r.lines.Buffer(make([]byte, 64<<10), MaxLine)
	r.lines.Split(wholeLines)
	if cure, err := r.readHeader(); err != nil {
		inflate.Close()
		return nil, &Error{Path: name, Err: err, cure: cure}
	}
	return r, nil
}

// ErrDamaged says that a file begins as a capture, but has no whole first event.
var ErrDamaged = errors.New("it is torn or damaged before its first event")

var errTorn = errors.New("it ends in the middle of an event")

func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end+1], nil
	}
	if atEOF && len(data) > 0 {
		return 0, nil, errTorn
	}
	return 0, nil, nil
}

func (r *Reader) readHeader() (cure string, err error) {
	if !r.lines.Scan() {
		switch err := r.lines.Err(); {
		case err == nil:
			return giveCapture, errors.New("it is empty")
		case errors.As(err, new(*fs.PathError)):
			return giveCapture, err
		default:
			return "Copy it again from where it came, or record the run again.", ErrDamaged
		}
	}
	// The number is read on its own, so that a later format is refused by name whatever else it changed.
	var fields [3]json.RawMessage
	var version struct{ Format int }
	if json.Unmarshal(r.lines.Bytes(), &fields) != nil || json.Unmarshal(fields[2], &version) != nil || version.Format == 0 {
		return giveCapture, errors.New("it does not begin with a capture's header")
	}
	if version.Format != Format {
		return "Upgrade procwit.", fmt.Errorf("it has format %d, and this procwit reads format %d", version.Format, Format)
	}
	if err := json.Unmarshal(fields[2], &r.Header); err != nil {
		return giveCapture, fmt.Errorf("its header is damaged: %w", err)
	}
	r.digest.Write(r.lines.Bytes())
	return "", nil
}

// Next implements [Events].
func (r *Reader) Next() (time.Duration, Event, error) {
	if r.count++; r.count == 1 {
		return 0, r.Header, nil
	}
	if r.ended {
		return 0, nil, io.EOF
	}
	if !r.lines.Scan() {
		if err := r.lines.Err(); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, errTorn) {
			return r.end(Integrity{Problem: fmt.Sprintf("it is damaged at event %d: %v", r.count, err)})
		}
		return r.end(Integrity{Problem: "it has no seal: the file is torn, or procwit was killed while writing it"})
	}
	at, event, err := ParseLine(r.lines.Bytes(), r.scratch)
	if _, again := event.(Header); again {
		err = errors.New("a second header")
	}
	if err != nil {
		return r.end(Integrity{Problem: fmt.Sprintf("it is damaged at event %d: %v", r.count, err)})
	}
	switch event := event.(type) {
	case seal:
		return r.end(r.judge(event))
	case Output:
		r.scratch = event.Data
	}
	r.digest.Write(r.lines.Bytes())
	return at, event, nil
}

func (r *Reader) judge(last seal) Integrity {
	switch {
	case last.Digest != digestID(r.digest):
		return Integrity{Altered: true, Problem: "its content does not match its digest"}
	case r.lines.Scan() || r.lines.Err() != nil:
		return Integrity{Problem: "it is torn or damaged at its seal"}
	case !last.Complete:
		return Integrity{Sealed: true, Problem: "the run was cut short"}
	}
	return Integrity{Sealed: true, Complete: true}
}

func (r *Reader) end(integrity Integrity) (time.Duration, Event, error) {
	r.integrity, r.ended = integrity, true
	r.integrity.ID = digestID(r.digest)
	return 0, nil, io.EOF
}

// Integrity implements [Events].
func (r *Reader) Integrity() Integrity { return r.integrity }

// Close releases the reader, and the file if [Open] opened it.
func (r *Reader) Close() error {
	r.inflate.Close()
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}
