package daemon

import (
	"context"
	"encoding/json"
	"errors"

	"go.lsp.dev/jsonrpc2"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp/query"
)

// A method is one thing that a client can ask, with the types of its body and its result.
type method[In, Out any] struct {
	name   string
	traits traits
}

type traits uint8

const (
	// waits marks a method that may take long. It runs beside the connection's later requests.
	waits traits = 1 << iota
	// carriesData raises the limit on the request from wire.ControlLimit to wire.DataLimit.
	carriesData
	// personOnly refuses an agent's connection.
	personOnly
	// anyVersion serves a client of another version too.
	anyVersion
)

func (t traits) limit() int {
	if t&carriesData != 0 {
		return wire.DataLimit
	}
	return wire.ControlLimit
}

// The bounds on the lists in a request, and on each of its values.
const maxListItems, maxValueBytes = 64, 4096

type none struct{}

// methodCancel is the one notification. Its body is the id of a request that waits.
const methodCancel = "cancel"

var (
	methodStatus = method[none, Status]{"daemon.status", anyVersion}
	methodStop   = method[none, none]{"daemon.stop", anyVersion | personOnly | waits}

	methodStart          = method[startRequest, startResult]{"lsp.start", 0}
	methodQuery          = method[queryRequest, *query.Result]{"lsp.query", waits}
	methodServers        = method[none, []query.Status]{"lsp.status", 0}
	methodRestartServers = method[query.Selector, []query.Status]{"lsp.restart", personOnly}
	methodStopServers    = method[query.Selector, []query.Status]{"lsp.stop", personOnly}
	methodServerLogs     = method[query.Selector, []query.Log]{"lsp.log", 0}

	methodRaise   = method[authority.Card, none]{"card.raise", carriesData}
	methodCollect = method[none, []Answered]{"card.collect", 0}
	methodCards   = method[cardsRequest, []WaitingCard]{"card.list", personOnly}
	methodAnswer  = method[Answered, none]{"card.answer", personOnly}

	methodJoin     = method[messages.Identity, messages.Peer]{"message.join", 0}
	methodPeers    = method[none, []messages.Peer]{"message.peers", 0}
	methodSend     = method[messages.Draft, messages.Receipt]{"message.send", carriesData}
	methodAsk      = method[messages.Draft, messages.Message]{"message.ask", carriesData | waits}
	methodReceive  = method[pollRequest, polled[[]messages.Message]]{"message.receive", waits}
	methodDelegate = method[string, string]{"message.delegate", 0}

	methodPublish   = method[events.Observation, *events.Event]{"event.publish", carriesData}
	methodSubscribe = method[events.Subscription, []events.Event]{"event.subscribe", 0}
	methodNext      = method[pollRequest, polled[events.Batch]]{"event.next", waits}
)

func routes() map[string]route {
	table := map[string]route{}
	for _, r := range []route{
		methodStatus.to((*session).status), methodStop.to((*session).stop),
		methodStart.to((*session).start), methodQuery.to((*session).query), methodServers.to((*session).servers),
		methodRestartServers.to((*session).restartServers), methodStopServers.to((*session).stopServers), methodServerLogs.to((*session).serverLogs),
		methodRaise.to((*session).raise), methodCollect.to((*session).collect),
		methodCards.to((*session).listCards), methodAnswer.to((*session).answer),
		methodJoin.to((*session).join), methodPeers.to((*session).peers), methodSend.to((*session).send),
		methodAsk.to((*session).ask), methodReceive.to((*session).receive), methodDelegate.to((*session).delegate),
		methodPublish.to((*session).publish), methodSubscribe.to((*session).subscribe), methodNext.to((*session).next),
	} {
		table[r.name] = r
	}
	return table
}

// A route is a method as the daemon serves it.
type route struct {
	name   string
	traits traits
	// bind decodes a body, and returns the call that it asks for.
	bind func(s *session, body []byte) (func(context.Context) (any, error), error)
}

func (m method[In, Out]) to(handle func(*session, context.Context, In) (Out, error)) route {
	return route{m.name, m.traits, func(s *session, body []byte) (func(context.Context) (any, error), error) {
		var in In
		if len(body) > 0 {
			if err := wire.Decode(body, &in); err != nil {
				return nil, err
			}
		}
		return func(ctx context.Context) (any, error) { return handle(s, ctx, in) }, nil
	}}
}

// call asks the daemon. If ctx ends first, the daemon is told to stop work on it.
func (m method[In, Out]) call(ctx context.Context, c *Client, in In) (out Out, err error) {
	body, err := wire.Codec{}.Marshal(in)
	if err != nil {
		return out, err
	}
	if !wire.Fits(body, m.traits.limit()) {
		return out, fault.New(fault.Input, "the request is larger than the %d KiB that the daemon takes", m.traits.limit()>>10).
			Cure("Send less: name a file instead of attaching it, for example.")
	}
	id, err := c.conn.Call(ctx, m.name, json.RawMessage(body), &out)
	if err == nil {
		return out, nil
	}
	var described fault.Description
	if reply, ok := errors.AsType[*jsonrpc2.Error](err); ok && json.Unmarshal(reply.Data, &described) == nil {
		return out, described.Err()
	}
	if ctx.Err() != nil {
		number, _ := id.Number()
		_ = c.conn.Notify(context.WithoutCancel(ctx), methodCancel, number)
		return out, context.Cause(ctx)
	}
	return out, lost(err)
}

// toWire carries an error's category, reason and remedy to the client.
func toWire(err error) error {
	const applicationError = 1
	data, _ := json.Marshal(fault.Describe(err)) // it holds only text and numbers
	return &jsonrpc2.Error{Code: applicationError, Message: err.Error(), Data: data}
}
