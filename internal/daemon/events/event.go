// Package events carries what monitors and the language-server supervisor see to
// whoever listens. Publishing never waits for a subscriber.
package events

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
)

// MaxPayload is the size at which a payload is cut.
const MaxPayload = 64 << 10

// A Source says how an event arrived. The daemon sets it, so a monitor cannot
// pass for the supervisor.
type Source string

// The sources.
const (
	Monitor    Source = "monitor"
	Supervisor Source = "supervisor"
)

// An Observation is what a source reports.
type Observation struct {
	Monitor string          `json:"monitor"`
	Project string          `json:"project"` // a canonical root
	Kind    string          `json:"kind"`
	Payload json.RawMessage `json:"payload"`
	// State says that this describes how things stand, such as a port being
	// open. It is a repeat only while no other state has come between.
	State bool `json:"state,omitempty"`
	// Quiet keeps a state from subscribers. It still comes between the others.
	Quiet bool `json:"quiet,omitempty"`
}

// An Event is an observation that was published.
type Event struct {
	// ID is a hash of the monitor, the kind and the whole payload, whatever the order of its keys.
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Source  Source    `json:"source"`
	Monitor string    `json:"monitor"`
	Project string    `json:"project"`
	Kind    string    `json:"kind"`
	// Payload is a JSON value. If Truncated, it is a string that holds the start of that value's text.
	Payload   json.RawMessage `json:"payload"`
	Truncated bool            `json:"truncated,omitempty"`
}

func newEvent(source Source, seen Observation, now time.Time) (Event, error) {
	payload, err := canonical(seen.Payload)
	if err != nil || !wire.ValidID(seen.Kind) {
		return Event{}, fault.New(fault.Input, "the event has no kind, or its payload is not JSON").Cure("Give it a word as its kind, and a JSON value.")
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", source, seen.Monitor, seen.Kind, payload))
	event := Event{
		ID: hex.EncodeToString(digest[:16]), Time: now.UTC(), Source: source,
		Monitor: seen.Monitor, Project: seen.Project, Kind: seen.Kind, Payload: payload,
	}
	if len(payload) > MaxPayload {
		event.Truncated = true
		event.Payload, err = wire.Codec{}.Marshal(Cut(string(payload), MaxPayload))
	}
	return event, err
}

// canonical sorts the keys of every object, and leaves numbers as they were written.
func canonical(payload []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return wire.Codec{}.Marshal(value)
}

// Cut returns at most limit bytes of text, and never part of a character.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit
	for end > 0 && end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}
