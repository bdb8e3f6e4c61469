// Package wire reads and writes the frames of the Language Server Protocol.
// It keeps each frame's bytes as they came, and survives whatever is not one.
package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
)

const (
	// MaxBody is the size of the largest frame that is accepted.
	MaxBody = 256 << 20
	// maxHeader bounds the header fields of one frame.
	maxHeader = 8 << 10

	lengthField = "content-length:"
	typeField   = "content-type:"
)

// A Refusal is a frame that was skipped. Reading can go on after it.
type Refusal struct {
	Reason string
	// Message holds the id and the method, where they could be made out.
	Message *Message
}

func (r *Refusal) Error() string { return r.Reason }

// A Reader reads frames from a stream.
type Reader struct {
	source  io.Reader
	in      *bufio.Reader
	skipped func(text []byte)
	header  []byte
	parser  parser
}

// NewReader returns a reader that calls skipped with any text between frames.
func NewReader(source io.Reader, skipped func(text []byte)) *Reader {
	if direct := directTo(source); direct != nil {
		source = directReader{direct}
	}
	return &Reader{source: source, in: bufio.NewReaderSize(source, 64<<10), skipped: skipped}
}

// Next returns the next message, which the caller owns. The error is a
// [*Refusal], or else the end of the stream.
func (r *Reader) Next() (*Message, error) {
	length, err := r.readHeader()
	if err != nil {
		return nil, err
	}
	if length > MaxBody {
		r.skipped(r.header)
		reason := fmt.Sprintf("a frame of %d bytes is over the limit of %d MiB", length, MaxBody>>20)
		return nil, &Refusal{reason, r.parser.salvage(r.in)}
	}
	frame := make([]byte, len(r.header)+int(length))
	body := frame[copy(frame, r.header):]
	if _, err := io.ReadFull(r.in, body); err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	message, err := r.parser.parse(body)
	if err != nil {
		r.resynchronize(body)
		return nil, &Refusal{"a frame is not a JSON-RPC message: " + err.Error(), r.parser.salvage(bytes.NewReader(body))}
	}
	message.Frame = frame
	return message, nil
}

// readHeader fills r.header with the next whole header, and returns the length that it states.
func (r *Reader) readHeader() (int64, error) {
	r.header = r.header[:0]
	length := int64(-1)
	for {
		line, err := r.readLine()
		if err != nil {
			r.skip(r.header)
			r.skip(line)
			return 0, err
		}
		start, stated := findLength(line)
		switch {
		case stated >= 0:
			// A banner without a line end may precede the field.
			if start > 0 || length >= 0 {
				r.dropHeader()
				r.skip(line[:start])
			}
			r.header, length = append(r.header, line[start:]...), stated
		case length >= 0 && len(bytes.TrimRight(line, "\r\n")) == 0:
			r.header = append(r.header, line...)
			return length, nil
		case len(r.header)+len(line) <= maxHeader && (hasField(line, typeField) || length >= 0 && bytes.IndexByte(line, ':') > 0):
			r.header = append(r.header, line...)
		default:
			r.dropHeader()
			r.skip(line)
			length = -1
		}
	}
}

// readLine returns a line, or the last part of one that does not fit the buffer.
func (r *Reader) readLine() ([]byte, error) {
	const longestField = 64
	line, err := r.in.ReadSlice('\n')
	for errors.Is(err, bufio.ErrBufferFull) {
		cut := len(line) - longestField
		r.skip(line[:cut])
		kept := bytes.Clone(line[cut:])
		line, err = r.in.ReadSlice('\n')
		line = append(kept, line...)
	}
	return line, err
}

func (r *Reader) dropHeader() {
	r.skip(r.header)
	r.header = r.header[:0]
}

func (r *Reader) skip(text []byte) {
	if len(bytes.TrimSpace(text)) > 0 {
		r.skipped(text)
	}
}

// resynchronize puts back the start of the next frame, if an overstated length swallowed it.
func (r *Reader) resynchronize(body []byte) {
	field := []byte("Content-Length:")
	start := bytes.Index(body, field)
	for n := len(field); start < 0 && n > 0; n-- {
		if bytes.HasSuffix(body, field[:n]) {
			start = len(body) - n
		}
	}
	if start < 0 {
		return
	}
	buffered, _ := r.in.Peek(r.in.Buffered())
	r.source = io.MultiReader(bytes.NewReader(body[start:]), bytes.NewReader(bytes.Clone(buffered)), r.source)
	r.in.Reset(r.source)
}

// findLength finds a Content-Length field that ends line. length is -1 if there is none.
func findLength(line []byte) (start int, length int64) {
	start = bytes.LastIndexByte(line, ':') + 1 - len(lengthField)
	if start < 0 || !hasField(line[start:], lengthField) {
		return 0, -1
	}
	stated, err := strconv.ParseUint(string(bytes.TrimSpace(line[start+len(lengthField):])), 10, 63)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return start, math.MaxInt64
	case err != nil:
		return 0, -1
	}
	return start, int64(stated)
}

func hasField(line []byte, field string) bool {
	return len(line) >= len(field) && bytes.EqualFold(line[:len(field)], []byte(field))
}
