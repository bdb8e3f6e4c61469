package agent

import (
	"context"
	"errors"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/lsp/query"
)

// An Elicit puts a card to the agent's own user, by a channel that the agent
// cannot write to. The answer is [authority.Once], [authority.ForConnection] or
// [authority.Deny]. After an error the card goes through the daemon instead.
type Elicit func(context.Context, authority.Card) (authority.Answer, error)

// ErrAsked is how an [Elicit] says that the user is being asked, and that the
// answer will come with a later call. No card goes through the daemon then.
var ErrAsked = errors.New("the user is being asked")

// A Refusal is a refusal as an agent is told it: the remedy is always to ask the user.
type Refusal struct {
	*authority.Refusal
	// Card is the id of the card that waits for a person, if one does.
	Card string
	// Denied says that a person answered no.
	Denied bool
}

func (r *Refusal) Unwrap() error { return r.Refusal }

// Remedy says what to ask of the user.
func (r *Refusal) Remedy() string {
	switch {
	case r.Denied:
		return "The user denied this. Do not try it again unless they say so."
	case r.Card != "":
		return "Ask the user to run `procwit approve " + r.Card + "` in another terminal, then repeat this call with the same arguments."
	case r.Reason == authority.OutsideCeiling:
		return "Tell the user: no approval can allow this. Ask for less."
	}
	return "Ask the user to allow it by running: " + r.GrantCommand()
}

// Authorize returns a permit, or an error that is a [*Refusal] if a grant is
// missing. In that case it first asks through elicit, if that is not nil, and
// otherwise leaves a card with the daemon: once a person has approved that, the
// same request succeeds.
func (a *Agent) Authorize(ctx context.Context, request authority.Request, elicit Elicit) (*authority.Permit, error) {
	_ = a.authority.Reload() // an agent runs for hours; a policy that has become unusable leaves the last good one
	a.collect(ctx)
	permit, refusal, err := a.try(request)
	if refusal == nil {
		return permit, err
	}
	if refusal.Reason == authority.OutsideCeiling {
		return nil, refusal
	}
	card, err := a.connection.Card(request)
	if err != nil {
		return nil, err
	}
	if refusal.Denied = a.wasDenied(card); refusal.Denied {
		return nil, refusal
	}
	if elicit != nil {
		answer, err := elicit(ctx, card)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err == nil {
			return a.answered(request, card, answer)
		}
		if errors.Is(err, ErrAsked) {
			return nil, refusal
		}
	}
	if l, _ := a.joined(ctx); l != nil {
		if l.raised.Store(true); l.Raise(ctx, card) == nil {
			refusal.Card = card.ID
		}
	}
	return nil, refusal
}

func (a *Agent) try(request authority.Request) (*authority.Permit, *Refusal, error) {
	permit, err := a.connection.Authorize(request)
	if refusal, ok := errors.AsType[*authority.Refusal](err); ok {
		return nil, &Refusal{Refusal: refusal}, nil
	}
	return permit, nil, err
}

func (a *Agent) answered(request authority.Request, card authority.Card, answer authority.Answer) (*authority.Permit, error) {
	if answer != authority.Once && answer != authority.ForConnection {
		answer = authority.Deny
	}
	if err := a.connection.Answer(card.ID, card.Fingerprint, answer); err != nil {
		return nil, err
	}
	permit, refusal, err := a.try(request)
	if refusal != nil {
		refusal.Denied = answer == authority.Deny
		return nil, refusal
	}
	return permit, err
}

// collect applies the answers that people have given to the agent's cards.
// They come only this way: no message or event is ever read for one.
func (a *Agent) collect(ctx context.Context) {
	a.mu.Lock()
	l := a.live()
	a.mu.Unlock()
	if l == nil || !l.raised.Load() { // so an agent that has no card never waits for the daemon
		return
	}
	a.collecting.Lock()
	defer a.collecting.Unlock()
	answers, _ := l.Collect(context.WithoutCancel(ctx)) // with the daemon gone the request is refused, and asks again
	for _, answer := range answers {
		if a.connection.Answer(answer.ID, answer.Fingerprint, answer.Answer) == nil && answer.Answer == authority.Deny {
			a.denied[answer.Operation] = true
		}
	}
}

func (a *Agent) wasDenied(card authority.Card) bool {
	a.collecting.Lock()
	defer a.collecting.Unlock()
	defer delete(a.denied, card.Operation)
	return a.denied[card.Operation]
}

// Asker returns the way to language servers for one call of [query.Run]. Every
// server that an agent uses needs an lsp grant. The caller checks the paths that
// the agent named.
func (a *Agent) Asker(elicit Elicit) query.Asker {
	return daemon.Asker(wire.Agent, func(ctx context.Context, request authority.Request) (*authority.Permit, error) {
		return a.Authorize(ctx, request, elicit)
	})
}
