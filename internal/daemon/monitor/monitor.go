// Package monitor looks at a file, a URL, a port or a command again and again,
// and turns what it sees into observations.
//
// A monitor runs in the process of the command that asked for it, under that
// command's permit. The daemon only carries its events.
package monitor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"regexp"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/normalize"
)

// maxText bounds a line or a body. The event is cut shorter still, and says so.
const maxText = 2 * events.MaxPayload

// A Target is something to look at.
type Target interface {
	// name is the monitor's default name.
	name() string
	scope() authority.Scope
	// look reports what is there now, or has come since the last look.
	look(ctx context.Context, permit *authority.Permit, report func(sighting) error) error
}

// A sighting is an event's kind and payload.
type sighting struct {
	kind  string
	state bool
	// Text is a line, a response or an exit. Match is applied to it, or without it to the kind.
	Text     string    `json:"text,omitempty"`
	Status   int       `json:"status,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
}

// A Monitor is a target, and how to watch it.
type Monitor struct {
	Target Target
	// Name defaults to a description of the target.
	Name string
	// Match, if set, keeps only the sightings that it matches.
	Match *regexp.Regexp
	// Every is the pause between looks.
	Every time.Duration
}

// Request returns what the authority must allow.
func (m Monitor) Request() authority.Request {
	return authority.Request{Capability: authority.Watch, Scope: m.Target.scope()}
}

// Run watches until ctx ends or publish fails. Secrets that it inherited are masked.
func (m Monitor) Run(ctx context.Context, authorize func(authority.Request) (*authority.Permit, error), publish func(events.Observation) error) error {
	project, err := authority.ProjectRoot(".")
	if err != nil {
		return err
	}
	masker := normalize.NewMasker(nil, normalize.InheritedSecrets(os.Environ(), nil))
	const maxName = 1024
	name := events.Cut(masker.String(cmp.Or(m.Name, m.Target.name())), maxName)
	var lastState sighting
	report := func(seen sighting) error {
		if seen.state {
			if seen == lastState {
				return nil
			}
			lastState = seen
		}
		seen.Text = masker.String(seen.Text)
		matches := m.Match == nil || m.Match.MatchString(cmp.Or(seen.Text, seen.kind))
		if !matches && !seen.state {
			return nil
		}
		seen.Text = events.Cut(seen.Text, maxText) // masks can be longer than what they hide
		payload, err := json.Marshal(seen)
		if err != nil {
			return err
		}
		return publish(events.Observation{Monitor: name, Project: project, Kind: seen.kind, Payload: payload, State: seen.state, Quiet: !matches})
	}
	for {
		// Each round has its own permit, so that a command may be rebuilt in between.
		permit, err := authorize(m.Request())
		if err == nil {
			err = m.Target.look(ctx, permit, report)
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		select {
		case <-time.After(m.Every):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// A lineWriter reports each line that is written to it, up to maxText bytes of it.
type lineWriter struct {
	report func(sighting) error
	line   []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		w.line = append(w.line, part[:min(len(part), maxText-len(w.line))]...)
		if part[len(part)-1] == '\n' {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() error {
	text := string(bytes.TrimRight(w.line, "\r\n"))
	if w.line = w.line[:0]; text == "" {
		return nil
	}
	return w.report(sighting{kind: "line", Text: text})
}
