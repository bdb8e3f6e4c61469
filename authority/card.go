package authority

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// CardValidity is how long a card can be answered, and a Once grant used.
	CardValidity = 15 * time.Minute
	// maxCards bounds a registry, answered and superseded cards included.
	maxCards = 4096
)

// A Card asks a person to approve one operation.
type Card struct {
	// ID is a short form of the fingerprint, such as A1B2-C3D4.
	ID string `json:"id"`
	// Fingerprint is the SHA-256 of Operation and the validity window.
	Fingerprint string `json:"fingerprint"`
	// Operation is the SHA-256 of the tool, its parameters, the canonical scope,
	// the project, the connection and the policy's version.
	Operation string    `json:"operation"`
	NotBefore time.Time `json:"not_before"`
	NotAfter  time.Time `json:"not_after"`
	// Summary has no parameter values, so it is fit for logs and messages.
	Summary string `json:"summary"`

	// The rest is for the person who answers.
	Command string   `json:"command,omitempty"`
	Project string   `json:"project"`
	Needs   []string `json:"needs"`
}

// An Answer is a person's reply to a card: the lifetime of the grant, or [Deny].
type Answer = Lifetime

// Deny is the answer no.
const Deny Answer = "deny"

func digestOf(format string, args ...any) string {
	digest := sha256.Sum256(fmt.Appendf(nil, format, args...))
	return hex.EncodeToString(digest[:])
}

func (q *question) digest(connection string) string {
	return digestOf("%q %q %x %q %q %q %q %s %t %q %q %q %q", q.Capability, q.Tool, sha256.Sum256(q.Parameters),
		q.Executables, q.Read, q.Write, q.Env, q.Network, q.Unconfined, q.Command, q.project.root, connection, q.policy.version)
}

func newCard(q *question, needs Extras) Card {
	// Without the monotonic reading, time that the machine sleeps counts too.
	now := q.now.Round(0)
	card := Card{
		Operation: q.operation, NotBefore: now, NotAfter: now.Add(CardValidity),
		Summary: summarize(q, needs), Command: q.Command, Project: q.project.root, Needs: needs.Strings(),
	}
	card.Fingerprint, card.ID = card.identity()
	return card
}

func (c *Card) identity() (fingerprint, id string) {
	fingerprint = digestOf("%q %d %d", c.Operation, c.NotBefore.UnixNano(), c.NotAfter.UnixNano())
	return fingerprint, strings.ToUpper(fingerprint[:4] + "-" + fingerprint[4:8])
}

func summarize(q *question, needs Extras) string {
	var kinds []string
	for _, value := range needs.Strings() {
		kind, _, _ := strings.Cut(value, "=")
		kinds = append(kinds, kind)
	}
	tool := q.Tool
	if tool == "" {
		tool = string(q.Capability)
	}
	return fmt.Sprintf("%s in %s needs %s", tool, filepath.Base(q.project.root), strings.Join(slices.Compact(kinds), ", "))
}

// The reasons why a card cannot be resolved.
const (
	CardUnknown             Reason = "unknown"
	CardDuplicate           Reason = "duplicate"
	CardSuperseded          Reason = "superseded"
	CardFingerprintMismatch Reason = "fingerprint-mismatch"
	CardNotYetValid         Reason = "not-yet-valid"
	CardExpired             Reason = "expired"
	CardNoClock             Reason = "no-clock"
)

func cardError(reason Reason, id string) error {
	why := map[Reason]string{
		CardUnknown:             "there is no such card",
		CardDuplicate:           "it has been answered already",
		CardSuperseded:          "a newer card asks the same",
		CardFingerprintMismatch: "it is not the card that was shown",
		CardNotYetValid:         "it is dated in the future",
		CardExpired:             "it has expired",
		CardNoClock:             "the time is unknown",
	}[reason]
	return denied(reason, "cannot answer card %.40s (%s): %s", id, reason, why).cured("See `procwit approve` for the cards that wait, or try the operation again.")
}

// Cards is a registry that lets each card be answered once, and fails closed.
// The zero value is empty and ready. It is safe for concurrent use.
type Cards struct {
	mu      sync.Mutex
	entries []cardEntry // oldest first
}

type cardEntry struct {
	Card
	closed Reason // CardDuplicate once answered, or CardSuperseded
}

// Add registers a card, which supersedes any that waits for the same operation.
func (c *Cards) Add(card Card) error {
	if fingerprint, id := card.identity(); card.Fingerprint != fingerprint || card.ID != id || card.NotAfter.Sub(card.NotBefore) > CardValidity {
		return cardError(CardFingerprintMismatch, card.ID)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.index(card.ID) >= 0 {
		return cardError(CardDuplicate, card.ID)
	}
	for i := range c.entries {
		if entry := &c.entries[i]; entry.Operation == card.Operation && entry.closed == "" {
			entry.closed = CardSuperseded
		}
	}
	if len(c.entries) >= maxCards { // a card that is forgotten is unknown, which also refuses
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.entries = append(c.entries, cardEntry{Card: card})
	return nil
}

func (c *Cards) index(id string) int {
	return slices.IndexFunc(c.entries, func(entry cardEntry) bool { return strings.EqualFold(entry.ID, id) })
}

func (e *cardEntry) fault(now time.Time) Reason {
	switch {
	case e.closed != "":
		return e.closed
	case now.IsZero():
		return CardNoClock
	case now.Before(e.NotBefore):
		return CardNotYetValid
	case !now.Before(e.NotAfter):
		return CardExpired
	}
	return ""
}

// Pending returns the cards that can be answered now, oldest first.
func (c *Cards) Pending(now time.Time) []Card {
	c.mu.Lock()
	defer c.mu.Unlock()
	pending := []Card{}
	for i := range c.entries {
		if c.entries[i].fault(now) == "" {
			pending = append(pending, c.entries[i].Card)
		}
	}
	return pending
}

// Get returns a card that can be answered now.
func (c *Cards) Get(id string, now time.Time) (Card, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, err := c.open(id, now)
	if err != nil {
		return Card{}, err
	}
	return entry.Card, nil
}

func (c *Cards) open(id string, now time.Time) (*cardEntry, error) {
	index := c.index(id)
	if index < 0 {
		return nil, cardError(CardUnknown, id)
	}
	if reason := c.entries[index].fault(now); reason != "" {
		return nil, cardError(reason, id)
	}
	return &c.entries[index], nil
}

// Resolve marks a card as answered. The fingerprint is that of the card that
// the person saw. Of any number of calls for one card, at most one succeeds.
func (c *Cards) Resolve(id, fingerprint string, now time.Time) (Card, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, err := c.open(id, now)
	if err != nil {
		return Card{}, err
	}
	if entry.Fingerprint != fingerprint {
		return Card{}, cardError(CardFingerprintMismatch, id)
	}
	entry.closed = CardDuplicate
	return entry.Card, nil
}

// Withdraw forgets a card, as when whoever asked has gone.
func (c *Cards) Withdraw(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if index := c.index(id); index >= 0 {
		c.entries = slices.Delete(c.entries, index, index+1)
	}
}
