package wire

import (
	"strconv"

	"go.lsp.dev/jsonrpc2"
)

// The error codes that the protocol adds to JSON-RPC's.
const (
	RequestCancelled jsonrpc2.Code = -32800
	ContentModified  jsonrpc2.Code = -32801
	ServerCancelled  jsonrpc2.Code = -32802
	RequestFailed    jsonrpc2.Code = -32803
)

// An Error is that of a response. The data of a [jsonrpc2.Error] would be encoded as base64 here.
type Error struct {
	Code    jsonrpc2.Code `json:"code"`
	Message string        `json:"message"`
	Data    Value         `json:"data,omitzero"`
}

type envelope struct {
	Version string `json:"jsonrpc"`
	ID      Value  `json:"id,omitzero"`
	Method  string `json:"method,omitzero"`
	Params  any    `json:"params,omitzero"`
	Result  Value  `json:"result,omitzero"`
	Error   *Error `json:"error,omitzero"`
}

func (e envelope) frame() []byte {
	e.Version = jsonrpc2.Version
	return frame(Encode(e))
}

// Notification returns the frame of a notification.
func Notification(method string, params any) []byte {
	return envelope{Method: method, Params: params}.frame()
}

// Request returns the frame of a request.
func Request(id Value, method string, params any) []byte {
	return envelope{ID: id, Method: method, Params: params}.frame()
}

// Reply returns the frame of a successful response.
func Reply(id Value, result any) []byte {
	return envelope{ID: id, Result: Encode(result)}.frame()
}

// Failure returns the frame of an error response. id is nil if it is not known.
func Failure(id Value, failure Error) []byte {
	if id == nil {
		id = Value("null")
	}
	return envelope{ID: id, Error: &failure}.frame()
}

// frame puts a header before the parts of a body.
func frame(parts ...[]byte) []byte {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	out := append(make([]byte, 0, length+32), "Content-Length: "...)
	out = append(strconv.AppendInt(out, int64(length), 10), "\r\n\r\n"...)
	for _, part := range parts {
		out = append(out, part...)
	}
	return out
}

// FailureMessage is [Failure], as if it had been read.
func FailureMessage(id Value, failure Error) *Message {
	m, _ := new(parser).parse(Encode(envelope{Version: jsonrpc2.Version, ID: id, Error: &failure})) // valid by construction
	m.Frame = frame(m.body)
	return m
}
