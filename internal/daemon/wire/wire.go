// Package wire authenticates JSON-RPC 2.0 records, one a line, between the daemon
// and a client.
//
// The first record is a hello, in which the two ends exchange versions and fresh
// nonces, and the daemon names a generation that it never uses again. Every later
// request carries both nonces, the generation and the next sequence number. The
// streams here add and check all of that, so a handler never sees a record that
// was replayed, misplaced or malformed: such a record ends its connection.
package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"go.lsp.dev/jsonrpc2"
)

const (
	// ControlLimit bounds a request, unless its method carries users' data.
	ControlLimit = 64 << 10
	// DataLimit bounds a request that carries a message, an event or a card.
	DataLimit = 1 << 20
	// replyLimit leaves room for the references to a much-used name.
	replyLimit = 256 << 20

	// patience is how long a peer may take to say hello, or to accept one record.
	patience    = 30 * time.Second
	methodHello = "hello"
	maxIDBytes  = 128
)

// A Role says who is behind a connection. It is fixed by the hello, and nothing
// that is said later changes it.
type Role string

// The roles.
const (
	Person Role = "person"
	Agent  Role = "agent"
)

// Hello opens a connection. Its shape must never change: it is how a procwit of
// one version asks a daemon of another to make way.
type Hello struct {
	Version string `json:"version"`
	Role    Role   `json:"role"`
	Nonce   string `json:"nonce"`
}

// Welcome answers a Hello.
type Welcome struct {
	Version string `json:"version"`
	Session
}

// A Session is what ties a record to its connection.
type Session struct {
	ClientNonce string `json:"client_nonce"`
	ServerNonce string `json:"server_nonce"`
	Generation  string `json:"generation"`
}

// An Envelope is the parameters of every request after the hello.
type Envelope struct {
	Session
	Sequence uint64          `json:"sequence"`
	Body     json.RawMessage `json:"body,omitempty"`
}

// ValidID says whether id is 1 to 128 letters, digits and the marks . _ - : @,
// beginning with a letter or a digit. No such id is a path or an option.
func ValidID(id string) bool {
	for i, c := range []byte(id) {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alphanumeric && (i == 0 || bytes.IndexByte([]byte("._-:@"), c) < 0) {
			return false
		}
	}
	return id != "" && len(id) <= maxIDBytes
}

// Decode reads JSON that may hold no field that value lacks.
func Decode(data []byte, value any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(value)
}

// Codec is encoding/json, which procwit's types are written for.
type Codec struct{}

// Marshal implements [jsonrpc2.Codec].
func (Codec) Marshal(value any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(encoded.Bytes(), []byte("\n")), err
}

// Unmarshal implements [jsonrpc2.Codec].
func (Codec) Unmarshal(data []byte, value any) error { return json.Unmarshal(data, value) }

// ErrTooLarge says that a record passed its limit.
var ErrTooLarge = errors.New("the record is too large")

// lines reads and writes records.
type lines struct {
	conn    net.Conn
	in      *bufio.Reader
	writing sync.Mutex
}

func newLines(conn net.Conn) *lines { return &lines{conn: conn, in: bufio.NewReader(conn)} }

// read returns a record that is valid until the next call. It never holds more than limit bytes of one.
func (l *lines) read(limit int) ([]byte, error) {
	var long []byte
	for {
		chunk, err := l.in.ReadSlice('\n')
		switch {
		case len(long)+len(chunk) > limit:
			return nil, fmt.Errorf("%w: over %d KiB", ErrTooLarge, limit>>10)
		case errors.Is(err, bufio.ErrBufferFull):
			long = append(long, chunk...)
		case long == nil:
			return chunk, err
		default:
			return append(long, chunk...), err
		}
	}
}

// write needs l.writing. A peer that stops reading loses its connection.
func (l *lines) write(record []byte) (int64, error) {
	_ = l.conn.SetWriteDeadline(time.Now().Add(patience))
	n, err := l.conn.Write(append(record, '\n'))
	if err != nil {
		_ = l.conn.Close()
	}
	return int64(n), err
}

func (l *lines) send(message jsonrpc2.Message) (int64, error) {
	record := jsonrpc2.AppendMessage(nil, message)
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.write(record)
}

// Close implements [jsonrpc2.Stream].
func (l *lines) Close() error { return l.conn.Close() }

// withParams returns the request with other parameters.
func withParams(request jsonrpc2.RequestMessage, params []byte) jsonrpc2.Message {
	if call, ok := request.(*jsonrpc2.Call); ok {
		return jsonrpc2.NewCall(call.ID(), call.Method(), params)
	}
	return jsonrpc2.NewNotification(request.Method(), params)
}
