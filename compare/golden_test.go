package compare_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
)

func wizard(f *fixture) {
	f.print("Name: \n\x1b[32mok\x1b[m $PID $CHILD :$PORT $TMP/$RANDOM $TMP/fixed\n\n$CHECKOUT/bin /src <b> <home>\n")
	f.add(capture.Input{Data: "demo\r\x1b[B"}).file("a.txt", "$WORK").add(capture.Checkpoint{Name: "done"})
}

const wizardGolden = `procwit golden 1

== exit
| exit 0

== output
| Name:‹space›
| ‹green›ok‹/› <pid:1> <pid:2> :<port:1> <temp>/<tmp:1> <temp>/fixed
|
| <here/..>/bin /src <b> ‹<›home>

== input
| demo‹Enter›
| ‹Down›

== files
-- created a.txt (file, mode 644) by checkpoint done
| <workspace>‹no newline›

== ports
| an ephemeral port

== where
| <pid:1> is of the program
| <pid:2> is of the program > sleep 1
`

func withoutScreens(text []byte) string {
	before, rest, _ := strings.Cut(string(text), "== screens")
	return before + rest[strings.Index(rest, "== input"):]
}

func TestGoldenText(t *testing.T) {
	text, _ := golden(t, wizard)
	if diff := cmp.Diff(wizardGolden, withoutScreens(text)); diff != "" {
		t.Error(diff)
	}
}

func TestGoldenSurvivesCheckoutsAndEditors(t *testing.T) {
	text, _ := golden(t, wizard)
	run := newFixture(2)
	wizard(run)
	for name, variant := range map[string][]byte{
		"CRLF":            bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")),
		"BOM":             append([]byte("\ufeff"), text...),
		"trailing blanks": bytes.ReplaceAll(text, []byte("\n"), []byte(" \t\n")),
		"no last newline": bytes.TrimSpace(text),
		"comments":        bytes.ReplaceAll(text, []byte("\n"), []byte("\n# why\n")),
	} {
		if result := checked(t, variant, run); result.Verdict != compare.Same {
			t.Errorf("%s: %+v", name, result.Diffs)
		}
	}
}

func TestBadGoldens(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "g:1: the golden is empty",
		"procwit golden 2\n":                   `g:1: this procwit reads goldens that begin with "procwit golden 1"`,
		"procwit golden 1\r== exit\r":          "g:1: the golden is not plain UTF-8",
		"procwit golden 1\n| a\n":              "g:2: expected",
		"procwit golden 1\n== outptu\n":        `g:2: the section "outptu" is unknown`,
		"procwit golden 1\n== exit\n== exit\n": "g:3: the section",
		"procwit golden 1\n== exit\n<<<<<<< a": "g:3: expected",
		"procwit golden 1\n== where\n| a":      "g:3: expected a line such as",
	} {
		if _, err := compare.ParseGolden("g", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestNoGoldenThatWouldFlake(t *testing.T) {
	for name, s := range map[string]script{
		"a random number":  prints("$RANDOM\n"),
		"the time of day":  prints("now 07:08:09\n"),
		"the date":         func(f *fixture) { f.file("stamp", "2031-05-06") },
		"a gap":            adds(capture.Gap{Dimension: capture.DimensionFiles, Reason: "unreadable"}),
		"a low varied PID": func(f *fixture) { f.pid = f.port % 100; f.print("$PID\n") },
	} {
		if text, result := golden(t, s); text != nil || result.Verdict == compare.Same {
			t.Errorf("%s: wrote\n%s", name, text)
		}
	}
	if _, result := golden(t, prints("now 07:08:09\n")); len(result.Suggest) != 1 {
		t.Errorf("suggests %v", result.Suggest)
	}
	for name, s := range map[string]script{
		"under a rule":    under(capture.Rule{Name: "timestamps"}, prints("now 07:08:09\n")),
		"in the scenario": func(f *fixture) { f.print("2031-05-06\n").add(capture.Scenario{Source: "run: echo 2031-05-06"}) },
	} {
		if text, _ := golden(t, s); text == nil {
			t.Errorf("a time %s: no golden", name)
		}
	}
}

func FuzzParseGolden(f *testing.F) {
	f.Add(wizardGolden)
	f.Add("procwit golden 1\n== exec 1 stdout\n| <‹<›<pid:\n-- <here/../..>‹tab›")
	run := newFixture(2)
	wizard(run)
	source := run.source()
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := compare.ParseGolden("g", []byte(text)); err == nil {
			if _, err := parsed.Check(source, compare.Options{}); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// Whatever bytes a program writes, its golden takes those and no others.
func FuzzGoldenIsExact(f *testing.F) {
	f.Add("a \r\n<pid:1>", "a\r\n<pid:1>")
	f.Add("‹<›\xff", "<\xff")
	f.Add("<home>\t", "‹<›home>‹tab›")
	f.Fuzz(func(t *testing.T, first, second string) {
		if strings.ContainsAny(first+second, "$/∗0") {
			t.Skip() // these can spell an identity or a time
		}
		text, _ := golden(t, pipes(first))
		for _, output := range []string{first, second} {
			if result := checked(t, text, newFixture(2).pipe(capture.Stdout, output)); (result.Verdict == compare.Same) != (output == first) {
				t.Fatalf("%q is %s against\n%s", output, result.Verdict, text)
			}
		}
	})
}
