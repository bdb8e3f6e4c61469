// Package messages lets editors, agents and scripts talk to each other.
//
// Each client is in one group, and sees and reaches only that group. There are
// two ways across. A child that holds a capability reaches the supervisor who
// issued it; and a reply may go back along a crossing that was recorded.
package messages

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
)

// Supervisor is the address by which a child reaches its supervisor, and the
// channel marker of what travels between the two.
const Supervisor = "supervisor"

const maxAttachments = 64

// A Peer is a client as others see it.
type Peer struct {
	// ID is the same after a reconnect, and differs for another holder of the name.
	ID    string `json:"id"`
	Name  string `json:"name"`
	Group string `json:"group"`
}

// An Attachment is text that goes with a message.
type Attachment struct {
	Type    string `json:"type"` // file, snippet or context
	Name    string `json:"name,omitempty"`
	Content string `json:"content"`
}

// A Draft is a message as its sender writes it.
type Draft struct {
	// ID makes sending idempotent. If it is empty, the hub makes one.
	ID string `json:"id,omitempty"`
	// To is a name, a peer's id or [Supervisor]. A reply has ReplyTo instead.
	To          string       `json:"to,omitempty"`
	ReplyTo     string       `json:"reply_to,omitempty"`
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Error says that a reply reports a failure.
	Error bool `json:"error,omitempty"`
	// Channel is [Supervisor] between a child and its supervisor. Only the hub
	// sets it: a draft that has one is refused.
	Channel string `json:"channel,omitempty"`
}

// A Kind says how a message was sent. Only the hub sets it.
type Kind string

// The kinds.
const (
	Plain    Kind = "message"
	Question Kind = "ask"
	Reply    Kind = "reply"
	// Approval tells a supervisor that a child waits for a person to answer a card.
	Approval Kind = "approval"
)

// A Message is a draft that was delivered.
type Message struct {
	Draft
	Kind Kind      `json:"kind"`
	From Peer      `json:"from"`
	Time time.Time `json:"time"`
	Card string    `json:"card,omitempty"` // the id of an Approval's card
}

// A Receipt says that a message is in its recipient's mailbox.
type Receipt struct {
	ID string `json:"id"`
	// Duplicate says that it had been delivered before, and was not again.
	Duplicate bool `json:"duplicate,omitempty"`
}

// The reasons for the errors of this package.
const (
	ReasonInvalid          = "invalid_message"
	ReasonChannelForged    = "channel_forged"
	ReasonIDReused         = "id_reused"
	ReasonNameTaken        = "name_taken"
	ReasonBadCapability    = "bad_capability"
	ReasonUnknownRecipient = "unknown_recipient"
	ReasonUnknownMessage   = "unknown_message"
	ReasonAnswered         = "already_answered"
	ReasonMailboxFull      = "mailbox_full"
	ReasonDisconnected     = "disconnected"
)

func refuse(category, reason, remedy, format string, args ...any) error {
	return fault.Description{Category: category, Reason: reason, Remedy: remedy, Message: fmt.Sprintf(format, args...)}.Err()
}

func checkID(what, id string) error {
	if wire.ValidID(id) {
		return nil
	}
	return refuse(fault.Input, ReasonInvalid, "Use up to 128 letters, digits and . _ - : @, beginning with a letter or a digit.", "%.140q is not a valid %s", id, what)
}

func (d *Draft) check(kind Kind) error {
	invalid := func(remedy, message string) error { return refuse(fault.Input, ReasonInvalid, remedy, "%s", message) }
	switch {
	case d.Channel != "":
		return refuse(fault.Permission, ReasonChannelForged, "Leave the channel out.", "only the daemon marks a message's channel")
	case (kind == Reply) != (d.ReplyTo != "") || kind == Reply && d.To != "" || kind != Reply && d.Error:
		return invalid("Give a recipient, or for a reply the id of the message that it answers.", "the message is partly a reply")
	case len(d.Attachments) > maxAttachments:
		return invalid("Send them in several messages.", fmt.Sprintf("a message takes at most %d attachments", maxAttachments))
	case slices.ContainsFunc(d.Attachments, func(a Attachment) bool { return a.Type != "file" && a.Type != "snippet" && a.Type != "context" }):
		return invalid("Use file, snippet or context.", "an attachment is of an unknown type")
	case kind == Reply:
		return errors.Join(checkID("message id", d.ID), checkID("message id", d.ReplyTo))
	}
	return errors.Join(checkID("message id", d.ID), checkID("name", d.To))
}

// measure returns a digest of all that the sender said, and its size.
func (d *Draft) measure(kind Kind) (digest [sha256.Size]byte, size int) {
	encoded, _ := json.Marshal(d) // it holds only text
	return sha256.Sum256(append(encoded, kind...)), len(encoded)
}
