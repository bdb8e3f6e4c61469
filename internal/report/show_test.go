package report_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/testkit"
)

func summarize(events ...capture.Event) *report.Summary {
	loader := report.NewLoader()
	for _, event := range events {
		_ = loader.Add(0, event) // a loader does not fail
	}
	return loader.Summary(capture.Integrity{Complete: true})
}

func shown(t *testing.T, style report.Style, events ...capture.Event) string {
	t.Helper()
	var out strings.Builder
	if err := report.Show(&out, style, summarize(events...)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func process(id, parent, code int, argv ...string) []capture.Event {
	return []capture.Event{capture.Fork{ID: id, Parent: parent}, capture.Exec{ID: id, Argv: argv}, capture.Exit{ID: id, Status: &capture.Status{Code: code}}}
}

func TestRepeatedProcessesShareARowButAFailureDoesNot(t *testing.T) {
	events := process(1, 0, 2, "make")
	for i := range 200 {
		events = append(events, process(2+2*i, 1, i/199, "/usr/bin/cc", "-c", fmt.Sprint(i, ".c"))...)
		events = append(events, process(3+2*i, 2+2*i, 0, "as")...)
	}
	testkit.Contains(t, shown(t, report.Style{}, events...), "401 processes", "├─ 199 × cc -c … ", "│  └─ 199 × as ", "└─ cc -c 199.c ", "exit 1")
}

func TestLargeFoldersAreCollapsed(t *testing.T) {
	created := func(path string) capture.Event {
		return capture.FileChange{Path: capture.Text(path), Change: capture.Created, After: &capture.FileState{Type: capture.TypeFile, Size: 5}}
	}
	events := []capture.Event{created("src/a.c"), created("src/b.c"), created("scratch")}
	for i := range 1500 {
		events = append(events, created(fmt.Sprintf("node_modules/p%d/index.js", i)))
	}
	events = append(events, capture.FileChange{Path: "scratch", Change: capture.Deleted, Before: &capture.FileState{Type: capture.TypeFile, Size: 5}})
	text := shown(t, report.Style{}, events...)
	testkit.Contains(t, text, "1,502 file changes", "node_modules/…  1,500 created", "src/a.c", "src/b.c")
	if strings.Contains(text, "scratch") {
		t.Errorf("a change that was undone is in:\n%s", text)
	}
}

func TestNothingInARunSteersTheTerminal(t *testing.T) {
	const evil = "\x1b]0;title\a\x1b[2J\r\u009b\u202e\xff"
	text := shown(t, report.Style{}, append(process(1, 0, 0, evil, evil),
		capture.Header{Name: evil, Mode: evil, Argv: []string{evil}, ScenarioPath: evil, Tracing: evil},
		capture.Output{Stream: capture.Stderr, Data: []byte(evil)}, capture.Leak{ID: 1},
		capture.FileChange{Path: evil, Change: evil, After: &capture.FileState{Type: capture.TypeSymlink, Target: evil}},
		capture.Checkpoint{Name: evil}, capture.Step{Text: evil}, capture.Listen{Address: evil, StandIn: evil},
		capture.Call{StandIn: evil, Method: evil, Path: evil, Query: evil, Body: evil, Reply: evil},
		capture.Command{Number: 1, Argv: []string{evil}}, capture.Ended{Status: capture.Status{Signal: evil}},
		capture.Failure{What: evil, Message: evil}, capture.Notice{Message: evil, Remedy: evil}, capture.Gap{Dimension: evil, Reason: evil},
		capture.CleanupIncomplete{What: []string{evil}}, capture.Crash{Cause: evil, Methods: []string{evil}},
	)...)
	if strings.ContainsAny(text, "\x1b\a\r\u009b\u202e") || strings.Contains(text, "\xff") {
		t.Errorf("got %q", text)
	}
	testkit.Contains(t, text, `\x1b]0;title\a`)
}

func TestSummaryFitsTheTerminal(t *testing.T) {
	text := shown(t, report.Style{Color: true, Columns: 80}, append(process(1, 0, 0, "echo", strings.Repeat("中文 ", 200)),
		capture.Header{Name: "wide", Terminal: &capture.Size{Cols: 80, Rows: 3}},
		capture.Output{Stream: capture.Terminal, Data: []byte("\x1b[31m" + strings.Repeat("x", 100))})...)
	testkit.Contains(t, text, "\x1b[0;38;5;1mxxx")
	for line := range strings.Lines(text) {
		if report.Width(line) > 80 {
			t.Errorf("too wide: %q", line)
		}
	}
}

func TestJSONListsAreNeverNull(t *testing.T) {
	text, err := json.Marshal(summarize())
	if err != nil {
		t.Fatal(err)
	}
	testkit.Contains(t, string(text), `"gaps":[]`, `"screen":[]`, `"processes":[]`, `"ports":[]`, `"files":[]`, `"checkpoints":[]`, `"calls":[]`, `"exit":null`)
}

func TestFigures(t *testing.T) {
	for got, want := range map[string]string{
		report.Bytes(999): "999 B", report.Bytes(999_600): "1 MB", report.Bytes(4_200_000): "4.2 MB",
		report.Duration(400_000): "0.4ms", report.Duration(1_250_000_000): "1.25s", report.Count(1_000_007, "process"): "1,000,007 processes",
		report.Truncate("中文中文", 5): "中文…", report.Truncate("fits", 4): "fits",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
