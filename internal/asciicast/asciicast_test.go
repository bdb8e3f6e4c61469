package asciicast

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
)

func replay(text string, sink capture.SinkFunc) (capture.Integrity, error) {
	return capture.Replay(func() (capture.Events, error) { return NewReader("x.cast", strings.NewReader(text)) }, sink)
}

// read returns each event as its line in a capture, and the header as its size.
func read(text string) (lines []string, integrity capture.Integrity, err error) {
	integrity, err = replay(text, func(at time.Duration, event capture.Event) error {
		if header, ok := event.(capture.Header); ok {
			event = capture.Resize{Size: *header.Terminal}
		}
		line, err := capture.AppendLine(nil, at, event)
		lines = append(lines, strings.TrimSpace(string(line)))
		return err
	})
	return lines, integrity, err
}

const (
	version2 = `{"version": 2, "width": 40, "height": 5, "env": {"TERM": "xterm"}}
[0.5, "o", "h\u00e9\r\n"]
[1, "i", "q"]
[1.25, "r", "50x6"]
[2, "m", "here"]
[2, "unknown", {}]
[3, "x", 7]
`
	version3 = `{"version": 3, "term": {"cols": 40, "rows": 5, "type": "xterm"}}
# times count from the event before
[0.5, "o", "hé\r\n"]
[0.5, "i", "q"]

[0.25, "r", "50x6"]
[0.75, "m", "here"]
[1, "x", "7"]`
)

func TestBothVersionsReadAlike(t *testing.T) {
	want := []string{
		`[0,"resize",{"cols":40,"rows":5}]`,
		`[500000,"output",{"stream":"terminal","data":"hé\r\n"}]`,
		`[1000000,"input",{"data":"q"}]`,
		`[1250000,"resize",{"cols":50,"rows":6}]`,
		`[2000000,"checkpoint",{"name":"here"}]`,
		`[3000000,"ended",{"status":{"code":7,"signal":null}}]`,
	}
	for _, text := range []string{version2, version3, byteOrderMark + strings.ReplaceAll(version2, "\n", "\r\n")} {
		got, integrity, err := read(text)
		if diff := cmp.Diff(want, got); diff != "" || err != nil || !integrity.Complete || !Begins([]byte(text)) {
			t.Errorf("%v, %+v\n%s", err, integrity, diff)
		}
	}
}

func TestTornCastEndsEarly(t *testing.T) {
	got, integrity, err := read(version2[:strings.Index(version2, "50x6")])
	if err != nil || integrity.Complete || len(got) != 3 {
		t.Errorf("got %q, %+v, %v", got, integrity, err)
	}
}

func TestBadCastsGetCauseAndCure(t *testing.T) {
	const head = `{"version": 2, "width": 80, "height": 24}` + "\n"
	for text, cause := range map[string]string{
		`{"name": "package"}`:                       "neither a capture nor an asciicast",
		`{"version": 1, "stdout": []}`:              "version 1",
		`{"version": 2, "width": 1e3}`:              "neither",
		`{"version": 2, "width": 9999, "height":1}`: "x.cast:1: the terminal is 9999x1",
		head + "[1, \"o\"]\n":                       "x.cast:2: an event must be",
		head + "\n[-1, \"o\", \"\"]\n":              "x.cast:3: the time is negative",
		head + "[1e300, \"o\", \"\"]\n":             "more than a year",
		head + "[1, \"o\", 5]\n":                    "must be a string",
		head + "[1, \"r\", \"wide\"]\n":             "COLSxROWS",
		head + "[1, \"r\", \"0x0\"]\n":              "the terminal is 0x0",
		head + "[1, \"x\", \"ok\"]\n":               "must be a number",
	} {
		_, _, err := read(text)
		if err == nil {
			t.Fatalf("%s was accepted", text)
		}
		if d := fault.Describe(err); !strings.Contains(d.Message, cause) || d.Remedy == "" || d.Category != fault.Input {
			t.Errorf("%s: got %+v, want %q", text, d, cause)
		}
	}
}

func TestOutputSurvivesHoweverItFallsIntoWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"a", "\x1b[m", "\"\\", "\x00", "é", "中", "😀", "\xff", "\xe2\x80", "\u2028"})
		output := strings.Join(rapid.SliceOf(pieces).Draw(t, "output"), "")
		var cast bytes.Buffer
		w := NewWriter(&cast, rapid.IntRange(2, 3).Draw(t, "version"))
		err := w.Add(0, capture.Header{Terminal: &capture.Size{Cols: 80, Rows: 24}})
		for done := 0; done < len(output) && err == nil; {
			n := rapid.IntRange(1, len(output)-done).Draw(t, "write")
			err = w.Add(time.Duration(done)*time.Millisecond, capture.Output{Data: []byte(output[done : done+n])})
			done += n
		}
		if err != nil || w.Finish("") != nil {
			t.Fatal(err)
		}
		var got []byte
		_, err = replay(cast.String(), func(_ time.Duration, event capture.Event) error {
			more, _ := event.(capture.Output)
			got = append(got, more.Data...)
			return nil
		})
		if want := string([]rune(output)); err != nil || string(got) != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

// FuzzReader holds that a cast is refused with a cure, or gives events that a capture can hold.
func FuzzReader(f *testing.F) {
	f.Add(version2)
	f.Add(version3)
	f.Fuzz(func(t *testing.T, text string) {
		var last time.Duration
		_, err := replay(text, func(at time.Duration, event capture.Event) error {
			line, err := capture.AppendLine(nil, at, event)
			if err == nil {
				_, _, err = capture.ParseLine(line, nil)
			}
			if at < last {
				err = fmt.Errorf("time ran back from %v to %v", last, at)
			}
			last = at
			return err
		})
		if err != nil && fault.Describe(err).Remedy == "" {
			t.Fatal(err)
		}
	})
}
