package export

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/screen"
)

// A mark is something on the time axis.
type mark struct {
	Kind   string              `json:"kind"` // step, checkpoint, input, call, command, port or control
	At     report.Milliseconds `json:"at"`
	Took   report.Milliseconds `json:"took,omitempty"`
	Text   string              `json:"text"`
	Detail string              `json:"detail,omitempty"`
	Failed bool                `json:"failed,omitempty"`
	// Frame is the index of a checkpoint's screen.
	Frame *int `json:"frame,omitempty"`
}

// A stretch is a process's use of the machine between two samples.
type stretch struct {
	start, end, cpu time.Duration
	memory          int64
}

// A timeline is a [capture.Sink] that keeps when things happened.
type timeline struct {
	marks     []mark
	stretches []stretch
	sampled   map[int]stretch // by process: up to when, and how much CPU, stretches cover
	commands  map[int]int     // by number: the index of its mark
}

const (
	maxMarkText   = 300
	maxMarkDetail = 2000
	hiddenInput   = "‹hidden›"
)

func newTimeline() *timeline { return &timeline{sampled: map[int]stretch{}, commands: map[int]int{}} }

func (t *timeline) Add(at time.Duration, event capture.Event) error {
	m := mark{Kind: event.Kind(), At: report.InMilliseconds(at)}
	switch e := event.(type) {
	case capture.Step:
		m.At, m.Took = report.InMilliseconds(max(at-e.Took, 0)), report.InMilliseconds(e.Took)
		m.Text, m.Detail, m.Failed = e.Text, e.Failure, e.Failure != ""
	case capture.Checkpoint:
		m.Text = e.Name
	case capture.Input:
		if m.Text = describeInput(e); t.goesOnTyping(m) {
			return nil
		}
	case capture.Resize:
		m.Kind, m.Text = "control", fmt.Sprintf("resize to %dx%d", e.Cols, e.Rows)
	case capture.Signal:
		m.Kind, m.Text = "control", "signal "+e.Name
	case capture.Listen:
		m.Kind, m.Text = "port", "listening on "+strconv.Itoa(e.Port)
	case capture.Call:
		m.Text, m.Failed = report.DescribeCall(e), e.Route == 0
		m.Detail = strings.Join(append([]string{"→ " + cmp.Or(e.Reply, "no reply")}, e.Headers...), "\n")
	case capture.Command:
		m.Text, t.commands[e.Number] = report.CommandLine(e.Argv...), len(t.marks)
	default:
		t.follow(at, event)
		return nil
	}
	m.Text, m.Detail = report.Safe(report.Truncate(m.Text, maxMarkText)), visible(report.Truncate(m.Detail, maxMarkDetail))
	t.marks = append(t.marks, m)
	return nil
}

// goesOnTyping adds input to the mark before, if that is the line still being typed.
func (t *timeline) goesOnTyping(input mark) bool {
	const longestPause, longestLine = 1000, 80
	if len(t.marks) == 0 {
		return false
	}
	last := &t.marks[len(t.marks)-1]
	if last.Kind != input.Kind || input.At-last.At-last.Took > longestPause || len(last.Text)+len(input.Text) > longestLine ||
		strings.HasSuffix(last.Text, "‹Enter›") {
		return false
	}
	if !strings.HasSuffix(last.Text, hiddenInput) || input.Text != hiddenInput {
		last.Text += report.Safe(input.Text)
	}
	last.Took = input.At - last.At
	return true
}

// follow takes the events that have no mark of their own.
func (t *timeline) follow(at time.Duration, event capture.Event) {
	switch e := event.(type) {
	case capture.Ended:
		if i, ok := t.commands[e.Command]; ok {
			m := &t.marks[i]
			m.Took, m.Detail, m.Failed = report.InMilliseconds(at)-m.At, report.Safe(e.Status.String()), e.Status != capture.Status{}
		}
	case capture.Fork:
		t.sampled[e.ID] = stretch{end: at}
	case capture.Usage:
		t.sample(e.ID, at, e.CPU, e.Memory)
	case capture.Exit:
		t.sample(e.ID, at, e.CPU, cmp.Or(t.sampled[e.ID].memory, e.PeakMemory))
		delete(t.sampled, e.ID)
	}
}

func (t *timeline) sample(id int, at, cpu time.Duration, memory int64) {
	if last, known := t.sampled[id]; known {
		t.stretches = append(t.stretches, stretch{last.end, at, max(cpu-last.cpu, 0), memory})
		t.sampled[id] = stretch{end: at, cpu: max(cpu, last.cpu), memory: memory}
	}
}

// inOrder returns the marks by their starts. A step is reported when it ends.
func (t *timeline) inOrder() []mark {
	return slices.SortedStableFunc(slices.Values(t.marks), func(a, b mark) int { return cmp.Compare(a.At, b.At) })
}

// A load is the whole run's use of the machine, in equal slices of its time.
type load struct {
	Cores  []float32 `json:"cores"`
	Memory []int64   `json:"memory"`
}

const loadSlices = 400

// load spreads each stretch evenly over its time.
func (t *timeline) load(duration time.Duration) load {
	l := load{make([]float32, loadSlices), make([]int64, loadSlices)}
	width := duration/loadSlices + 1
	for _, s := range t.stretches {
		for i := max(s.start/width, 0); i < loadSlices && i*width < s.end && s.start < s.end; i++ {
			share := float64(min(s.end, (i+1)*width)-max(s.start, i*width)) / float64(width)
			l.Cores[i] += float32(share * float64(s.cpu) / float64(s.end-s.start))
			l.Memory[i] += int64(share * float64(s.memory))
		}
	}
	return l
}

// describeInput writes text as text and other keys by name: `:wq ‹Enter›`.
func describeInput(input capture.Input) string {
	var out strings.Builder
	for rest := []byte(input.Data); len(rest) > 0 && out.Len() <= 4*maxMarkText; {
		key, n, kind := screen.DecodeKey(rest)
		switch name := key.String(); {
		case kind == screen.InputMouse:
			out.WriteString("‹mouse›")
		case kind == screen.InputReply:
			out.WriteString("‹reply›")
		case kind == screen.InputPaste:
			out.WriteString("‹paste›" + key.Name)
		case kind == screen.InputUnknown, name == string(rest[:n]), name == "Space":
			out.Write(rest[:n])
		default:
			out.WriteString("‹" + name + "›")
		}
		rest = rest[n:]
	}
	if input.Hidden {
		out.WriteString(hiddenInput)
	}
	if input.EOF {
		out.WriteString("‹end of input›")
	}
	return out.String()
}

// visible is [report.Safe] for a page, where tabs and newlines are harmless.
func visible(text string) string {
	var out strings.Builder
	for {
		i := strings.IndexAny(text, "\t\n")
		if i < 0 {
			return out.String() + report.Safe(text)
		}
		out.WriteString(report.Safe(text[:i]) + text[i:i+1])
		text = text[i+1:]
	}
}
