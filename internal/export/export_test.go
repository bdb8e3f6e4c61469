package export

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/testkit"
)

// A script writes a capture in memory.
type script struct {
	file   bytes.Buffer
	writer *capture.Writer
	now    time.Duration
}

func newScript(cols, rows int) *script {
	s := new(script)
	s.writer = capture.NewWriter(&s.file)
	return s.add(capture.Header{Terminal: &capture.Size{Cols: cols, Rows: rows}, Tracing: capture.TracingEvents, Folders: capture.Folders{Temp: "/tmp"}})
}

// add puts 10 ms between events.
func (s *script) add(events ...capture.Event) *script {
	for _, event := range events {
		_ = s.writer.Add(s.now, event) // it would show as an incomplete capture
		s.now += 10 * time.Millisecond
	}
	return s
}

func (s *script) print(text string) *script {
	return s.add(capture.Output{Stream: capture.Terminal, Data: []byte(text)})
}

func (s *script) end() capture.Source {
	_, _ = s.add(capture.Ended{}).writer.Close(true)
	return func() (capture.Events, error) { return capture.NewReader("script", bytes.NewReader(s.file.Bytes())) }
}

func pageOf(t testing.TB, sources ...capture.Source) page {
	t.Helper()
	var inputs []Input
	for _, source := range sources {
		inputs = append(inputs, Input{"run.pwcap", source})
	}
	var out strings.Builder
	if _, err := HTML(&out, inputs, compare.Options{}); err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(out.String(), `type="application/json">`)
	text, _, _ = strings.Cut(text, "<")
	return testkit.Decode[page](t, text)
}

func (r *run) text(frame int) string {
	var rows []string
	for _, row := range r.Frames[frame].Rows {
		text, _ := columnsOf(r.Rows[row])
		rows = append(rows, text)
	}
	return strings.TrimRight(strings.Join(rows, "|"), "|")
}

func numbers(from, to int) string {
	var out strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintf(&out, "%d\r\n", n)
	}
	return out.String()
}

