package export

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/screen"
)

// pageBudget is how many bytes the runs on a page may take, and the shares are
// how many hundredths of that each part may.
const (
	pageBudget = 16_000_000

	filmShare    = 34
	processShare = 28
	outputShare  = 16
	fileShare    = 10
	markShare    = 9
	smallShare   = 1 // each of the alerts, the ports and the facts
)

// A run is what the page knows about one capture.
type run struct {
	Name     string              `json:"name"` // of its file
	Title    string              `json:"title"`
	Exit     string              `json:"exit"`
	Duration report.Milliseconds `json:"duration"`
	Setting  []string            `json:"setting"`

	Frames    []*frame          `json:"frames"`
	Rows      []json.RawMessage `json:"rows"`
	Output    output            `json:"output"`
	Load      load              `json:"load"`
	Alerts    []json.RawMessage `json:"alerts"`
	Marks     []json.RawMessage `json:"marks"`
	Processes []json.RawMessage `json:"processes"`
	Files     []json.RawMessage `json:"files"`
	Ports     []json.RawMessage `json:"ports"`
	Facts     []json.RawMessage `json:"facts"`
	// Tokens are by the index of their row, and only in a comparison.
	Tokens map[int][]token `json:"tokens,omitempty"`
	// LeftOut says what the capture holds and the page does not.
	LeftOut []string `json:"leftOut"`
}

func (r *recorder) finish(name string, integrity capture.Integrity) *run {
	summary := r.Summary(integrity)
	r.keepSought()
	page := &run{
		Name: report.Safe(name), Title: report.Truncate(summary.Title(), maxMarkText), Duration: summary.Duration,
		Rows: r.film.finish(), Output: r.excerpt.output(), Load: r.timeline.load(r.Facts.Duration), LeftOut: []string{},
	}
	page.Frames = r.film.frames
	if summary.Exit != nil {
		page.Exit = report.Safe(summary.Exit.String())
	}
	if summary.Tracing != "" {
		page.Setting = []string{"tracing " + string(summary.Tracing), "confinement " + string(summary.Confinement)}
	}
	if r.film.interval > finestInterval {
		page.leftOut("The replay has one screen for each %s.", report.Duration(r.film.interval))
	}
	if r.unpinned > 0 {
		page.leftOut("For %s it has only the screen before.", report.Count(r.unpinned, "checkpoint"))
	}
	if page.Output.Skipped > 0 {
		page.leftOut("The output lacks %s in the middle; `procwit show --raw` prints them all.", report.Count(page.Output.Skipped, "line"))
	}
	for _, command := range summary.Commands {
		mark := &r.timeline.marks[r.timeline.commands[command.Number]]
		mark.Detail += describeTail("stdout", command.Stdout) + describeTail("stderr", command.Stderr)
	}
	page.Alerts = fitList(page, "warning", alertsOf(summary), r.share(smallShare))
	page.Marks = fitList(page, "event", r.timeline.inOrder(), r.share(markShare))
	page.Processes = fitList(page, "process", page.processesOf(summary, r.share(processShare)), r.share(processShare))
	page.Files = fitList(page, "file change", page.filesOf(&r.Facts, r.share(fileShare)), r.share(fileShare))
	page.Ports = fitList(page, "port", portsOf(summary), r.share(smallShare))
	page.Facts = fitList(page, "detail", factsOf(summary, &r.Facts), r.share(smallShare))
	return page
}

func (r *run) leftOut(format string, args ...any) {
	r.LeftOut = append(r.LeftOut, fmt.Sprintf(format, args...))
}

func fitList[T any](page *run, noun string, items []T, budget int) []json.RawMessage {
	kept := fit(items, budget, func(item T) T { return item })
	if missing := len(items) - len(kept); missing > 0 {
		page.leftOut("It lacks the last %s; see `procwit show --json`.", report.Count(missing, noun))
	}
	return kept
}

func describeTail(name string, stream report.Tail) string {
	if stream.Bytes == 0 {
		return ""
	}
	if stream.Bytes > int64(len(stream.Tail)) {
		name = "end of " + name
	}
	text := new(screen.Stripper).Append(nil, stream.Tail)
	return fmt.Sprintf("\n── %s, %s\n%s", name, report.Bytes(stream.Bytes), visible(strings.TrimSuffix(string(text), "\n")))
}

func alertsOf(summary *report.Summary) []report.Warning {
	var alerts []report.Warning
	for _, failure := range summary.Failures {
		alert := report.Warning{Kind: "failed", Text: visible(failure.What + ": " + failure.Message)}
		if failure.Inconclusive {
			alert.Kind = "inconclusive"
		}
		if failure.Line > 0 {
			alert.Text = fmt.Sprintf("line %d, %s", failure.Line, alert.Text)
		}
		alerts = append(alerts, alert)
	}
	for _, notice := range summary.Notices {
		alerts = append(alerts, report.Warning{Kind: "note", Text: visible(notice.Message + " " + notice.Remedy)})
	}
	if warnings := summary.Warnings(); summary.Complete {
		alerts = append(alerts, warnings...)
	} else { // that comes before all else
		alerts = slices.Concat(warnings[:1], alerts, warnings[1:])
	}
	return alerts
}

