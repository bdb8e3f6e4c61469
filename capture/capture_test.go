package capture_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/procwit/procwit/capture"
)

// everyKind has each kind of event, with text that is not UTF-8 wherever a program could put it.
func everyKind() []capture.Event {
	const odd = "a\xff\"\\\x00é\n"
	return []capture.Event{
		capture.Header{
			Format: capture.Format, Mode: capture.ModeRun, Started: time.Unix(1e9, 0).UTC(), Argv: capture.Argv{odd},
			Terminal: &capture.Size{Cols: 80, Rows: 24}, Folders: capture.Folders{Workspace: odd},
		},
		capture.Fork{ID: 1, PID: 4000}, capture.Exec{ID: 1, Argv: capture.Argv{odd}, Dir: odd}, capture.Usage{ID: 1, Memory: 5},
		capture.Output{Stream: capture.Terminal, Data: []byte(odd)}, capture.Output{Stream: capture.Stderr, Command: 1, Data: []byte(odd)},
		capture.Input{Data: odd, Raw: true}, capture.Resize{Size: capture.Size{Cols: 1, Rows: 2}}, capture.Signal{Name: "INT"},
		capture.FileChange{Path: odd, Change: capture.Created, After: &capture.FileState{Type: capture.TypeSymlink, Target: odd}},
		capture.Checkpoint{Name: "c", Live: []int{1}}, capture.Listen{Port: 80, Process: 1}, capture.Call{StandIn: capture.HTTP, Body: odd},
		capture.Command{Number: 1, Argv: capture.Argv{odd}}, capture.Step{Line: 3, Text: "wait"}, capture.Leak{ID: 1},
		capture.Exit{ID: 1, Status: &capture.Status{Signal: "KILL"}}, capture.Ended{Status: capture.Status{Code: 3}},
		capture.TempNames{Names: capture.Argv{odd}}, capture.Notice{Message: "n"}, capture.Failure{What: "exit"},
		capture.Gap{Dimension: capture.DimensionFiles}, capture.CleanupIncomplete{What: capture.Argv{odd}}, capture.Crash{},
		capture.Executable{Path: odd}, capture.Scenario{Source: odd},
	}
}

func write(t rapid.TB, w *capture.Writer, events []capture.Event) string {
	for i, event := range events {
		if err := w.Add(time.Duration(i)*time.Millisecond, event); err != nil {
			t.Fatal(err)
		}
	}
	id, err := w.Close(true)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func encode(t rapid.TB, events []capture.Event) (file []byte, id string) {
	var out bytes.Buffer
	id = write(t, capture.NewWriter(&out), events)
	return out.Bytes(), id
}

func decode(file []byte) (events []capture.Event, integrity capture.Integrity, err error) {
	source := func() (capture.Events, error) { return capture.NewReader("test", bytes.NewReader(file)) }
	integrity, err = capture.Replay(source, capture.Tee(new(capture.Facts), capture.SinkFunc(func(_ time.Duration, event capture.Event) error {
		if output, ok := event.(capture.Output); ok {
			output.Data = bytes.Clone(output.Data)
			event = output
		}
		events = append(events, event)
		return nil
	})))
	return events, integrity, err
}

func compress(lines []byte) []byte { return zstd.EncodeTo(nil, lines) }

func inflate(t rapid.TB, file []byte) []byte {
	lines, err := zstd.DecodeTo(nil, file)
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func TestEveryKindOfEventComesBack(t *testing.T) {
	file, id := encode(t, everyKind())
	events, integrity, err := decode(file)
	if err != nil || !integrity.Complete || integrity.ID != id {
		t.Fatalf("%+v, %v; the id was %s", integrity, err, id)
	}
	if diff := cmp.Diff(everyKind(), events); diff != "" {
		t.Error(diff)
	}
	for line := range bytes.Lines(inflate(t, file)) {
		if !json.Valid(line) || !utf8.Valid(line) {
			t.Errorf("ordinary tools cannot read %q", line)
		}
	}
}

func TestAnyBytesComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })), 1, 9)
		data := "x" + strings.Join(pieces.Draw(t, "data"), "")
		want := append(everyKind()[:1], capture.Output{Stream: capture.Stdout, Data: []byte(data)}, capture.Input{Data: capture.Text(data)})
		file, _ := encode(t, want)
		if got, _, err := decode(file); err != nil || !cmp.Equal(want, got) {
			t.Fatal(err, cmp.Diff(want, got))
		}
	})
}

