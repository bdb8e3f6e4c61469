package wire

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/jsonrpc2"
)

// A Value is JSON that has not been decoded.
type Value = jsontext.Value

// A Message is a frame, with views of the members that route it.
type Message struct {
	// Frame is the header and the body, byte for byte.
	Frame []byte
	// ID is not valid in a notification, nor in an error that answers no request.
	ID jsonrpc2.ID
	// RawID is the id as its sender spelled it.
	RawID Value
	// Method is empty in a response.
	Method                string
	Params, Result, Error Value

	body  []byte
	idEnd int
}

// IsRequest says whether the message expects a reply.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID.IsValid() }

// Failed says whether the message is an error response.
func (m *Message) Failed() bool { return m.Error.Kind() == '{' }

// WithID returns the frame with another id, and the rest of its body unchanged.
func (m *Message) WithID(id Value) []byte {
	return frame(m.body[:m.idEnd-len(m.RawID)], id, m.body[m.idEnd:])
}

// lenient accepts what editors and servers send in practice.
func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// Decode fills target from value, and says whether value had target's shape.
func Decode[T any](value Value, target *T) bool {
	return json.Unmarshal(value, target, lenient()) == nil
}

// Encode returns v, which must be of a type that JSON can hold, as JSON.
func Encode(v any) Value {
	value, err := json.Marshal(v, lenient(), json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return value
}

// ParseID gives ids that are equal as JSON values, however spelled, the same key.
func ParseID(raw Value) jsonrpc2.ID {
	switch raw.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, raw) // invalid UTF-8 is replaced, as the peer will
		return jsonrpc2.NewStringID(string(text))
	case '0':
		if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
			return jsonrpc2.NewNumberID(n)
		}
		f, _ := strconv.ParseFloat(string(raw), 64)
		if f == float64(int64(f)) {
			return jsonrpc2.NewNumberID(int64(f))
		}
		return jsonrpc2.NewStringID("\x00" + strconv.FormatFloat(f, 'g', -1, 64))
	}
	return jsonrpc2.ID{}
}

// IsCargoCheck says whether a progress token is that of rust-analyzer's `cargo check`.
func IsCargoCheck(token jsonrpc2.ID) bool {
	name, _ := token.StringValue()
	return strings.HasPrefix(name, "rust-analyzer/flycheck")
}

// A parser validates a body and finds its members, in one pass. Bad JSON must
// not be forwarded: many servers exit on it.
type parser struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
}

func (p *parser) parse(body []byte) (*Message, error) {
	p.reset(body)
	defer p.reset(nil)
	if token, err := p.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	m := &Message{body: body}
	for p.decoder.PeekKind() != '}' {
		if err := p.member(m); err != nil {
			// The decoder's own words would quote the text.
			return nil, errors.New("its JSON is invalid after byte " + strconv.FormatInt(p.decoder.InputOffset(), 10))
		}
	}
	if _, err := p.decoder.ReadToken(); err != nil || len(bytes.TrimSpace(body[p.decoder.InputOffset():])) > 0 {
		return nil, errors.New("text follows its JSON")
	}
	if m.Method == "" && !m.ID.IsValid() && !m.Failed() {
		return nil, errors.New("it has neither a method nor an id")
	}
	if m.Method != "" && !m.ID.IsValid() && m.RawID != nil && m.RawID.Kind() != 'n' {
		return nil, errors.New("its id is neither a number nor a string")
	}
	return m, nil
}

func (p *parser) reset(body []byte) {
	p.input = *bytes.NewBuffer(body) // the decoder reads a bytes.Buffer in place
	p.decoder.Reset(&p.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func (p *parser) member(m *Message) error {
	name, _, err := p.value(m.body)
	if err != nil {
		return err
	}
	value, end, err := p.value(m.body)
	if err != nil {
		return err
	}
	switch string(name) {
	case `"id"`:
		m.ID, m.RawID, m.idEnd = ParseID(value), value, end
	case `"method"`:
		if value.Kind() != '"' {
			return errors.ErrUnsupported
		}
		var short [64]byte
		method, _ := jsontext.AppendUnquote(short[:0], value)
		m.Method = string(method)
	case `"params"`:
		m.Params = value
	case `"result"`:
		m.Result = value
	case `"error"`:
		m.Error = value
	}
	return nil
}

// value skips the next value, and returns it as a part of body.
func (p *parser) value(body []byte) (value Value, end int, err error) {
	start := int(p.decoder.InputOffset())
	if _, err := p.decoder.ReadValue(); err != nil {
		return nil, 0, err
	}
	end = int(p.decoder.InputOffset())
	return bytes.TrimLeft(body[start:end], ",: \t\r\n"), end, nil
}

// salvage skips a body of any size in constant memory, and returns what its
// top level says, so that a request can still get its one reply. It trusts the
// JSON and not the stated length, and stops at what looks like the next header.
func (p *parser) salvage(in io.ByteScanner) *Message {
	const longestMember = 512
	salvaged := &Message{}
	var member []byte
	depth, quoted, escaped := 0, false, false
	for {
		c, err := in.ReadByte()
		if err != nil {
			return salvaged
		}
		switch {
		case quoted && c == '\n', !quoted && (c == 'C' || c == 'c'):
			_ = in.UnreadByte() // follows a read
			return salvaged
		case quoted:
			quoted, escaped = escaped || c != '"', !escaped && c == '\\'
		case c == '"':
			quoted = true
		case depth == 1 && (c == ',' || c == '}'):
			p.salvageMember(salvaged, member)
			if c == '}' {
				return salvaged
			}
			member = member[:0]
			continue
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
		if len(member) < longestMember {
			member = append(member, c)
		}
	}
}

func (p *parser) salvageMember(salvaged *Message, member []byte) {
	m, err := p.parse(append(append([]byte{'{'}, bytes.TrimLeft(member, "{ \t\r\n")...), '}'))
	switch {
	case err != nil:
	case m.Method != "":
		salvaged.Method = m.Method
	case m.ID.IsValid():
		salvaged.ID, salvaged.RawID = m.ID, m.RawID
	}
}
