package capture

import (
	"slices"
	"time"
)

// Facts is a [Sink] that keeps everything about a run except its output, its
// input and its resource samples. The zero value is ready.
type Facts struct {
	Header     Header
	Executable Executable
	Scenario   Scenario
	Duration   time.Duration
	// Ended is how the program ended, and nil until it has.
	Ended       *Ended
	OutputBytes int64 // of the program, without side commands
	// Processes are in order of birth.
	Processes []*Process
	Ports     []Listen
	// Files are all file changes in order; a path can occur once per checkpoint.
	Files       []FileChange
	Checkpoints []CheckpointFacts
	Commands    []*CommandFacts
	Calls       []Call
	Steps       []Step
	Failures    []Failure
	Notices     []Notice
	Gaps        []Gap
	TempNames   []string
	// CleanupIncomplete names what could not be ended or removed.
	CleanupIncomplete []string
	Crash             *Crash

	byID       map[int]*Process
	filesTaken int
}

// A Process is all that is known of one process.
type Process struct {
	Fork
	// Argv, Dir, Group and Session are from its last exec, or else from its parent.
	Argv           Argv
	Dir            Text
	Group, Session int
	// Programs holds the argv of each of its own execs, oldest first.
	Programs []Argv
	// Start and End count from the start of the run. End is set if Exited.
	Start, End time.Duration
	Exited     bool
	Status     *Status
	CPU        time.Duration
	PeakMemory int64
	Threads    int
	Leaked     bool
}

// CheckpointFacts is a checkpoint with the file changes that belong to it.
type CheckpointFacts struct {
	Checkpoint
	At    time.Duration
	Files []FileChange
}

// CommandFacts is a side command and, once it has ended, its status.
type CommandFacts struct {
	Command
	Status *Status
}

// Process returns the process with that id, or nil.
func (f *Facts) Process(id int) *Process { return f.byID[id] }

// FinalFiles returns the file changes after the last checkpoint.
func (f *Facts) FinalFiles() []FileChange { return f.Files[f.filesTaken:] }

// Add implements [Sink].
func (f *Facts) Add(at time.Duration, event Event) error {
	f.Duration = max(f.Duration, at)
	switch e := event.(type) {
	case Header:
		f.Header = e
	case Executable:
		f.Executable = e
	case Scenario:
		f.Scenario = e
	case Output:
		if e.Command == 0 {
			f.OutputBytes += int64(len(e.Data))
		}
	case Command:
		f.Commands = append(f.Commands, &CommandFacts{Command: e})
	case Ended:
		if e.Command == 0 {
			f.Ended = &e
		} else if e.Command > 0 && e.Command <= len(f.Commands) {
			f.Commands[e.Command-1].Status = &e.Status
		}
	case Listen:
		f.Ports = append(f.Ports, e)
	case FileChange:
		f.Files = append(f.Files, e)
	case Checkpoint:
		f.Checkpoints = append(f.Checkpoints, CheckpointFacts{e, at, slices.Clip(f.FinalFiles())})
		f.filesTaken = len(f.Files)
	case Call:
		f.Calls = append(f.Calls, e)
	case Step:
		f.Steps = append(f.Steps, e)
	case Failure:
		f.Failures = append(f.Failures, e)
	case Notice:
		f.Notices = append(f.Notices, e)
	case Gap:
		f.Gaps = append(f.Gaps, e)
	case TempNames:
		f.TempNames = append(f.TempNames, e.Names...)
	case CleanupIncomplete:
		f.CleanupIncomplete = append(f.CleanupIncomplete, e.What...)
	case Crash:
		f.Crash = &e
	default:
		f.addProcessEvent(at, event)
	}
	return nil
}

// addProcessEvent ignores events about unknown ids, which only a damaged
// capture holds. A parent always precedes its children, so the tree has no cycle.
func (f *Facts) addProcessEvent(at time.Duration, event Event) {
	switch e := event.(type) {
	case Fork:
		if e.ID > 0 && f.byID[e.ID] == nil {
			f.addProcess(&Process{Fork: e, Start: at, Threads: 1})
		}
	case Exec:
		if p := f.byID[e.ID]; p != nil {
			p.Argv, p.Dir, p.Group, p.Session = e.Argv, e.Dir, e.Group, e.Session
			p.Programs = append(p.Programs, e.Argv)
		}
	case Usage:
		if p := f.byID[e.ID]; p != nil {
			p.use(e.CPU, e.Memory, e.Threads)
		}
	case Exit:
		if p := f.byID[e.ID]; p != nil {
			p.End, p.Exited, p.Status = at, true, e.Status
			p.use(e.CPU, e.PeakMemory, e.Threads)
		}
	case Leak:
		if p := f.byID[e.ID]; p != nil {
			p.Leaked = true
		}
	}
}

func (f *Facts) addProcess(p *Process) {
	if parent := f.byID[p.Parent]; parent != nil {
		p.Argv, p.Dir, p.Group, p.Session = parent.Argv, parent.Dir, parent.Group, parent.Session
	} else {
		p.Parent = 0
	}
	if f.byID == nil {
		f.byID = map[int]*Process{}
	}
	f.byID[p.ID] = p
	f.Processes = append(f.Processes, p)
}

func (p *Process) use(cpu time.Duration, memory int64, threads int) {
	p.CPU, p.PeakMemory, p.Threads = max(p.CPU, cpu), max(p.PeakMemory, memory), max(p.Threads, threads)
}