type process struct {
	ID      int                 `json:"id"`
	Parent  int                 `json:"parent"`
	PID     int                 `json:"pid"`
	Program string              `json:"program"`
	Args    string              `json:"args,omitempty"`
	Gist    string              `json:"gist,omitempty"`
	Exit    string              `json:"exit,omitempty"`
	Leaked  bool                `json:"leaked,omitempty"`
	At      report.Milliseconds `json:"at"`
	Took    report.Milliseconds `json:"took"`
	CPU     report.Milliseconds `json:"cpu"`
	Memory  int64               `json:"memory"`
}

// processesOf gives each process an equal part of the budget for its arguments.
func (r *run) processesOf(summary *report.Summary, budget int) []process {
	const otherFields, leastRoom = 200, 40
	room, cut := max(budget/max(len(summary.Processes), 1)-otherFields, leastRoom), 0
	processes, gists := make([]process, len(summary.Processes)), gists(summary)
	for i, p := range summary.Processes {
		args := report.CommandLine(p.Argv[min(1, len(p.Argv)):]...)
		processes[i] = process{
			ID: p.ID, Parent: p.Parent, PID: p.PID, Program: report.Safe(p.Program()), Args: report.Truncate(args, room), Gist: gists[i],
			Leaked: p.Leaked, At: p.Start, Took: p.Duration, CPU: p.CPU, Memory: p.PeakMemory,
		}
		if p.Exit != nil {
			processes[i].Exit = report.Safe(p.Exit.String())
		}
		if processes[i].Args != args {
			cut++
		}
	}
	if cut > 0 {
		r.leftOut("The arguments of %s are cut at %d characters.", report.Count(cut, "process"), room)
	}
	return processes
}

type file struct {
	Path   string         `json:"path"`
	Change capture.Change `json:"change"`
	Detail string         `json:"detail"`
	Diff   string         `json:"diff,omitempty"`
}

// filesOf lists the changes of each checkpoint in turn. Diffs may take half the budget.
func (r *run) filesOf(facts *capture.Facts, budget int) []file {
	var files []file
	room, lacking := budget/2, 0
	add := func(changes []capture.FileChange, when string) {
		for _, change := range changes {
			f := file{Path: report.FileName(change), Change: change.Change, Detail: report.DescribeFile(change) + when}
			before, hadText := content(change.Before)
			after, hasText := content(change.After)
			switch {
			case !hasText || before == after:
			case room <= 0:
				lacking++
			case !hadText:
				f.Diff = visible("@@ the capture has only the new text\n " + strings.ReplaceAll(strings.TrimSuffix(after, "\n"), "\n", "\n "))
			default:
				f.Diff = visible(strings.TrimPrefix(udiff.Unified("a", "b", before, after), "--- a\n+++ b\n"))
			}
			room -= len(encode(f.Diff))
			files = append(files, f)
		}
	}
	for _, checkpoint := range facts.Checkpoints {
		add(checkpoint.Files, " · by "+report.Safe(checkpoint.Name))
	}
	if add(facts.FinalFiles(), ""); lacking > 0 {
		r.leftOut("It lacks the diffs of %s.", report.Count(lacking, "file"))
	}
	return files
}

// content returns a file's text, if the capture has it. A missing file has none, and that is known.
func content(state *capture.FileState) (text string, known bool) {
	if state == nil || state.Content == nil {
		return "", state == nil
	}
	return string(*state.Content), true
}

// A fact is a row of a table with two columns.
type fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func portsOf(summary *report.Summary) []fact {
	facts := make([]fact, len(summary.Ports))
	for i, owner := range summary.Owners() {
		port := summary.Ports[i]
		facts[i] = fact{fmt.Sprint(port.Port), report.Truncate(owner, maxMarkText) + "\n" + report.Safe(port.Address)}
		if port.Ephemeral {
			facts[i].Value += " ephemeral"
		}
	}
	return facts
}

func factsOf(summary *report.Summary, recorded *capture.Facts) []fact {
	header := recorded.Header
	var facts []fact
	add := func(name string, lines ...string) {
		if value := strings.TrimSpace(strings.Join(lines, "\n")); value != "" {
			facts = append(facts, fact{name, visible(value)})
		}
	}
	add("Command", report.CommandLine(header.Argv...))
	add("Executable", string(summary.Executable.Path), summary.Executable.SHA256)
	add("Folder", string(header.Folders.Workspace))
	if !header.Started.IsZero() {
		add("Started", header.Started.Format(time.RFC3339))
	}
	add("Output", report.Bytes(summary.OutputBytes))
	add("Capture", summary.ID)
	add("Written by", header.Procwit)
	add("Grant", header.Permit.Grant)
	add("Network", header.Permit.Network)
	add("May read", header.Permit.Read...)
	add("May write", header.Permit.Write...)
	add("Environment", header.Env...)
	add("Inherited", strings.Join(header.Inherited, " "))
	add("Scenario", string(header.ScenarioPath), string(recorded.Scenario.Source))
	return facts
}
