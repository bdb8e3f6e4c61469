package report

import (
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/screen"
)

// A Summary is the facts of a run, in the shape that `show --json` prints.
// Its lists are empty rather than null, and its screens have no blank rows at the end.
type Summary struct {
	Format   int    `json:"format"`
	ID       string `json:"id"`
	Complete bool   `json:"complete"`
	// Altered says that it does not match its digest.
	Altered bool `json:"altered,omitempty"`
	// Problem says why the capture is not complete.
	Problem string        `json:"problem,omitempty"`
	Gaps    []capture.Gap `json:"gaps"`

	Mode        capture.Mode        `json:"mode"`
	Name        string              `json:"name,omitempty"`
	Argv        capture.Argv        `json:"argv"`
	Executable  capture.Executable  `json:"executable,omitzero"`
	Scenario    capture.Text        `json:"scenario,omitempty"` // its path
	Started     time.Time           `json:"started,omitzero"`
	Duration    Milliseconds        `json:"duration_ms"`
	Terminal    *capture.Size       `json:"terminal"` // at the end; null for a run on pipes
	Folders     capture.Folders     `json:"folders,omitzero"`
	Permit      capture.Permit      `json:"permit,omitzero"`
	Tracing     capture.Tracing     `json:"tracing"`
	Confinement capture.Confinement `json:"confinement"`

	// Exit is null if the capture does not hold the program's end.
	Exit *capture.Status `json:"exit"`
	// Stopped says that procwit ended the program.
	Stopped     bool     `json:"stopped,omitempty"`
	OutputBytes int64    `json:"output_bytes"`
	Screen      []string `json:"screen"`
	Pipes

	Processes []Process        `json:"processes"`
	Ports     []capture.Listen `json:"ports"`
	// Files are the changes from the start of the run to its end.
	Files             []capture.FileChange `json:"files"`
	Checkpoints       []Checkpoint         `json:"checkpoints"`
	Steps             []capture.Step       `json:"steps"`
	Commands          []Command            `json:"commands"`
	Calls             []capture.Call       `json:"calls"`
	Failures          []capture.Failure    `json:"failures"`
	Notices           []capture.Notice     `json:"notices"`
	CleanupIncomplete capture.Argv         `json:"cleanup_incomplete"`
	Crash             *capture.Crash       `json:"crash,omitempty"`

	picture   []screen.Line // Screen, with its styles
	lastFrame []screen.Line // of a full-screen program that has left the screen
}

// LastPicture returns the final screen or, if a full-screen program left that blank, its last frame.
func (s *Summary) LastPicture() []screen.Line {
	if len(s.Screen) == 0 && s.lastFrame != nil {
		return s.lastFrame
	}
	return s.picture
}

// Milliseconds is a time as JSON readers like it.
type Milliseconds float64

// InMilliseconds converts a time, to the microsecond.
func InMilliseconds(d time.Duration) Milliseconds { return Milliseconds(d.Microseconds()) / 1000 }

func (m Milliseconds) String() string { return Duration(time.Duration(m * 1e6)) }

// A Process is one process of the run.
type Process struct {
	capture.Fork
	Argv capture.Argv `json:"argv"` // of its last exec
	Dir  capture.Text `json:"dir,omitempty"`
	// Exit is null if its end was not seen.
	Exit       *capture.Status `json:"exit"`
	Leaked     bool            `json:"leaked"`
	Group      int             `json:"group,omitempty"`
	Session    int             `json:"session,omitempty"`
	Start      Milliseconds    `json:"start_ms"`
	Duration   Milliseconds    `json:"duration_ms"`
	CPU        Milliseconds    `json:"cpu_ms"`
	PeakMemory int64           `json:"peak_memory"`
	Threads    int             `json:"threads"`
}

// A Checkpoint is the screen at one moment, with the file changes since the checkpoint before.
type Checkpoint struct {
	Name   string               `json:"name"`
	At     Milliseconds         `json:"at_ms"`
	Screen []string             `json:"screen"`
	Files  []capture.FileChange `json:"files"`
	Live   []int                `json:"live"` // ids of processes
}

// A Command is a side command.
type Command struct {
	capture.Command
	Exit *capture.Status `json:"exit"`
	Pipes
}

// Pipes holds what was written to pipes rather than to a terminal.
type Pipes struct {
	Stdout Tail `json:"stdout,omitzero"`
	Stderr Tail `json:"stderr,omitzero"`
}

const tailSize = 4 << 10

// A Tail is the size of a stream, and its last 4 KiB.
type Tail struct {
	Bytes int64         `json:"bytes"`
	Tail  capture.Bytes `json:"tail"`
}

func (p *Pipes) add(output capture.Output) {
	tail := &p.Stdout
	if output.Stream == capture.Stderr {
		tail = &p.Stderr
	}
	tail.Bytes += int64(len(output.Data))
	fresh := output.Data[max(len(output.Data)-tailSize, 0):]
	tail.Tail = append(tail.Tail[max(len(tail.Tail)+len(fresh)-tailSize, 0):], fresh...)
}
