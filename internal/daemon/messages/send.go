package messages

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/procwit/procwit/internal/fault"
)

// A full mailbox refuses, so that the sender knows. It never drops.
const (
	mailboxLetters = 1024
	mailboxBytes   = 8 << 20
)

type letter struct {
	Message
	record *record
	size   int
}

// A pendingAsk is a question that someone waits on.
type pendingAsk struct {
	record  *record
	of      *Member
	waiters int
	done    chan struct{}
	reply   Message
	err     error
}

// NewID returns a message id that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

func (m *Member) write(draft Draft, kind Kind) (letter, error) {
	if draft.ID == "" {
		draft.ID = NewID()
	}
	if err := draft.check(kind); err != nil {
		return letter{}, err
	}
	digest, size := draft.measure(kind)
	return letter{
		Message: Message{Draft: draft, Kind: kind, From: *m.peer, Time: time.Now().UTC()},
		record:  &record{id: draft.ID, from: m.peer, digest: digest},
		size:    size,
	}, nil
}

// Send delivers a message, or a reply if the draft has ReplyTo.
func (m *Member) Send(draft Draft) (Receipt, error) {
	kind := Plain
	if draft.ReplyTo != "" {
		kind = Reply
	}
	l, err := m.write(draft, kind)
	if err != nil {
		return Receipt{}, err
	}
	m.hub.mu.Lock()
	defer m.hub.mu.Unlock()
	sent, err := m.post(l)
	return Receipt{ID: l.ID, Duplicate: err == nil && sent != l.record}, err
}

// Escalate tells the member's supervisor, if it has one that listens, of a card.
func (m *Member) Escalate(card, summary string) {
	l, err := m.write(Draft{ID: card, To: Supervisor, Text: summary}, Approval)
	if err != nil || m.supervisor == nil {
		return
	}
	l.Card = card
	m.hub.mu.Lock()
	defer m.hub.mu.Unlock()
	_, _ = m.post(l) // the card waits for a person whether or not a supervisor hears of it
}

// Ask delivers a question, and waits for the reply until the recipient
// disconnects or ctx ends. To ask again with the same id waits for the same reply.
func (m *Member) Ask(ctx context.Context, draft Draft) (Message, error) {
	l, err := m.write(draft, Question)
	if err != nil {
		return Message{}, err
	}
	ask, err := m.postQuestion(l)
	if err != nil {
		return Message{}, err
	}
	select {
	case <-ask.done:
	case <-ctx.Done():
	}
	m.hub.mu.Lock()
	defer m.hub.mu.Unlock()
	if ask.of.asks[l.ID] != ask {
		return ask.reply, ask.err
	}
	if ask.waiters--; ask.waiters == 0 {
		delete(ask.of.asks, l.ID)
	}
	return Message{}, context.Cause(ctx)
}

func (m *Member) postQuestion(l letter) (*pendingAsk, error) {
	m.hub.mu.Lock()
	defer m.hub.mu.Unlock()
	sent, err := m.post(l)
	if err != nil {
		return nil, err
	}
	if sent.answered {
		return nil, refuse(fault.Input, ReasonAnswered, "Ask with a new id.", "question %s has been answered already", l.ID)
	}
	recipient := m.hub.listener(sent.to)
	if recipient == nil {
		return nil, disconnected(sent.to)
	}
	if recipient.asks[l.ID] == nil {
		recipient.asks[l.ID] = &pendingAsk{record: sent, of: recipient, done: make(chan struct{})}
	}
	recipient.asks[l.ID].waiters++
	return recipient.asks[l.ID], nil
}

func idReused(id string) error {
	return refuse(fault.Input, ReasonIDReused, "Give each message an id of its own.", "the id %s was used for another message", id)
}

