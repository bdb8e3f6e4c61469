package authority

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// maxHeldGrants bounds a connection's grants, used-up ones included.
const maxHeldGrants = 4096

// A Connection is one asker's view of the authority: it holds the cards that the
// asker raised, and the grants that answered them, and they end with it. It is
// safe for concurrent use.
type Connection struct {
	authority *Authority
	id        string
	root      string // empty for the person at the command line
	cards     Cards

	mu     sync.Mutex
	grants []Grant
	closed bool
}

// Connect begins an agent's connection. Within root the agent may name files to
// read, and evidence to write; any other path needs a grant.
func (a *Authority) Connect(root string) (*Connection, error) {
	canonical, err := Canonical(root)
	if err != nil {
		return nil, err
	}
	return &Connection{authority: a, id: randomHex(16), root: canonical}, nil
}

// Root returns the connection's canonical root.
func (c *Connection) Root() string { return c.root }

// Close ends the connection's grants, and refuses its later requests.
func (c *Connection) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed, c.grants = true, nil
}

// Authorize returns a permit, or an error that is a [*Refusal] if a grant is
// missing. It asks nobody.
func (c *Connection) Authorize(request Request) (*Permit, error) {
	return c.authorize(request, false)
}

func (c *Connection) authorize(request Request, own bool) (*Permit, error) {
	// Programs are pinned before their paths are judged, so that a link that is
	// swapped at any later moment fails the check at the start.
	programs := map[string]Program{}
	for _, path := range request.Executables {
		if program, err := findProgram(path); err == nil {
			programs[path], programs[program.Path] = program, program
		}
	}
	q, v, err := c.decide(request, own, true)
	if err != nil {
		return nil, err
	}
	entry := Entry{Event: "allowed", Capability: q.Capability, Project: q.project.root, Executables: q.Executables, Scope: v.needs.Strings(), Grant: v.name}
	if v.refusal != nil {
		entry.Event, entry.Reason = "refused", string(v.refusal.Reason)
		c.authority.Record(entry)
		return nil, v.refusal
	}
	if v.name != DefaultGrant {
		entry.Scope = sortedSet(entry.Scope, q.allow.Strings())
		c.authority.Record(entry)
	}
	return &Permit{capability: q.Capability, grant: v.name, scope: v.scope, policy: q.policy, guarded: q.guarded, programs: programs}, nil
}

// decide gathers the question, and decides it. With consume it uses up a Once
// grant in the same step.
func (c *Connection) decide(request Request, own, consume bool) (*question, verdict, error) {
	a := c.authority
	request, err := request.canonical()
	if err != nil {
		return nil, verdict{}, err
	}
	for _, name := range request.Env {
		if err := checkVariable(name); err != nil && !own {
			return nil, verdict{}, err
		}
	}
	stored, err := a.store.load()
	if err != nil {
		return nil, verdict{}, err
	}
	q := &question{Request: request, own: own, root: c.root, allow: a.allow, policy: a.policy.Load(), guarded: a.findGuarded(), now: a.now()}
	if q.project, err = c.project(request.Project); err != nil {
		return nil, verdict{}, err
	}
	q.operation = q.digest(c.id)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, verdict{}, denied(GrantRevokedOrConsumed, "refused (%s): the connection has ended", GrantRevokedOrConsumed).cured("Connect again.")
	}
	v := decide(q, stored, q.policy.grants, c.grants)
	if consume && v.grant != nil && v.grant.Lifetime == Once {
		v.grant.Ended = q.now
	}
	return q, v, nil
}

// project keeps an agent from borrowing the grants of a project outside its root.
func (c *Connection) project(dir string) (project, error) {
	if c.root != "" {
		if canonical, err := Canonical(cmp.Or(dir, c.root)); err != nil || dir == "" || !Contains(c.root, canonical) {
			dir = c.root
		}
	}
	return findProject(dir)
}

// A Decision is what [Connection.Authorize] would do.
type Decision struct {
	Project string
	// Needs is what the request asks beyond the default grant.
	Needs Extras
	// Refusal is nil if the request would be permitted, with Scope, under Grant.
	Refusal *Refusal
	Grant   string
	Scope   Scope
}

// Explain makes the same decision as Authorize, but consumes, asks and logs nothing.
func (c *Connection) Explain(request Request) (Decision, error) {
	q, v, err := c.decide(request, false, false)
	if err != nil {
		return Decision{}, err
	}
	return Decision{Project: q.project.root, Needs: v.needs, Refusal: v.refusal, Grant: v.name, Scope: v.scope}, nil
}

// Card returns the card that asks a person to approve a refused request. To ask
// again gives the same card, until that is about to expire.
func (c *Connection) Card(request Request) (Card, error) {
	q, v, err := c.decide(request, false, false)
	if err != nil {
		return Card{}, err
	}
	if v.refusal != nil && v.refusal.Reason == OutsideCeiling {
		return Card{}, v.refusal
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, card := range c.cards.Pending(q.now) {
		if card.Operation == q.operation && card.NotAfter.Sub(q.now) > time.Minute {
			return card, nil
		}
	}
	card := newCard(q, v.needs)
	// A coarse clock can give an answered card's successor the same window.
	for c.cards.Add(card) != nil {
		q.now = q.now.Add(-time.Nanosecond)
		card = newCard(q, v.needs)
	}
	return card, nil
}

// Answer applies a person's answer to one of the connection's cards. The caller
// vouches that it came from a person.
func (c *Connection) Answer(id, fingerprint string, answer Answer) error {
	if !slices.Contains([]Answer{Deny, Once, ForConnection, ForProject}, answer) {
		return badInput("%.40q is not an answer", string(answer)).cured("Answer once, connection, project or deny.")
	}
	a := c.authority
	card, err := c.cards.Resolve(id, fingerprint, a.now())
	if err != nil {
		return err
	}
	entry := Entry{Event: "approved", Project: card.Project, Card: card.ID, Scope: card.Needs, Detail: card.Summary, Reason: string(answer)}
	if answer == Deny {
		entry.Event, entry.Reason = "denied", ""
	}
	a.Record(entry)
	needs, err := parseExtras(card.Needs, asItStands)
	switch {
	case err != nil || answer == Deny:
		return err
	case answer == ForProject:
		_, err := a.Grant(card.Project, needs, 0)
		return err
	}
	grant := Grant{ID: card.ID, Lifetime: answer, Project: card.Project, Allow: needs, Created: a.now()}
	if answer == Once {
		grant.operation, grant.Expires = card.Operation, card.NotAfter
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.grants) >= maxHeldGrants {
		c.grants = slices.Delete(c.grants, 0, 1)
	}
	c.grants = append(c.grants, grant)
	return nil
}
