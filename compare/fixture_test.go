package compare_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
)

// A fixture is a run of a shell with two children and a listener. Two fixtures
// with different numbers have different PIDs, ports and folders.
type fixture struct {
	header capture.Header
	pid    int
	port   int
	events []capture.Event
	torn   bool
	status capture.Status
}

func newFixture(n int) *fixture {
	run := capture.Text(fmt.Sprintf("/tmp/procwit-%06d", n))
	return &fixture{pid: 3_000_000 + 1000*n, port: 40_000 + n, header: capture.Header{
		Mode: capture.ModeRun, Terminal: &capture.Size{Cols: 80, Rows: 24}, Tracing: capture.TracingEvents,
		Started: time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC),
		Folders: capture.Folders{Run: run, Workspace: run + "/run1", Home: run + "/home", Temp: run + "/tmp",
			Here: capture.Text(fmt.Sprintf("/src/%s/tests", strings.Repeat("c", n)))},
	}}
}

func (f *fixture) expand(text string) string {
	folders := f.header.Folders
	return strings.NewReplacer("$PID", fmt.Sprint(f.pid), "$CHILD", fmt.Sprint(f.pid+1), "$OTHER", fmt.Sprint(f.pid+2),
		"$PORT", fmt.Sprint(f.port), "$WORK", string(folders.Workspace), "$TMP", string(folders.Temp),
		"$HERE", string(folders.Here), "$CHECKOUT", strings.TrimSuffix(string(folders.Here), "/tests"),
		"$RANDOM", fmt.Sprintf("tmp.x%dy", f.port*7)).Replace(text)
}

func (f *fixture) add(events ...capture.Event) *fixture {
	f.events = append(f.events, events...)
	return f
}

// print writes to the terminal, which turns LF into CRLF.
func (f *fixture) print(text string) *fixture {
	return f.add(capture.Output{Stream: capture.Terminal, Data: []byte(strings.ReplaceAll(f.expand(text), "\n", "\r\n"))})
}

func (f *fixture) pipe(stream capture.Stream, text string) *fixture {
	f.header.Terminal = nil
	return f.add(capture.Output{Stream: stream, Data: []byte(f.expand(text))})
}

func (f *fixture) file(path, content string) *fixture {
	text := capture.Text(f.expand(content))
	return f.add(capture.FileChange{Path: capture.Text(f.expand(path)), Change: capture.Created,
		After: &capture.FileState{Type: capture.TypeFile, Mode: 0o644, Size: int64(len(text)), SHA256: fmt.Sprintf("%x", text), Content: &text}})
}

func (f *fixture) spawn(id, parent int, argv string) *fixture {
	return f.add(capture.Fork{ID: id, Parent: parent, PID: f.pid + id - 1}, capture.Exec{ID: id, Argv: strings.Split(f.expand(argv), ",")})
}

func (f *fixture) exit(id, code int) *fixture {
	return f.add(capture.Exit{ID: id, Status: &capture.Status{Code: code}})
}

// source stores the run as a real capture, with an event each millisecond.
func (f *fixture) source() capture.Source {
	whole := &fixture{pid: f.pid, port: f.port, header: f.header}
	whole.add(f.header).spawn(1, 0, "sh").spawn(2, 1, "sleep,1").spawn(3, 1, "sleep,2")
	whole.add(capture.Listen{Port: f.port, Process: 1, Ephemeral: true}).add(f.events...)
	if !f.torn {
		whole.exit(2, 0).exit(3, 0).exit(1, 0).add(capture.Ended{Status: f.status})
	}
	var file bytes.Buffer
	w := capture.NewWriter(&file)
	for i, event := range whole.events {
		_ = w.Add(time.Duration(i)*time.Millisecond, event)
	}
	_, err := w.Close(!f.torn)
	return func() (capture.Events, error) {
		if err != nil {
			return nil, err
		}
		return capture.NewReader("fixture", bytes.NewReader(file.Bytes()))
	}
}

func compared(t testing.TB, a, b *fixture, options compare.Options) *compare.Result {
	t.Helper()
	result, err := compare.Captures(a.source(), b.source(), options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// golden makes a golden from two fixtures that script fills alike.
func golden(t testing.TB, script func(*fixture)) ([]byte, *compare.Result) {
	t.Helper()
	a, b := newFixture(1), newFixture(7)
	b.header.Folders.Here = a.header.Folders.Here
	script(a)
	script(b)
	text, result, err := compare.MakeGolden(a.source(), b.source(), "/src/c", compare.Options{Ignore: noProcesses})
	if err != nil {
		t.Fatal(err)
	}
	return text, result
}

var noProcesses = []capture.Dimension{capture.DimensionProcesses}

func checked(t testing.TB, text []byte, run *fixture) *compare.Result {
	t.Helper()
	parsed, err := compare.ParseGolden("x.golden", text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	result, err := parsed.Check(run.source(), compare.Options{Ignore: noProcesses})
	if err != nil {
		t.Fatal(err)
	}
	return result
}
