package daemon

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
)

// maxCardsPerClient bounds a client's cards. Past it the oldest is withdrawn.
const maxCardsPerClient = 32

// A WaitingCard is a card that a person has yet to answer.
type WaitingCard struct {
	authority.Card
	// Asker is the name and the process of the client that raised it.
	Asker string `json:"asker"`
}

// Answered is a person's answer to the card that they saw.
type Answered struct {
	ID          string           `json:"id"`
	Fingerprint string           `json:"fingerprint"`
	Answer      authority.Answer `json:"answer"`
	// Operation is the card's. The daemon fills it in.
	Operation string `json:"operation,omitempty"`
}

type cardsRequest struct {
	ID string `json:"id,omitempty"`
}

// A desk holds cards for people, and their answers for the clients that asked.
// An answer reaches only the connection that raised the card.
type desk struct {
	mu     sync.Mutex
	cards  authority.Cards
	byID   map[string]*raisedCard
	raised map[*session][]*raisedCard // oldest first
}

type raisedCard struct {
	id, asker string
	owed      *Answered // until it is collected
}

// add says whether the card is new.
func (d *desk) add(client *session, card authority.Card, asker string) (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if slices.Contains(d.raised[client], d.byID[card.ID]) {
		return false, nil
	}
	if err := d.cards.Add(card); err != nil {
		return false, err
	}
	if d.byID == nil {
		d.byID, d.raised = map[string]*raisedCard{}, map[*session][]*raisedCard{}
	}
	d.byID[card.ID] = &raisedCard{id: card.ID, asker: asker}
	d.raised[client] = append(d.raised[client], d.byID[card.ID])
	d.withdraw(client, len(d.raised[client])-maxCardsPerClient)
	return true, nil
}

func (d *desk) withdraw(client *session, oldest int) {
	for ; oldest > 0; oldest-- {
		id := d.raised[client][0].id
		d.cards.Withdraw(id)
		delete(d.byID, id)
		d.raised[client] = d.raised[client][1:]
	}
}

func (d *desk) clear(client *session) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.withdraw(client, len(d.raised[client]))
	delete(d.raised, client)
}

func (d *desk) waiting() []WaitingCard {
	d.mu.Lock()
	defer d.mu.Unlock()
	waiting := []WaitingCard{}
	for _, card := range d.cards.Pending(time.Now()) {
		waiting = append(waiting, WaitingCard{Card: card, Asker: d.byID[card.ID].asker})
	}
	return waiting
}

// Raise puts a card before the person, and before the client's supervisor if it
// has one. It is withdrawn when the connection ends.
func (c *Client) Raise(ctx context.Context, card authority.Card) error {
	_, err := methodRaise.call(ctx, c, card)
	return err
}

func (s *session) raise(_ context.Context, card authority.Card) (none, error) {
	member, asker := s.member.Load(), fmt.Sprintf("process %d", s.pid)
	if member != nil {
		asker = member.Peer().Name + ", " + asker
	}
	added, err := s.server.desk.add(s, card, asker)
	if added && member != nil {
		member.Escalate(card.ID, card.Summary)
	}
	return none{}, err
}

// Collect returns the answers to this connection's cards that have come since the last call.
func (c *Client) Collect(ctx context.Context) ([]Answered, error) {
	return methodCollect.call(ctx, c, none{})
}

func (s *session) collect(context.Context, none) (answers []Answered, _ error) {
	d := &s.server.desk
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, card := range d.raised[s] {
		if card.owed != nil {
			answers, card.owed = append(answers, *card.owed), nil
		}
	}
	return answers, nil
}

// Cards returns the cards that wait or, given an id, that one card or why it cannot be answered.
func (c *Client) Cards(ctx context.Context, id string) ([]WaitingCard, error) {
	return methodCards.call(ctx, c, cardsRequest{ID: id})
}

func (s *session) listCards(_ context.Context, request cardsRequest) ([]WaitingCard, error) {
	d := &s.server.desk
	if request.ID == "" {
		return d.waiting(), nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	card, err := d.cards.Get(request.ID, time.Now())
	if err != nil {
		return nil, err
	}
	return []WaitingCard{{Card: card, Asker: d.byID[card.ID].asker}}, nil
}

// Answer resolves a card. Only a person's connection can.
func (c *Client) Answer(ctx context.Context, answered Answered) error {
	_, err := methodAnswer.call(ctx, c, answered)
	return err
}

func (s *session) answer(_ context.Context, answered Answered) (none, error) {
	if !slices.Contains([]authority.Answer{authority.Once, authority.ForConnection, authority.Deny}, answered.Answer) {
		return none{}, fault.New(fault.Usage, "a card cannot be answered with %.40q", string(answered.Answer)).Cure("Approve it once, or for the connection, or deny it.")
	}
	d := &s.server.desk
	d.mu.Lock()
	defer d.mu.Unlock()
	card, err := d.cards.Resolve(answered.ID, answered.Fingerprint, time.Now())
	if err == nil {
		answered.Operation = card.Operation
		d.byID[card.ID].owed = &answered
	}
	return none{}, err
}
