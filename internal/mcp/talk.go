package mcp

import (
	"context"
	"encoding/json"

	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/daemon/wire"
)

type sendInput struct {
	To          string                `json:"to,omitempty" jsonschema:"a peer's name, or supervisor"`
	ReplyTo     string                `json:"reply_to,omitempty" jsonschema:"the id of the message that this answers, in place of to"`
	Text        string                `json:"text"`
	Attachments []messages.Attachment `json:"attachments,omitempty" jsonschema:"each of type file, snippet or context"`
	Error       bool                  `json:"error,omitempty" jsonschema:"the reply reports a failure"`
	ID          string                `json:"id,omitempty" jsonschema:"an id of your own; to send it again then delivers nothing more"`
	Wait        seconds               `json:"wait_seconds,omitempty" jsonschema:"ask, and wait this long for the reply"`
}

type sendOutput struct {
	messages.Receipt
	Reply *message `json:"reply,omitempty"`
}

// A message is one as a model gets it.
type message struct {
	messages.Message
	Whole string `json:"whole,omitempty" jsonschema:"the message was cut: this file holds all of it"`
}

func (c *call) send(ctx context.Context, in sendInput) (out sendOutput, err error) {
	draft := messages.Draft{ID: in.ID, To: in.To, ReplyTo: in.ReplyTo, Text: in.Text, Attachments: in.Attachments, Error: in.Error}
	if in.Wait == 0 {
		out.Receipt, err = c.agent.Send(ctx, draft)
		return out, err
	}
	c.say("waiting for the reply")
	reply, err := c.agent.Ask(ctx, draft, in.Wait.duration())
	if err != nil {
		return out, err
	}
	return sendOutput{messages.Receipt{ID: reply.ReplyTo}, new(c.shorten(ctx, reply))}, nil
}

// shorten moves a long message to a file. If that cannot be written it stays whole, for it has no other copy.
func (c *call) shorten(ctx context.Context, whole messages.Message) message {
	if sizeOf(whole) <= maxText {
		return message{Message: whole}
	}
	encoded, _ := json.MarshalIndent(whole, "", "  ") // it holds only text and a time
	path, err := c.scratchFile(ctx, "message", ".json")
	if err != nil || writeFile(path, encoded, 0o600) != nil {
		return message{Message: whole}
	}
	whole.Text, whole.Attachments = cut(whole.Text, maxText/4), nil
	return message{whole, c.relative(path)}
}

type waitInput struct {
	Wait seconds `json:"wait_seconds,omitempty" jsonschema:"how long to wait if there is nothing yet"`
}

type receiveOutput struct {
	Self     string    `json:"self" jsonschema:"your name"`
	Peers    []string  `json:"peers" jsonschema:"the others who listen in your group"`
	Messages []message `json:"messages"`
	More     int       `json:"more,omitempty" jsonschema:"how many more wait: call again"`
}

func (c *call) receive(ctx context.Context, in waitInput) (out receiveOutput, err error) {
	self, err := c.agent.Join(ctx)
	if err != nil {
		return out, err
	}
	out = receiveOutput{Self: self.Name, Peers: []string{}, Messages: []message{}}
	received, more, err := c.mail.next(ctx, func() ([]messages.Message, error) { return c.agent.Receive(ctx, in.Wait.duration(), 0) })
	if err != nil {
		return out, err
	}
	for _, whole := range received {
		out.Messages = append(out.Messages, c.shorten(ctx, whole))
	}
	peers, _ := c.agent.Peers(ctx) // a failure now must not lose the messages
	for _, peer := range peers {
		if peer != self {
			out.Peers = append(out.Peers, peer.Name)
		}
	}
	out.Peers, out.More = fit(out.Peers, new(int)), more
	return out, nil
}

type delegateInput struct {
	Child string `json:"child" jsonschema:"the child's name, or * for the first name that uses it"`
}

type delegateOutput struct {
	Capability string `json:"capability" jsonschema:"the value of PROCWIT_CAPABILITY for the child"`
}

func (c *call) delegate(ctx context.Context, in delegateInput) (delegateOutput, error) {
	capability, err := c.agent.Delegate(ctx, in.Child)
	return delegateOutput{capability}, err
}

type eventsOutput struct {
	events.Batch
	More int `json:"more,omitempty" jsonschema:"how many more wait: call again"`
}

func (c *call) events(ctx context.Context, in waitInput) (out eventsOutput, err error) {
	out.Events, out.More, err = c.feed.next(ctx, func() ([]events.Event, error) {
		batch, err := c.agent.Events(ctx, in.Wait.duration())
		for i := range batch.Events {
			if event := &batch.Events[i]; len(event.Payload) > maxText/4 {
				event.Truncated = true
				event.Payload, _ = wire.Codec{}.Marshal(events.Cut(string(event.Payload), maxText/4)) // text always encodes
			}
		}
		out.Dropped = batch.Dropped
		return batch.Events, err
	})
	return out, err
}
