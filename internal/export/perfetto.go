package export

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/report"
)

// A traceEvent is an event of Chrome's trace format. Times are in microseconds.
type traceEvent struct {
	Name     string    `json:"name"`
	Category string    `json:"cat,omitempty"`
	Phase    string    `json:"ph"`
	At       int64     `json:"ts"`
	Duration *int64    `json:"dur,omitempty"`
	Group    int       `json:"pid"`
	Track    int       `json:"tid"`
	Args     traceArgs `json:"args,omitzero"`
}

type traceArgs struct {
	Name       string              `json:"name,omitempty"` // of a group or a track
	Value      *float64            `json:"value,omitempty"`
	Detail     string              `json:"detail,omitempty"`
	Command    string              `json:"command,omitempty"`
	Dir        string              `json:"dir,omitempty"`
	ID         int                 `json:"id,omitempty"`
	Parent     int                 `json:"parent,omitempty"`
	PID        int                 `json:"pid,omitempty"`
	Exit       string              `json:"exit,omitempty"`
	Leaked     bool                `json:"leaked,omitempty"`
	CPU        report.Milliseconds `json:"cpu_ms,omitempty"`
	PeakMemory int64               `json:"peak_memory,omitempty"`
}

// The groups of tracks.
const (
	processGroup = 1 + iota
	scenarioGroup
)

func microseconds(m report.Milliseconds) int64 { return int64(math.Round(float64(m) * 1000)) }

// Perfetto writes the process tree, the steps and the load as Chrome trace events.
func Perfetto(w io.Writer, source capture.Source) (capture.Integrity, error) {
	loader, times := report.NewLoader(), newTimeline()
	integrity, err := capture.Replay(source, capture.SinkFunc(func(at time.Duration, event capture.Event) error {
		if _, drawn := event.(capture.Output); drawn {
			return nil
		}
		return capture.Tee(loader, times).Add(at, event)
	}))
	if err != nil {
		return integrity, err
	}
	summary := loader.Summary(integrity)
	events := slices.Concat(
		[]traceEvent{label("process_name", processGroup, 0, summary.Title())},
		processEvents(summary), loadEvents(times.load(loader.Facts.Duration), summary.Duration), markEvents(times.inOrder(), summary))
	return integrity, json.NewEncoder(w).Encode(struct {
		Events []traceEvent `json:"traceEvents"`
		Unit   string       `json:"displayTimeUnit"`
	}{events, "ms"})
}

func label(what string, group, track int, name string) traceEvent {
	return traceEvent{Name: what, Phase: "M", Group: group, Track: track, Args: traceArgs{Name: name}}
}

// A lane is a track's open slices, outermost first. Slices on a track must nest.
type lane []openSlice

type openSlice struct {
	process int
	end     int64
}

// innermost returns what is still open at a time, if anything.
func (l *lane) innermost(at int64) (open openSlice) {
	for len(*l) > 0 {
		if open = (*l)[len(*l)-1]; open.end > at {
			return open
		}
		*l = (*l)[:len(*l)-1]
	}
	return openSlice{}
}

// processEvents draws a process below its parent where it fits, as in a flame
// graph, and otherwise on the first free lane. A build gets a lane for each job.
func processEvents(summary *report.Summary) []traceEvent {
	var events []traceEvent
	var lanes []lane
	laneOf := map[int]int{}
	for i, gist := range gists(summary) {
		p := &summary.Processes[i]
		start, length := microseconds(p.Start), microseconds(p.Duration)
		place, nested := laneOf[p.Parent]
		if nested {
			open := lanes[place].innermost(start)
			nested = open.process == p.Parent && start+length <= open.end
		}
		if !nested {
			for place = 0; place < len(lanes) && lanes[place].innermost(start).process != 0; {
				place++
			}
		}
		if place == len(lanes) {
			lanes = append(lanes, nil)
			events = append(events, label("thread_name", processGroup, place+1, fmt.Sprintf("lane %d", place+1)))
		}
		lanes[place], laneOf[p.ID] = append(lanes[place], openSlice{p.ID, start + length}), place

		args := traceArgs{
			Command: report.CommandLine(p.Argv...), Dir: report.Safe(string(p.Dir)), ID: p.ID, Parent: p.Parent, PID: p.PID,
			Leaked: p.Leaked, CPU: p.CPU, PeakMemory: p.PeakMemory,
		}
		if p.Exit != nil {
			args.Exit = p.Exit.String()
		}
		events = append(events, traceEvent{strings.TrimSpace(report.Safe(p.Program()) + " " + gist), "process", "X", start, &length, processGroup, place + 1, args})
	}
	return events
}

func loadEvents(l load, duration report.Milliseconds) []traceEvent {
	var events []traceEvent
	counter := func(name string, slice int, value float64) {
		at := microseconds(duration) * int64(slice) / loadSlices
		events = append(events, traceEvent{Name: name, Phase: "C", At: at, Group: processGroup, Args: traceArgs{Value: &value}})
	}
	for i := range loadSlices {
		if i == 0 || l.Cores[i] != l.Cores[i-1] || l.Memory[i] != l.Memory[i-1] {
			counter("CPU cores", i, float64(l.Cores[i]))
			counter("memory MB", i, float64(l.Memory[i])/1e6)
		}
	}
	return events
}

func markEvents(marks []mark, summary *report.Summary) []traceEvent {
	for _, warning := range summary.Warnings() {
		marks = append(marks, mark{Kind: "warning", At: summary.Duration, Text: warning.Kind + ": " + warning.Text})
	}
	events := []traceEvent{label("process_name", scenarioGroup, 0, "events")}
	tracks := map[string]int{}
	for _, m := range marks {
		if tracks[m.Kind] == 0 {
			tracks[m.Kind] = len(tracks) + 1
			events = append(events, label("thread_name", scenarioGroup, tracks[m.Kind], m.Kind))
		}
		event := traceEvent{m.Text, m.Kind, "i", microseconds(m.At), nil, scenarioGroup, tracks[m.Kind], traceArgs{Detail: m.Detail}}
		if m.Took > 0 {
			event.Phase, event.Duration = "X", new(microseconds(m.Took))
		}
		events = append(events, event)
	}
	return events
}
