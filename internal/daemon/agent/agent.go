// Package agent is everything that one agent's connection may do: it authorizes
// requests within a root, asks a person for what is missing, queries language
// servers, and takes part in messages and events. Grants, cards and the agent's
// name end with [Agent.Close].
//
// The daemon is started only when something needs it, and again if it has gone.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon"
	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
)

// Options configure an [Agent].
type Options struct {
	// Root is the folder within which the agent may name paths. The default is the current one.
	Root string
	// Allow holds values of --allow.
	Allow []string
	// Name defaults to the one in PROCWIT_CAPABILITY, and then to agent-PID. Group defaults to the project.
	Name, Group string
}

// An Agent is safe for concurrent use.
type Agent struct {
	authority  *authority.Authority
	connection *authority.Connection
	identity   messages.Identity

	// collecting keeps one call from deciding while another has fetched an answer and not yet applied it.
	collecting sync.Mutex
	denied     map[string]bool // by operation, until the agent has been told

	mu     sync.Mutex
	link   *link
	closed bool
}

// A link is one connection to the daemon, and how far it has been set up.
type link struct {
	*daemon.Client
	self       *messages.Peer
	subscribed bool
	raised     atomic.Bool
}

// Open reads the policy. An agent that was given a name joins its group, so that
// others can reach it; any other starts nothing yet.
func Open(ctx context.Context, options Options) (*Agent, error) {
	auth, err := authority.Open(authority.Options{Allow: options.Allow})
	if err != nil {
		return nil, err
	}
	connection, err := auth.Connect(cmp.Or(options.Root, "."))
	if err != nil {
		return nil, err
	}
	project, err := authority.ProjectRoot(connection.Root())
	a := &Agent{authority: auth, connection: connection, denied: map[string]bool{}, identity: messages.Identity{
		Name: options.Name, Fallback: "agent-" + strconv.Itoa(os.Getpid()), Group: cmp.Or(options.Group, project),
		Key: rand.Text(), Capability: os.Getenv(messages.CapabilityVariable), Listen: true,
	}}
	if err == nil && (a.identity.Name != "" || a.identity.Capability != "") {
		_, err = a.Join(ctx)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Root returns the canonical root.
func (a *Agent) Root() string { return a.connection.Root() }

// Close ends the agent's grants, withdraws its cards, and fails the questions that wait for it.
func (a *Agent) Close() {
	a.connection.Close()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed = true; a.link != nil {
		a.link.Close()
	}
}

// live returns nil unless the agent is connected. It needs a.mu.
func (a *Agent) live() *link {
	if a.link != nil {
		select {
		case <-a.link.Done():
			a.link = nil
		default:
		}
	}
	return a.link
}

// dial needs a.mu.
func (a *Agent) dial(ctx context.Context) (*link, error) {
	if a.closed {
		return nil, fault.New(fault.Unavailable, "the agent's connection has ended").Cure("Connect again.")
	}
	if a.live() == nil {
		client, err := daemon.Dial(ctx, wire.Agent)
		if err != nil {
			return nil, err
		}
		a.link = &link{Client: client}
	}
	return a.link, nil
}

// joined returns a link even with an error, if only the name was refused.
func (a *Agent) joined(ctx context.Context) (*link, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	l, err := a.dial(ctx)
	if err != nil || l.self != nil {
		return l, err
	}
	// A join that was cancelled half way would leave it unknown whether the link has a name.
	self, err := l.Join(context.WithoutCancel(ctx), a.identity)
	if err == nil {
		l.self = &self
	}
	return l, err
}

func asMember[T any](ctx context.Context, a *Agent, use func(*link) (T, error)) (result T, err error) {
	l, err := a.joined(ctx)
	if err != nil {
		return result, err
	}
	return use(l)
}

// Join returns the agent as others see it.
func (a *Agent) Join(ctx context.Context) (messages.Peer, error) {
	return asMember(ctx, a, func(l *link) (messages.Peer, error) { return *l.self, nil })
}

// Peers returns those who listen in the agent's group, the agent included.
func (a *Agent) Peers(ctx context.Context) ([]messages.Peer, error) {
	return asMember(ctx, a, func(l *link) ([]messages.Peer, error) { return l.Peers(ctx) })
}

// Send delivers a message, or a reply if the draft has ReplyTo.
func (a *Agent) Send(ctx context.Context, draft messages.Draft) (messages.Receipt, error) {
	return asMember(ctx, a, func(l *link) (messages.Receipt, error) { return l.Send(ctx, draft) })
}

// Ask delivers a question, and returns its reply.
func (a *Agent) Ask(ctx context.Context, draft messages.Draft, timeout time.Duration) (messages.Message, error) {
	return asMember(ctx, a, func(l *link) (messages.Message, error) { return l.Ask(ctx, draft, timeout) })
}

// Receive returns up to limit messages, or with 0 all. If none has come it waits for that long.
func (a *Agent) Receive(ctx context.Context, wait time.Duration, limit int) ([]messages.Message, error) {
	return asMember(ctx, a, func(l *link) ([]messages.Message, error) { return l.Receive(ctx, wait, limit) })
}

// Delegate returns the value of PROCWIT_CAPABILITY for the named child, or for "*".
func (a *Agent) Delegate(ctx context.Context, child string) (string, error) {
	return asMember(ctx, a, func(l *link) (string, error) { return l.Delegate(ctx, child) })
}

// Events returns the events about the agent's project since the last call, and
// at first the recent ones. If there are none it waits for that long.
func (a *Agent) Events(ctx context.Context, wait time.Duration) (events.Batch, error) {
	l, recent, err := a.subscribed(ctx)
	if err != nil || len(recent) > 0 {
		return events.Batch{Events: recent}, err
	}
	return l.Next(ctx, wait)
}

func (a *Agent) subscribed(ctx context.Context) (l *link, recent []events.Event, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if l, err = a.dial(ctx); err == nil && !l.subscribed {
		recent, err = l.Subscribe(context.WithoutCancel(ctx), events.Subscription{Root: a.Root()})
		l.subscribed = err == nil
	}
	return l, recent, err
}
