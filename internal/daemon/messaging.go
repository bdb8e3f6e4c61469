package daemon

import (
	"context"
	"time"

	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/fault"
)

// Join gives the connection a name in a group. It comes before the other calls about messages.
func (c *Client) Join(ctx context.Context, who messages.Identity) (messages.Peer, error) {
	return methodJoin.call(ctx, c, who)
}

func (s *session) join(_ context.Context, who messages.Identity) (messages.Peer, error) {
	if s.member.Load() != nil {
		return messages.Peer{}, outOfTurn("has a name already")
	}
	// The role is part of the key, so no agent can be the same peer as the person's commands.
	who.Key = string(s.stream.Hello.Role) + " " + who.Key
	member, err := s.server.hub.Join(who)
	if err != nil {
		return messages.Peer{}, err
	}
	s.member.Store(member)
	return member.Peer(), nil
}

func outOfTurn(why string) error {
	return fault.New(fault.Usage, "the connection %s", why).Cure("Join once, and subscribe once, before other calls.")
}

// asMember calls use if the connection has joined.
func asMember[T any](s *session, use func(*messages.Member) (T, error)) (result T, err error) {
	if member := s.member.Load(); member != nil {
		return use(member)
	}
	return result, outOfTurn("has not joined a group")
}

// Peers returns those who listen in the client's group.
func (c *Client) Peers(ctx context.Context) ([]messages.Peer, error) {
	return methodPeers.call(ctx, c, none{})
}

func (s *session) peers(context.Context, none) ([]messages.Peer, error) {
	return asMember(s, func(m *messages.Member) ([]messages.Peer, error) { return m.Peers(), nil })
}

// Send delivers a message, or a reply if the draft has ReplyTo.
func (c *Client) Send(ctx context.Context, draft messages.Draft) (messages.Receipt, error) {
	return methodSend.call(ctx, c, draft)
}

func (s *session) send(_ context.Context, draft messages.Draft) (messages.Receipt, error) {
	return asMember(s, func(m *messages.Member) (messages.Receipt, error) { return m.Send(draft) })
}

// Ask delivers a question, and returns its reply. It fails at once if the recipient disconnects.
func (c *Client) Ask(ctx context.Context, draft messages.Draft, timeout time.Duration) (messages.Message, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fault.Description{
		Category: fault.Unavailable, Reason: "no_reply",
		Message: draft.To + " did not reply within " + timeout.String(), Remedy: "Ask again, with a longer timeout.",
	}.Err())
	defer cancel()
	return methodAsk.call(ctx, c, draft)
}

func (s *session) ask(ctx context.Context, draft messages.Draft) (messages.Message, error) {
	return asMember(s, func(m *messages.Member) (messages.Message, error) { return m.Ask(ctx, draft) })
}

// Receive returns up to limit messages, or with 0 all. If none has come it waits
// for that long, or [Forever].
func (c *Client) Receive(ctx context.Context, wait time.Duration, limit int) ([]messages.Message, error) {
	return c.mail.poll(ctx, c, wait, limit)
}

func (s *session) receive(ctx context.Context, request pollRequest) (polled[[]messages.Message], error) {
	return asMember(s, func(m *messages.Member) (polled[[]messages.Message], error) {
		return s.mail.poll(ctx, request, func(ctx context.Context) ([]messages.Message, bool) {
			taken := m.Receive(ctx, request.Limit)
			return taken, len(taken) > 0
		}), nil
	})
}

// Delegate returns a capability with which the named child, or
// [messages.AnyChild], reaches this client from any group.
func (c *Client) Delegate(ctx context.Context, child string) (string, error) {
	return methodDelegate.call(ctx, c, child)
}

func (s *session) delegate(_ context.Context, child string) (string, error) {
	return asMember(s, func(m *messages.Member) (string, error) { return m.Delegate(child) })
}

// Publish reports what a monitor saw. It returns nil for a repeat.
func (c *Client) Publish(ctx context.Context, seen events.Observation) (*events.Event, error) {
	return methodPublish.call(ctx, c, seen)
}

func (s *session) publish(_ context.Context, seen events.Observation) (*events.Event, error) {
	if len(seen.Monitor) > maxValueBytes || len(seen.Project) > maxValueBytes {
		return nil, fault.New(fault.Input, "the event's monitor or project has too long a name").Cure("Give the monitor a shorter --name.")
	}
	s.monitors.Store(true)
	return s.server.bus.Publish(events.Monitor, seen)
}

// Subscribe begins a queue of later events for [Client.Next], and returns the recent ones.
func (c *Client) Subscribe(ctx context.Context, subscription events.Subscription) ([]events.Event, error) {
	return methodSubscribe.call(ctx, c, subscription)
}

func (s *session) subscribe(_ context.Context, subscription events.Subscription) ([]events.Event, error) {
	if s.subscriber.Load() != nil {
		return nil, outOfTurn("has subscribed already")
	}
	subscriber, recent := s.server.bus.Subscribe(subscription)
	s.subscriber.Store(subscriber)
	return recent, nil
}

// Next returns the events in the queue. If there are none it waits for that long, or [Forever].
func (c *Client) Next(ctx context.Context, wait time.Duration) (events.Batch, error) {
	return c.feed.poll(ctx, c, wait, 0)
}

func (s *session) next(ctx context.Context, request pollRequest) (polled[events.Batch], error) {
	subscriber := s.subscriber.Load()
	if subscriber == nil {
		return polled[events.Batch]{}, outOfTurn("has not subscribed")
	}
	return s.feed.poll(ctx, request, func(ctx context.Context) (events.Batch, bool) {
		batch := subscriber.Next(ctx)
		return batch, len(batch.Events) > 0
	}), nil
}
