package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/screen"
)

// Load reads a run to its end.
func Load(source capture.Source) (*Summary, error) {
	loader := NewLoader()
	integrity, err := capture.Replay(source, loader)
	if err != nil {
		return nil, err
	}
	return loader.Summary(integrity), nil
}

// A Loader is a [capture.Sink] that gathers a [Summary].
type Loader struct {
	Facts  capture.Facts
	Player Player

	pipes     map[int]*Pipes // by command
	screens   [][]string     // by checkpoint
	lastFrame []screen.Line
}

// NewLoader returns a loader that has seen nothing.
func NewLoader() *Loader {
	l := &Loader{Player: NewPlayer(), pipes: map[int]*Pipes{}}
	l.Player.OnFrame = func(frame []screen.Line) { l.lastFrame = frame }
	return l
}

// Add implements [capture.Sink].
func (l *Loader) Add(at time.Duration, event capture.Event) error {
	switch e := event.(type) {
	case capture.Output:
		if e.Stream != capture.Terminal {
			l.pipesOf(e.Command).add(e)
		}
	case capture.Checkpoint:
		l.screens = append(l.screens, TrimRows(l.Player.Text()))
	}
	return cmp.Or(l.Facts.Add(at, event), l.Player.Add(at, event))
}

func (l *Loader) pipesOf(command int) *Pipes {
	if l.pipes[command] == nil {
		l.pipes[command] = new(Pipes)
	}
	return l.pipes[command]
}

// Summary ends the loading, and returns what was gathered.
func (l *Loader) Summary(integrity capture.Integrity) *Summary {
	l.Player.Flush()
	facts, header := &l.Facts, l.Facts.Header
	s := &Summary{
		Format: header.Format, ID: integrity.ID, Complete: integrity.Complete, Altered: integrity.Altered, Problem: integrity.Problem, Gaps: list(facts.Gaps),
		Mode: header.Mode, Name: header.Name, Argv: header.Argv, Executable: facts.Executable, Scenario: header.ScenarioPath,
		Started: header.Started, Duration: InMilliseconds(facts.Duration), Folders: header.Folders,
		Permit: header.Permit, Tracing: header.Tracing, Confinement: header.Confinement,
		OutputBytes: facts.OutputBytes, Screen: TrimRows(l.Player.Text()), Pipes: *l.pipesOf(0),
		Processes: processesOf(facts), Ports: list(facts.Ports), Files: netChanges(facts.Files),
		Checkpoints: []Checkpoint{}, Steps: list(facts.Steps), Commands: []Command{}, Calls: list(facts.Calls),
		Failures: list(facts.Failures), Notices: list(facts.Notices), CleanupIncomplete: facts.CleanupIncomplete, Crash: facts.Crash,
		picture: l.Player.Lines(),
	}
	if !l.Player.AltScreen() {
		s.lastFrame = l.lastFrame
	}
	if cols, rows := l.Player.Size(); header.Terminal != nil {
		s.Terminal = &capture.Size{Cols: cols, Rows: rows}
	}
	if facts.Ended != nil {
		s.Exit, s.Stopped = &facts.Ended.Status, facts.Ended.Stopped
	}
	for i, c := range facts.Checkpoints {
		s.Checkpoints = append(s.Checkpoints, Checkpoint{c.Name, InMilliseconds(c.At), l.screens[i], list(c.Files), list(c.Live)})
	}
	for _, c := range facts.Commands {
		s.Commands = append(s.Commands, Command{c.Command, c.Status, *l.pipesOf(c.Number)})
	}
	return s
}

// list keeps null out of JSON.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func processesOf(facts *capture.Facts) []Process {
	processes := make([]Process, len(facts.Processes))
	for i, p := range facts.Processes {
		end := facts.Duration
		if p.Exited {
			end = p.End
		}
		processes[i] = Process{
			Fork: p.Fork, Argv: p.Argv, Dir: p.Dir, Exit: p.Status, Leaked: p.Leaked, Group: p.Group, Session: p.Session,
			Start: InMilliseconds(p.Start), Duration: InMilliseconds(end - p.Start), CPU: InMilliseconds(p.CPU),
			PeakMemory: p.PeakMemory, Threads: p.Threads,
		}
	}
	return processes
}

// netChanges joins each path's changes into one, and drops those that were undone.
func netChanges(changes []capture.FileChange) []capture.FileChange {
	sorted := slices.Clone(changes)
	slices.SortStableFunc(sorted, func(a, b capture.FileChange) int { return cmp.Compare(a.Path, b.Path) })
	net := []capture.FileChange{}
	for len(sorted) > 0 {
		n := 1
		for n < len(sorted) && sorted[n].Path == sorted[0].Path {
			n++
		}
		change := sorted[0]
		if sorted, change.After = sorted[n:], sorted[n-1].After; n > 1 {
			switch {
			case sameFile(change.Before, change.After):
				continue
			case change.After == nil:
				change.Change = capture.Deleted
			case change.Before != nil:
				change.Change = capture.Modified
			}
		}
		net = append(net, change)
	}
	return net
}

// sameFile goes by the hash: a capture may hold the content of only one.
func sameFile(a, b *capture.FileState) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Type == b.Type && a.Mode == b.Mode && a.Size == b.Size && a.SHA256 == b.SHA256 && a.Target == b.Target
}
