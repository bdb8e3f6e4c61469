package wire

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net"
	"time"

	"go.lsp.dev/jsonrpc2"
)

// A Client is the client's end of one connection. It is a [jsonrpc2.Stream] that
// puts each request in an envelope, numbered in the order of writing.
type Client struct {
	*lines
	// Welcome is what the daemon said of itself.
	Welcome  Welcome
	sequence uint64
}

// Greet says hello on conn.
func Greet(ctx context.Context, conn net.Conn, version string, role Role) (*Client, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	c, nonce := &Client{lines: newLines(conn)}, rand.Text()
	hello, err := json.Marshal(Hello{Version: version, Role: role, Nonce: nonce})
	if err != nil {
		return nil, err
	}
	if _, err := c.send(jsonrpc2.NewCall(jsonrpc2.NewNumberID(0), methodHello, hello)); err != nil {
		return nil, err
	}
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	reply, _, err := c.readResponse()
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(reply.Result(), &c.Welcome) != nil || c.Welcome.ClientNonce != nonce {
		return nil, errors.New("the answer to the hello is not for this connection")
	}
	return c, conn.SetReadDeadline(time.Time{})
}

func (c *Client) readResponse() (*jsonrpc2.Response, int64, error) {
	record, err := c.read(replyLimit)
	if err != nil {
		return nil, 0, err
	}
	message, _ := jsonrpc2.DecodeMessage(record)
	response, ok := message.(*jsonrpc2.Response)
	switch {
	case !ok:
		return nil, 0, errors.New("the record is not a JSON-RPC response")
	case !response.ID().IsValid() && response.Err() != nil: // the connection was poisoned
		return nil, 0, response.Err()
	}
	return response, int64(len(record)), nil
}

// Read implements [jsonrpc2.Stream].
func (c *Client) Read(context.Context) (jsonrpc2.Message, int64, error) { return c.readResponse() }

// Write implements [jsonrpc2.Stream].
func (c *Client) Write(_ context.Context, message jsonrpc2.Message) (int64, error) {
	// The library's own kinds of outgoing message show their parameters only once encoded.
	decoded, _ := jsonrpc2.DecodeMessage(jsonrpc2.AppendMessage(nil, message))
	request, ok := decoded.(jsonrpc2.RequestMessage)
	if !ok {
		return 0, errors.New("a client sends only requests")
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	c.sequence++
	envelope, err := Codec{}.Marshal(Envelope{Session: c.Welcome.Session, Sequence: c.sequence, Body: json.RawMessage(request.Params())})
	if err != nil {
		return 0, err
	}
	return c.write(jsonrpc2.AppendMessage(nil, withParams(request, envelope)))
}

// Fits says whether a request with that body stays within limit.
func Fits(body []byte, limit int) bool {
	const envelopeRoom = 512
	return len(body)+envelopeRoom <= limit
}
