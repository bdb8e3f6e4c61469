package daemon

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"go.lsp.dev/jsonrpc2"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/version"
)

// A Client is one connection to the daemon. It is safe for concurrent use.
type Client struct {
	stream *wire.Client
	conn   jsonrpc2.Conn
	mail   poller[[]messages.Message]
	feed   poller[events.Batch]
}

// CommandRole returns the role of a command that this process runs. A delegated
// child is an agent, whatever it runs.
func CommandRole() wire.Role {
	if os.Getenv(messages.CapabilityVariable) != "" {
		return wire.Agent
	}
	return wire.Person
}

// connect returns errAbsent if no daemon answers.
func connect(ctx context.Context, role wire.Role) (*Client, error) {
	socket, err := dialSocket(authority.RuntimeDir())
	if err != nil {
		return nil, unreachable(err)
	}
	var stream *wire.Client
	if _, err = wire.CheckPeer(socket, os.Geteuid()); err == nil {
		stream, err = wire.Greet(ctx, socket, version.Number, role)
	}
	if err != nil {
		_ = socket.Close()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, unreachable(err)
	}
	c := &Client{stream: stream, mail: newPoller(methodReceive), feed: newPoller(methodNext)}
	c.conn = jsonrpc2.NewConn(stream, jsonrpc2.WithCodec(wire.Codec{}))
	c.conn.Go(context.Background(), jsonrpc2.MethodNotFoundHandler)
	return c, nil
}

func unreachable(err error) error {
	if errors.Is(err, errAbsent) || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		return errAbsent // one that hangs up before its hello is on its way out
	}
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return err
	}
	return fault.New(fault.Unavailable, "cannot reach the daemon in %s: %w", authority.RuntimeDir(), err).
		Cure("A confined run cannot use the daemon. Elsewhere, end the daemon's process, or set XDG_RUNTIME_DIR to a folder of your own.")
}

const reasonLost = "daemon_lost"

func lost(cause error) error {
	return fault.Description{
		Category: fault.Unavailable, Reason: reasonLost,
		Message: "lost the connection to the daemon: " + cause.Error(), Remedy: "Try again: a new daemon starts when one is needed.",
	}.Err()
}

func otherVersion(daemon, client string) error {
	return fault.New(fault.Unavailable, "the daemon is procwit %.40s, and this is procwit %.40s", daemon, client).
		Cure("Run `procwit daemon stop`, and restart any procwit that was running during an upgrade.")
}

// Close hangs up. The client's cards, name and subscription end with it.
func (c *Client) Close() {
	_ = c.stream.Close() // first, or the next line would wait for unanswered calls
	_ = c.conn.Close()
}

// Done is closed once the connection has ended.
func (c *Client) Done() <-chan struct{} { return c.conn.Done() }

// Err says why the connection ended.
func (c *Client) Err() error { return lost(io.EOF) }

// IfRunning calls use with a connection to the daemon. If there is no daemon it
// starts none, and returns otherwise.
func IfRunning[T any](ctx context.Context, otherwise T, use func(*Client) (T, error)) (T, error) {
	c, err := connect(ctx, CommandRole())
	if errors.Is(err, errAbsent) {
		return otherwise, nil
	}
	if err != nil {
		return otherwise, err
	}
	defer c.Close()
	return use(c)
}

// Inspect describes the daemon, and starts none.
func Inspect(ctx context.Context) (Status, error) {
	return IfRunning(ctx, Status{Socket: filepath.Join(authority.RuntimeDir(), socketName)}, func(c *Client) (Status, error) {
		return methodStatus.call(ctx, c, none{})
	})
}

// Stop ends the daemon and its language servers, and says whether one was running.
func Stop(ctx context.Context) (bool, error) {
	return IfRunning(ctx, false, func(c *Client) (bool, error) { return true, c.stop(ctx) })
}

func (c *Client) stop(ctx context.Context) error {
	_, err := methodStop.call(ctx, c, none{})
	if err != nil && fault.Describe(err).Reason == reasonLost { // someone else stopped it first
		return nil
	}
	return err
}
