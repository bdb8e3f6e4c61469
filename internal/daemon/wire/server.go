package wire

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"go.lsp.dev/jsonrpc2"
)

// A Violation is why a connection was poisoned.
type Violation struct{ error }

func (v Violation) Unwrap() error { return v.error }

// A Server is the daemon's end of one connection. It is a [jsonrpc2.Stream] that
// yields only authenticated requests, with their bodies as parameters.
type Server struct {
	*lines
	// Hello is what the client said of itself.
	Hello Hello

	session  Session
	sequence uint64
	limitOf  func(method string) int
	end      context.CancelCauseFunc
	poisoned atomic.Bool
}

// Accept answers the hello on conn. The function limitOf gives the largest record
// for a method. When the connection can be read no more, end is told why.
func Accept(conn net.Conn, version, generation string, limitOf func(method string) int, end context.CancelCauseFunc) (*Server, error) {
	s := &Server{lines: newLines(conn), limitOf: limitOf, end: end}
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	request, _, err := s.readRequest(ControlLimit)
	if err != nil {
		return nil, err
	}
	_ = conn.SetReadDeadline(time.Time{})
	call, isCall := request.(*jsonrpc2.Call)
	if !isCall || call.Method() != methodHello {
		return nil, s.Poison(errors.New("a request came before the hello"))
	}
	const minNonce = 16
	if json.Unmarshal(call.Params(), &s.Hello) != nil || !ValidID(s.Hello.Nonce) || len(s.Hello.Nonce) < minNonce ||
		s.Hello.Role != Person && s.Hello.Role != Agent {
		return nil, s.Poison(errors.New("the hello is malformed"))
	}
	s.session = Session{ClientNonce: s.Hello.Nonce, ServerNonce: rand.Text(), Generation: generation}
	welcome, err := json.Marshal(Welcome{Version: version, Session: s.session})
	if err == nil {
		_, err = s.send(jsonrpc2.NewResponse(call.ID(), welcome, nil))
	}
	return s, err
}

func (s *Server) readRequest(limit int) (jsonrpc2.RequestMessage, int, error) {
	record, err := s.read(limit)
	if errors.Is(err, ErrTooLarge) {
		return nil, 0, s.Poison(err)
	}
	if err != nil {
		s.end(err)
		return nil, 0, err
	}
	// The library's scanner skips what it does not need without checking it.
	if json.Valid(record) {
		message, _ := jsonrpc2.DecodeMessage(record)
		if request, ok := message.(jsonrpc2.RequestMessage); ok {
			return request, len(record), nil
		}
	}
	return nil, 0, s.Poison(errors.New("the record is not a JSON-RPC request"))
}

// Read implements [jsonrpc2.Stream].
func (s *Server) Read(context.Context) (jsonrpc2.Message, int64, error) {
	if s.poisoned.Load() { // records may wait in the buffer behind the one that did it
		return nil, 0, net.ErrClosed
	}
	request, size, err := s.readRequest(DataLimit)
	if err != nil {
		return nil, 0, err
	}
	var envelope Envelope
	switch limit := s.limitOf(request.Method()); {
	case size > limit:
		err = fmt.Errorf("%w: over %d KiB", ErrTooLarge, limit>>10)
	case Decode(request.Params(), &envelope) != nil:
		err = errors.New("the request is malformed")
	case envelope.Session != s.session:
		err = errors.New("the nonces or the generation are not this connection's")
	case envelope.Sequence != s.sequence+1:
		err = errors.New("the request is out of sequence")
	}
	if err != nil {
		return nil, 0, s.Poison(err)
	}
	s.sequence++
	return withParams(request, envelope.Body), int64(size), nil
}

// Write implements [jsonrpc2.Stream].
func (s *Server) Write(_ context.Context, message jsonrpc2.Message) (int64, error) {
	n, err := s.send(message)
	if err != nil {
		s.end(err)
	}
	return n, err
}

// Poison tells the client why, and ends the connection.
func (s *Server) Poison(why error) error {
	s.poisoned.Store(true)
	_, _ = s.send(jsonrpc2.NewResponse(jsonrpc2.ID{}, nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, why.Error())))
	s.end(Violation{why})
	_ = s.Close()
	return Violation{why}
}
