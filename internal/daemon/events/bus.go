package events

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/procwit/procwit/authority"
)

const (
	// QueueLength is how many events wait for one subscriber, and how many recent ones are kept.
	QueueLength = 256

	// An id is remembered until either bound is passed.
	repeatWindow = 5 * time.Minute
	repeatIDs    = 1000
)

// A Bus hands each event to every subscriber. It is safe for concurrent use.
type Bus struct {
	mu          sync.Mutex
	seen        *simplelru.LRU[topic, sighting]
	recent      []Event
	subscribers map[*Subscriber]struct{}
}

// A topic is an event's id, or for states the monitor whose state it is.
type topic struct{ project, monitor, id string }

type sighting struct {
	id string
	at time.Time
}

// NewBus returns a bus without subscribers.
func NewBus() *Bus {
	seen, _ := simplelru.NewLRU[topic, sighting](repeatIDs, nil) // it fails only for a size below 1
	return &Bus{seen: seen, subscribers: map[*Subscriber]struct{}{}}
}

// Publish returns the event, or nil if it was dropped as a repeat.
func (b *Bus) Publish(source Source, seen Observation) (*Event, error) {
	now := time.Now()
	event, err := newEvent(source, seen, now)
	if err != nil {
		return nil, err
	}
	about := topic{project: event.Project, monitor: event.Monitor}
	if !seen.State {
		about.id = event.ID
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if last, ok := b.seen.Peek(about); ok && last.id == event.ID && now.Sub(last.at) < repeatWindow {
		return nil, nil
	}
	b.seen.Add(about, sighting{event.ID, now})
	if seen.Quiet {
		return nil, nil
	}
	b.recent = push(b.recent, event)
	for subscriber := range b.subscribers {
		subscriber.offer(event)
	}
	return &event, nil
}

// push appends to a queue, whose oldest makes room if it is full.
func push(queue []Event, event Event) []Event {
	if len(queue) == QueueLength {
		queue[0] = Event{}
		queue = queue[1:]
	}
	return append(queue, event)
}

// A Subscription says what a subscriber wants.
type Subscription struct {
	// DropNewest keeps a full queue as it is. By default its oldest event makes room.
	DropNewest bool `json:"drop_newest,omitempty"`
	// Root, if set, keeps only the events of projects that hold it or lie within it.
	Root string `json:"root,omitempty"`
}

func (s Subscription) wants(event Event) bool {
	return s.Root == "" || authority.Contains(s.Root, event.Project) || authority.Contains(event.Project, s.Root)
}

// A Batch is the events that waited for a subscriber.
type Batch struct {
	Events []Event `json:"events"`
	// Dropped counts those that a full queue lost since the last batch.
	Dropped int `json:"dropped"`
}

// A Subscriber is one bounded queue.
type Subscriber struct {
	bus          *Bus
	subscription Subscription
	waiting      Batch // guarded by bus.mu
	arrived      chan struct{}
}

// Subscribe returns a subscriber to all later events, and the recent ones.
func (b *Bus) Subscribe(subscription Subscription) (*Subscriber, []Event) {
	subscriber := &Subscriber{bus: b, subscription: subscription, arrived: make(chan struct{}, 1)}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.subscribers[subscriber] = struct{}{}
	return subscriber, slices.DeleteFunc(append([]Event{}, b.recent...), func(event Event) bool { return !subscription.wants(event) })
}

// Subscribers returns their number.
func (b *Bus) Subscribers() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.subscribers)
}

func (s *Subscriber) offer(event Event) {
	if !s.subscription.wants(event) {
		return
	}
	if len(s.waiting.Events) == QueueLength {
		s.waiting.Dropped++
		if s.subscription.DropNewest {
			return
		}
	}
	s.waiting.Events = push(s.waiting.Events, event)
	select {
	case s.arrived <- struct{}{}:
	default:
	}
}

// Next returns what waits. If nothing does, it waits for an event or for ctx to end.
func (s *Subscriber) Next(ctx context.Context) Batch {
	for {
		s.bus.mu.Lock()
		batch := s.waiting
		s.waiting = Batch{}
		s.bus.mu.Unlock()
		if len(batch.Events) > 0 {
			return batch
		}
		select {
		case <-s.arrived:
		case <-ctx.Done():
			return Batch{Events: []Event{}}
		}
	}
}

// Close ends the subscription.
func (s *Subscriber) Close() {
	s.bus.mu.Lock()
	defer s.bus.mu.Unlock()
	delete(s.bus.subscribers, s)
}
