package lsp

import (
	"fmt"
	"time"
)

// An EventKind is a turn in a server's life.
type EventKind string

// The kinds of event.
const (
	EventStarted     EventKind = "started"
	EventCrashed     EventKind = "crashed"
	EventBackingOff  EventKind = "backing_off"
	EventQuarantined EventKind = "quarantined"
	EventRecovered   EventKind = "recovered" // a new process has all the editor's state
	EventRecycled    EventKind = "recycled"  // it passed the memory limit
	EventHeldBack    EventKind = "held_back" // a document kills it
	EventStopped     EventKind = "stopped"
)

// EventMethod is the notification that carries an [Event] when [Options.Announce] is set.
const EventMethod = "$/procwit/event"

// An Event is something that happened to a supervised server.
type Event struct {
	Kind   EventKind `json:"kind"`
	Server string    `json:"server"`
	Root   string    `json:"root"`
	Time   time.Time `json:"time"`
	PID    int       `json:"pid,omitzero"`
	Cause  string    `json:"cause,omitzero"`
	// Capture is the path of the capture that a crash left.
	Capture   string `json:"capture,omitzero"`
	RetryInMS int64  `json:"retry_in_ms,omitzero"`
	// Document is the URI of the one that is held back.
	Document string `json:"document,omitzero"`
}

// String describes the event in one line.
func (e Event) String() string {
	wait := time.Duration(e.RetryInMS) * time.Millisecond
	switch e.Kind {
	case EventStarted:
		return fmt.Sprintf("%s started as process %d", e.Server, e.PID)
	case EventBackingOff:
		return fmt.Sprintf("%s restarts in %s", e.Server, wait)
	case EventQuarantined:
		return fmt.Sprintf("%s keeps crashing (%s) and is quarantined for %s", e.Server, e.Cause, wait)
	case EventHeldBack:
		return fmt.Sprintf("%s crashes on %s, which is held back until it is edited", e.Server, e.Document)
	}
	line := e.Server + " " + string(e.Kind)
	if e.Cause != "" {
		line += ": " + e.Cause
	}
	if e.Capture != "" {
		line += "; see `procwit show " + e.Capture + "`"
	}
	return line
}

// A State is where a supervised server stands.
type State string

// The states.
const (
	StateStarting    State = "starting"
	StateRunning     State = "running"
	StateBackoff     State = "backoff"
	StateQuarantined State = "quarantined"
	StateStopped     State = "stopped"
)

// Status describes a supervised server as it is now.
type Status struct {
	Server   string `json:"server"`
	Root     string `json:"root"`
	State    State  `json:"state"`
	PID      int    `json:"pid,omitzero"`
	Restarts int    `json:"restarts"`
	// Memory is the resident size of the whole process tree, in bytes.
	Memory    int64  `json:"memory"`
	RetryInMS int64  `json:"retry_in_ms,omitzero"`
	LastCrash *Event `json:"last_crash,omitzero"`
}

// An Outage is the data of an error reply that the supervisor gave in the server's place.
type Outage struct {
	// Reason is "backoff", "quarantined", "crashed", "held_back" or "stopped".
	Reason    string `json:"reason"`
	RetryInMS int64  `json:"retry_in_ms,omitzero"`
}

// milliseconds rounds up, so that a retry is never early.
func milliseconds(d time.Duration) int64 { return max(d+time.Millisecond-1, 0).Milliseconds() }
