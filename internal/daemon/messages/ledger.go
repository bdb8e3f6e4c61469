package messages

import (
	"crypto/sha256"
	"time"
)

const (
	ledgerWindow = 10 * time.Minute
	maxCrossings = 10_000
	maxRecords   = 50_000 // of messages within a group
)

// A record is what the hub remembers of a message: enough to know it again, and
// to route a reply.
type record struct {
	id       string
	from, to *Peer
	digest   [sha256.Size]byte
	at       time.Time
	channel  bool // it went by the supervisor's channel
	answered bool
}

func (r *record) crosses() bool { return r.from.Group != r.to.Group }

// A slot is a message id as one peer knows it.
type slot struct{ peer, id string }

// A ledger remembers the latest records for a while.
type ledger struct {
	capacity       int
	order          []*record // oldest first
	sent, received map[slot]*record
}

func newLedger(capacity int) *ledger {
	return &ledger{capacity: capacity, sent: map[slot]*record{}, received: map[slot]*record{}}
}

func (l *ledger) add(r *record) {
	l.order = append(l.order, r)
	l.sent[slot{r.from.ID, r.id}], l.received[slot{r.to.ID, r.id}] = r, r
	l.trim(r.at)
}

func (l *ledger) trim(now time.Time) {
	for len(l.order) > l.capacity || len(l.order) > 0 && now.Sub(l.order[0].at) >= ledgerWindow {
		l.forget(l.order[0])
		l.order[0] = nil
		l.order = l.order[1:]
	}
}

func (l *ledger) forget(r *record) {
	if key := (slot{r.from.ID, r.id}); l.sent[key] == r {
		delete(l.sent, key)
		delete(l.received, slot{r.to.ID, r.id})
	}
}