// post delivers the letter unless it is a repeat, and returns the record of its
// first delivery. It needs hub.mu.
func (m *Member) post(l letter) (*record, error) {
	h, r := m.hub, l.record
	r.at = time.Now()
	h.local.trim(r.at)
	h.crossings.trim(r.at)
	if earlier := cmp.Or(h.local.sent[slot{m.peer.ID, l.ID}], h.crossings.sent[slot{m.peer.ID, l.ID}]); earlier != nil {
		if earlier.digest != r.digest {
			return nil, idReused(l.ID)
		}
		return earlier, nil
	}

	var answers *record
	if l.Kind == Reply {
		if answers = h.receivedBy(m.peer, l.ReplyTo); answers == nil {
			return nil, refuse(fault.Input, ReasonUnknownMessage, "Reply under the name and group that received it, within 10 minutes.",
				"%s has no message %s to answer", m.peer.Name, l.ReplyTo)
		}
		r.to, r.channel = answers.from, answers.channel
	} else if r.to, r.channel = m.address(l.To); r.to == nil {
		// A peer of another group gets the same words as one that does not exist.
		return nil, refuse(fault.Unavailable, ReasonUnknownRecipient, "See who listens with `procwit msg list`.", "nobody called %s listens in this group", l.To)
	}
	// Two messages with one id would leave their recipient no way to say which it answers.
	if other := h.receivedBy(r.to, l.ID); other != nil && (other.from.ID != m.peer.ID || other.digest != r.digest) {
		return nil, idReused(l.ID)
	}
	l.To = r.to.Name
	if r.channel {
		l.Channel = Supervisor
	}
	if answers == nil || !h.settle(answers, l.Message) {
		if err := h.deliver(l); err != nil {
			return nil, err
		}
	}
	if answers != nil {
		answers.answered = true
	}
	h.ledgerOf(r).add(r)
	return r, nil
}

// address puts the supervisor first, so that no sibling can stand in for it by taking its name.
func (m *Member) address(to string) (peer *Peer, byChannel bool) {
	if s := m.supervisor; s != nil && (to == Supervisor || to == s.Name || to == s.ID) {
		return s, true
	}
	if other := m.hub.listeners[m.peer.Group][to]; other != nil {
		return other.peer, false
	}
	return nil, false
}

// receivedBy finds a message that peer may answer. Within a group a question
// stays answerable for as long as someone waits on it.
func (h *Hub) receivedBy(peer *Peer, id string) *record {
	if listener := h.listener(peer); listener != nil {
		if ask := listener.asks[id]; ask != nil && !ask.record.crosses() {
			return ask.record
		}
	}
	return cmp.Or(h.local.received[slot{peer.ID, id}], h.crossings.received[slot{peer.ID, id}])
}

// settle hands a reply to those who wait for it, if any do.
func (h *Hub) settle(question *record, reply Message) bool {
	asked := h.listener(question.to)
	if asked == nil {
		return false
	}
	ask := asked.asks[question.id]
	if ask == nil || ask.record.from.ID != question.from.ID {
		return false
	}
	delete(asked.asks, question.id)
	ask.reply = reply
	close(ask.done)
	return true
}

func (h *Hub) deliver(l letter) error {
	recipient := h.listener(l.record.to)
	if recipient == nil {
		return disconnected(l.record.to)
	}
	if len(recipient.mailbox) >= mailboxLetters || recipient.bytes+l.size > mailboxBytes {
		return refuse(fault.Unavailable, ReasonMailboxFull, "Send it again once it has read some.", "the mailbox of %s is full", recipient.peer.Name)
	}
	recipient.mailbox, recipient.bytes = append(recipient.mailbox, l), recipient.bytes+l.size
	select {
	case recipient.arrived <- struct{}{}:
	default:
	}
	return nil
}

// Receive takes up to limit messages, oldest first, or with 0 all. If there are
// none it waits for one, or for ctx to end.
func (m *Member) Receive(ctx context.Context, limit int) []Message {
	for {
		if taken := m.take(limit); len(taken) > 0 {
			return taken
		}
		select {
		case <-m.arrived:
		case <-ctx.Done():
			return []Message{}
		}
	}
}

func (m *Member) take(limit int) []Message {
	m.hub.mu.Lock()
	defer m.hub.mu.Unlock()
	if limit <= 0 || limit > len(m.mailbox) {
		limit = len(m.mailbox)
	}
	taken := make([]Message, limit)
	for i := range taken {
		taken[i] = m.mailbox[i].Message
		m.bytes -= m.mailbox[i].size
	}
	m.mailbox = slices.Delete(m.mailbox, 0, limit)
	return taken
}