func TestThePageKeepsTheScreenOfTheDivergence(t *testing.T) {
	for name, c := range map[string]struct {
		run  func(s *script, word string) *script
		want string
	}{
		"in the middle of one write": {func(s *script, word string) *script {
			return s.print(numbers(1, 50) + "a line that wraps\r\n" + word + "\r\n" + numbers(1, 50))
		}, "a line tha|t wraps|%s"},
		"at a checkpoint": {func(s *script, word string) *script {
			return s.print("\x1b[?1049h").add(capture.Checkpoint{Name: "a"}).print(word).add(capture.Checkpoint{Name: "b"}).print("\r\x1b[Kgone")
		}, "%s"},
		"in a last frame that no write ends on": {func(s *script, word string) *script {
			return s.print("$ \x1b[?1049h").print("\x1b[H中e\u0301 " + word + "\x1b[2J\x1b[?1049l")
		}, "中e\u0301 %s"},
		"in a last line without an end": {func(s *script, word string) *script { return s.print("1\r\n").print(word) }, "1|%s"},
	} {
		t.Run(name, func(t *testing.T) {
			words := []string{"old", "new"}
			p := pageOf(t, c.run(newScript(10, 4), words[0]).end(), c.run(newScript(10, 4), words[1]).end())
			for side, word := range words {
				if got, want := p.Runs[side].text(*p.Comparison.First.Frames[side]), fmt.Sprintf(c.want, word); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		})
	}
}

func TestALargeRunFitsItsBudgetAndSaysWhatIsLeftOut(t *testing.T) {
	const budget = 300_000
	s := newScript(80, 24)
	for i := 1; i <= 3000; i++ {
		content := capture.Text(numbers(1, 50))
		s.print(numbers(20*i-19, 20*i)).add(
			capture.Input{Data: "\r"}, capture.Fork{ID: i}, capture.Exec{ID: i, Argv: []string{"cc", strings.Repeat("x", 500)}}, capture.Leak{ID: i},
			capture.FileChange{Path: capture.Text(fmt.Sprint(i)), Change: capture.Created, After: &capture.FileState{Content: &content}},
			capture.Checkpoint{Name: "c"})
	}
	r := newRecorder(budget, nil)
	integrity, err := capture.Replay(s.end(), r)
	if err != nil {
		t.Fatal(err)
	}
	shown := r.finish("large", integrity)
	if size := len(encode(shown)); size > budget*11/10 {
		t.Errorf("%d bytes", size)
	}
	testkit.Contains(t, strings.Join(shown.LeftOut, "\n"), "one screen for each", "checkpoints", "lines in the middle", "warnings", "events", "processes", "diffs", "file changes")
	testkit.Contains(t, shown.text(len(shown.Frames)-1), "59999|60000")
	if output := shown.Output; len(output.Head)+output.Skipped+len(output.Tail) != 60000 || !bytes.Contains(output.Tail[len(output.Tail)-1], []byte("60000")) {
		t.Errorf("the output has %d, %d and %d lines", len(output.Head), output.Skipped, len(output.Tail))
	}
}

func TestKeysAreJoinedIntoTheLinesThatWereTyped(t *testing.T) {
	s := newScript(80, 24)
	for _, key := range []string{"l", "s", "\r", "\x1b[A", "\t"} {
		s.add(capture.Input{Data: capture.Text(key)})
	}
	p := pageOf(t, s.add(capture.Input{Hidden: true}, capture.Input{Hidden: true}).end())
	var got []string
	for _, m := range p.Runs[0].Marks {
		got = append(got, testkit.Decode[mark](t, string(m)).Text)
	}
	if diff := cmp.Diff([]string{"ls‹Enter›", "‹Up›‹Tab›‹hidden›"}, got); diff != "" {
		t.Error(diff)
	}
}

// svgText returns the text of a picture, and fails unless it is XML with only the expected elements.
func svgText(t testing.TB, source capture.Source, moment Moment) string {
	t.Helper()
	var out bytes.Buffer
	if _, err := SVG(&out, source, moment); err != nil {
		t.Fatal(err)
	}
	var text []byte
	for decoder := xml.NewDecoder(&out); ; {
		switch token, err := decoder.Token(); token := token.(type) {
		case nil:
			if !errors.Is(err, io.EOF) {
				t.Fatal(err)
			}
			return strings.Join(strings.Fields(string(text)), " ")
		case xml.StartElement:
			if !slices.Contains([]string{"svg", "title", "rect", "path", "text", "g"}, token.Name.Local) {
				t.Fatalf("an element %s", token.Name.Local)
			}
		case xml.CharData:
			text = append(text, token...)
		}
	}
}

func TestSVGDrawsTheChosenMoment(t *testing.T) {
	source := newScript(40, 4).print("\x1b[?1049hone").add(capture.Checkpoint{Name: "c"}).print("\rtwo").print("\r\x1b[31m</text><script>&\xff\x1b[?1049l").end()
	for want, moment := range map[string]Moment{"one": {Checkpoint: "c"}, "two": {At: new(35 * time.Millisecond)}, "</text><script>& \ufffd": {}} {
		if got := svgText(t, source, moment); got != "untitled untitled "+want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPerfettoNestsABuildAndNamesItsJobs(t *testing.T) {
	s := newScript(80, 24).add(capture.Fork{ID: 1}, capture.Exec{ID: 1, Argv: []string{"make"}})
	for id := 2; id <= 6; id++ { // each job overlaps the next
		argv := []string{"/bin/cc", "-O2", "-I", "include", "-o", fmt.Sprint("/tmp/o", id), fmt.Sprint("Zx9aQ3kLm7Pq2Rs8Tv4W", id), fmt.Sprintf("/src/%d.c", id)}
		s.add(capture.Fork{ID: id, Parent: 1}, capture.Exec{ID: id, Argv: argv})
		if id > 2 {
			s.add(capture.Exit{ID: id - 1})
		}
	}
	var out strings.Builder
	if _, err := Perfetto(&out, s.add(capture.Exit{ID: 6}, capture.Exit{ID: 1}).end()); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range testkit.Decode[struct{ TraceEvents []traceEvent }](t, out.String()).TraceEvents {
		if e.Category == "process" {
			got = append(got, fmt.Sprintf("%s on %d for %d", e.Name, e.Track, *e.Duration/1000))
		}
	}
	want := []string{"make on 1 for 170", "cc 2.c on 1 for 40", "cc 3.c on 2 for 50", "cc 4.c on 1 for 50", "cc 5.c on 2 for 50", "cc 6.c on 1 for 30"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestACastShowsTheScreenOfItsCapture(t *testing.T) {
	user := testkit.NewUser(t)
	for _, scenario := range []string{
		"run: printf '\\033[32m中文\\377\\n'; seq 30; read _; stty size\nsteps: [checkpoint: {name: asked, when: {until: ready}}, resize: 30x5, line: typed]",
		"run: seq 30; echo done >&2\nterminal: false",
	} {
		user.Write("s.yaml", scenario)
		user.Expect(0, "run", "s.yaml", "-o", "run.pwcap")
		for _, version := range []string{"2", "3"} {
			user.Expect(0, "export", "run.pwcap", "--cast-version", version, "-o", "run.cast")
			var summaries [2]report.Summary
			for i, path := range []string{"run.pwcap", "run.cast"} {
				summaries[i] = testkit.Decode[report.Summary](t, user.Expect(0, "show", path, "--json").Stdout)
			}
			if diff := cmp.Diff(summaries[0].Screen, summaries[1].Screen); diff != "" || len(summaries[0].Checkpoints) != len(summaries[1].Checkpoints) {
				t.Errorf("version %s: %s%+v", version, diff, summaries[1].Checkpoints)
			}
		}
	}
}

// FuzzExports gives every format events that no run would make.
func FuzzExports(f *testing.F) {
	f.Add(`[1,"fork",{"id":1,"parent":1}]
[2,"exec",{"id":1,"argv":["</script>"]}]
[9,"usage",{"id":1,"cpu_ns":5,"memory":-1}]
[3,"output",{"stream":"terminal","data":"\u001b[?1049h\u001b]8;;u\u0007中\udcff\r\n"}]
[4,"checkpoint",{"name":"c","mask":"."}]
[5,"resize",{"cols":1,"rows":0}]
[6,"command",{"number":2}]
[7,"ended",{"command":2}]
[8,"file",{"path":"/","after":{"content":"a"}}]
[8,"step",{"took_ns":99999}]
[9,"input",{"data":"\u001b[200~a"}]
[9,"call",{"path":"%"}]
[9,"listen",{"port":1,"process":7}]
`)
	f.Fuzz(func(t *testing.T, lines string) {
		s := newScript(20, 4)
		for line := range strings.Lines(lines) {
			if at, event, err := capture.ParseLine([]byte(line), nil); err == nil {
				s.now = at
				s.add(event)
			}
		}
		source := s.end()
		pageOf(t, source, newScript(20, 4).print("other").end())
		svgText(t, source, Moment{})
		var trace bytes.Buffer
		if _, err := Perfetto(&trace, source); err != nil || !json.Valid(trace.Bytes()) {
			t.Fatal(err)
		}
		summary, err := report.Load(source)
		if err == nil {
			err = report.Show(io.Discard, report.Style{}, summary)
		}
		if _, castErr := Cast(io.Discard, source, 3); err != nil || castErr != nil {
			t.Fatal(err, castErr)
		}
	})
}