func TestATornCaptureOpensAsIncomplete(t *testing.T) {
	want := everyKind()
	for i := range 300 { // enough for several frames
		want = append(want, capture.Output{Stream: capture.Terminal, Data: bytes.Repeat([]byte{byte(i)}, 1000)})
	}
	file, _ := encode(t, want)
	most := 0
	for size := 0; size < len(file); size += 1 + (len(file)-size)/20 {
		got, integrity, err := decode(file[:size])
		if _, named := errors.AsType[*capture.Error](err); err != nil && (!named || most > 0) {
			t.Fatalf("cut at %d: %v", size, err)
		}
		if integrity.Complete || integrity.Altered || len(got) < most || len(got) > 0 && !cmp.Equal(got[len(got)-1], want[len(got)-1]) {
			t.Fatalf("cut at %d: %d events, %+v", size, len(got), integrity)
		}
		most = len(got)
	}
	if most != len(want) {
		t.Errorf("without its seal the capture has %d of %d events", most, len(want))
	}
}

func TestAnAlteredCaptureIsFoundOut(t *testing.T) {
	file, _ := encode(t, everyKind())
	altered := bytes.Replace(inflate(t, file), []byte(`"code":3`), []byte(`"code":0`), 1)
	if _, integrity, err := decode(compress(altered)); err != nil || !integrity.Altered || integrity.Complete {
		t.Errorf("%+v, %v", integrity, err)
	}
	if _, integrity, err := decode(slices.Concat(file, file)); err != nil || integrity.Complete {
		t.Errorf("with more after the seal: %+v, %v", integrity, err)
	}
}

func TestWhatIsNoCaptureIsRefusedByName(t *testing.T) {
	for cause, file := range map[string][]byte{
		"it is empty":         nil,
		"it is not a capture": []byte("run: [echo]\n"),
		"it has format 2":     compress([]byte(`[0,"header",{"format":2,"argv":7}]` + "\n")),
		"a capture's header":  compress([]byte("{}\n")),
	} {
		_, _, err := decode(file)
		if refusal, ok := errors.AsType[*capture.Error](err); !ok || !strings.Contains(err.Error(), cause) || refusal.Remedy() == "" {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
	if _, err := capture.Open(t.TempDir()); err == nil || !strings.Contains(err.Error(), "is a directory") {
		t.Errorf("a folder: %v", err)
	}
}

func TestCreateCostsNoFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "run.pwcap")
	create := func() *capture.Writer {
		w, err := capture.Create(path)
		if err != nil {
			t.Fatal(err)
		}
		return w
	}
	idOnDisk := func() string {
		integrity, err := capture.Replay(capture.File(path), capture.Tee())
		if err != nil {
			t.Fatal(err)
		}
		return integrity.ID
	}
	old := write(t, create(), everyKind())

	abandoned := create()
	if err := abandoned.Add(0, everyKind()[0]); err != nil || idOnDisk() != old {
		t.Errorf("while a new capture is written the old one has changed: %v", err)
	}
	abandoned.Discard()
	if id := write(t, create(), everyKind()[:2]); id == old || idOnDisk() != id {
		t.Error("the new capture has not replaced the old")
	}
	entries, _ := os.ReadDir(dir)
	if info, err := os.Stat(path); err != nil || len(entries) != 1 || info.Mode().Perm() != 0o600 {
		t.Errorf("the folder holds %v; the capture: %v, %v", entries, info.Mode(), err)
	}

	if err := os.WriteFile(path, []byte("run: [echo]"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := capture.Create(path); err == nil {
		t.Error("a file that is no capture would be replaced")
	}
}

func FuzzReader(f *testing.F) {
	file, _ := encode(f, everyKind())
	lines := inflate(f, file)
	f.Add(lines)
	for line := range bytes.Lines(lines) {
		f.Add(slices.Concat([]byte(`[0,"header",{"format":1}]`+"\n"), line))
	}
	f.Fuzz(func(t *testing.T, lines []byte) {
		_, _, _ = decode(lines) // as a file, it must only not panic
		events, _, err := decode(compress(lines))
		if err != nil {
			return
		}
		// What was read can be written, and then is a fixed point.
		var out bytes.Buffer
		w := capture.NewWriter(&out)
		for _, event := range events {
			_ = w.Add(0, event)
		}
		if _, err := w.Close(true); err != nil {
			return // such as a year that JSON cannot spell
		}
		if again, integrity, err := decode(out.Bytes()); err != nil || !integrity.Complete || len(again) != len(events) {
			t.Fatalf("%d events came back as %d: %+v, %v", len(events), len(again), integrity, err)
		}
	})
}

func BenchmarkWriter(b *testing.B) {
	output := capture.Output{Stream: capture.Terminal, Data: bytes.Repeat([]byte(strings.Repeat("text ", 16)+"\r\n"), 800)}
	w := capture.NewWriter(io.Discard)
	b.SetBytes(int64(len(output.Data)))
	for b.Loop() {
		_ = w.Add(0, output)
	}
}
