package compare_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
)

type script = func(*fixture)

func prints(text string) script { return func(f *fixture) { f.print(text) } }
func pipes(text string) script  { return func(f *fixture) { f.pipe(capture.Stdout, text) } }

func adds(events ...capture.Event) script { return func(f *fixture) { f.add(events...) } }

func shows(text, mask string) script {
	return func(f *fixture) {
		f.print("\x1b[?1049h" + text).add(capture.Checkpoint{Name: "here", Mask: mask}).print("\x1b[Hbye\x1b[J\x1b[?1049l")
	}
}

func under(rule capture.Rule, s script) script {
	return func(f *fixture) {
		f.header.Normalize = []capture.Rule{rule}
		s(f)
	}
}

func opaque(path, hash string) script {
	return adds(capture.FileChange{Path: capture.Text(path), Change: capture.Created, After: &capture.FileState{Type: capture.TypeFile, Size: 9, SHA256: hash}})
}

// Each case holds both between two runs, and between a golden and a run.
func TestVerdicts(t *testing.T) {
	const same = ""
	edge := strings.Repeat(".", 70)
	for _, c := range []struct {
		name    string
		a, b    script // b is a if nil
		differs capture.Dimension
	}{
		{"nothing", prints(""), nil, same},
		{"writes", prints("héllo\n"), func(f *fixture) { f.print("h\xc3").print("\xa9l").print("lo\n") }, same},
		{"identities", prints("$PID $CHILD port $PORT in $WORK/x, $TMP/$RANDOM. log$PID.txt $CHECKOUT/bin $HERE\n"), nil, same},
		{"the port among other numbers", prints("40000\n40001\n40002\n40007\n$PORT\n"), nil, same},
		{"a number that is a PID in one run", prints("3001000 $PID 3002000\n"), nil, same},
		{"a path in a link", prints("\x1b]8;;file://$WORK\x1b\\x\x1b]8;;\x1b\\\n"), nil, same},
		{"a path across the edge", shows(edge+"\x1b[1m$WORK\x1b[m\n"+edge+"......$PID", ""), nil, same},
		{"identities in files", func(f *fixture) { f.file("lock.$PID", "$WORK $PORT") }, nil, same},
		{"a temporary name alone", func(f *fixture) { f.print("$RANDOM\n").add(capture.TempNames{Names: []string{f.expand("$RANDOM")}}) }, nil, same},
		{"redrawn", prints("10%\rdone\n"), prints("55%\r99%\rdone\n"), same},
		{"text like a golden's", pipes("<pid:1> ‹<›workspace> <workspace> <<tmp:2>\r\n== exit\n-- x\n# y\n|\n ‹space›\n \n\t\n"), nil, same},
		{"masked secrets", prints("∗∗∗∗.\n"), prints("∗∗∗∗∗∗∗.\n"), same},
		{"a checkpoint's mask", shows("up \x1b[1m12\x1b[m s", `\d+ s`), shows("up \x1b[1m345\x1b[m s", `\d+ s`), same},
		{"git's index", opaque("repo/.git/index", "aa"), opaque("repo/.git/index", "bb"), same},
		{"terminal replies", adds(capture.Input{Data: "\x1b[3;1Ra\x1b[A"}), adds(capture.Input{Data: "a"}, capture.Input{Data: "\x1b[?62c\x1bOA"}), same},
		{"a rule", under(capture.Rule{Name: "timestamps"}, prints("at 12:30\n")), under(capture.Rule{Name: "timestamps"}, prints("at 9:31\n")), same},
		{"a port beside a rule", under(capture.Rule{Name: "timestamps"}, prints("127.0.0.1:$PORT [04/Jan/2027 12:38:58]\n")), nil, same},
		{"vim's swap file", opaque(".a.txt.swp", "aa"), opaque(".a.txt.swp", "bb"), same},
		{"a rule across styles", under(capture.Rule{Match: `^build \w+$`, As: "build"}, prints("build \x1b[33mabc\x1b[m\n")),
			under(capture.Rule{Match: `^build \w+$`, As: "build"}, prints("build \x1b[33mde\x1b[m\n")), same},

		{"a total", prints("total=42\n"), prints("total=43\n"), "output"},
		{"a time", prints("12:30\n"), prints("12:31\n"), "output"},
		{"JSON", prints(`{"n":100}`), prints(`{"n":999}`), "output"},
		{"a line number", prints("main.go:17:\n"), prints("main.go:99:\n"), "output"},
		{"a longer path", prints("$WORK\n"), prints("$WORK0\n"), "output"},
		{"another folder", prints("$WORK\n"), prints("$TMP\n"), "output"},
		{"another process", prints("$CHILD\n"), prints("$OTHER\n"), "output"},
		{"the parent", prints("$PID\n"), prints("$CHILD\n"), "output"},
		{"a PID for a port", prints("$PORT\n"), prints("$PID\n"), "output"},
		{"two temporary names for one", prints("$TMP/$RANDOM\n$TMP/$RANDOM\n"), prints("$TMP/$RANDOM\n$TMP/other\n"), "output"},
		{"a placeholder's text", prints("$PID\n"), prints("<pid:1>\n"), "output"},
		{"a PID for that text", prints("<pid:1>\n"), prints("$PID\n"), "output"},
		{"a tab", prints("a\tb\n"), prints("a       b\n"), "output"},
		{"a trailing blank", prints("a \n"), prints("a\n"), "output"},
		{"the last newline", prints("a"), prints("a\n"), "output"},
		{"an empty line", prints("a\n\n"), prints("a\n"), "output"},
		{"a colour", prints("\x1b[31ma\x1b[m\n"), prints("\x1b[32ma\x1b[m\n"), "output"},
		{"a title", prints("\x1b]0;a\a"), prints("\x1b]0;b\a"), "output"},
		{"invalid bytes", prints("\xff"), prints("\xfe"), "output"},
		{"CRLF", pipes("a\r\n"), pipes("a\n"), "output"},
		{"stderr", pipes("a\n"), func(f *fixture) { f.pipe(capture.Stderr, "a\n") }, "output"},
		{"beside a rule", under(capture.Rule{Name: "durations"}, prints("1 in 5ms\n")), under(capture.Rule{Name: "durations"}, prints("2 in 6ms\n")), "output"},
		{"a port that looks like a time", under(capture.Rule{Name: "timestamps"}, prints("10.0.0.1:22\n")), under(capture.Rule{Name: "timestamps"}, prints("10.0.0.1:23\n")), "output"},
		{"a side command", adds(capture.Output{Stream: capture.Stdout, Command: 1, Data: []byte("a")}), prints(""), "output"},
		{"a screen", shows("one", ""), shows("two", ""), "screens"},
		{"a last frame", prints("\x1b[?1049ha\x1b[?1049l"), prints("\x1b[?1049hb\x1b[?1049l"), "screens"},
		{"a status", prints(""), func(f *fixture) { f.status.Code = 1 }, "exit"},
		{"a key", adds(capture.Input{Data: "\x1b[A"}), adds(capture.Input{Data: "\x1b[B"}), "input"},
		{"a signal", adds(capture.Signal{Name: "INT"}), adds(capture.Signal{Name: "TERM"}), "input"},
		{"content", func(f *fixture) { f.file("a", "1") }, func(f *fixture) { f.file("a", "2") }, "files"},
		{"a hash", opaque("a.bin", "aa"), opaque("a.bin", "bb"), "files"},
		{"content like a heading", func(f *fixture) { f.file("a", "created b (file, mode 644)\n") }, func(f *fixture) { f.file("a", "").file("b", "") }, "files"},
		{"a fixed port", adds(capture.Listen{Port: 8080, Process: 1}), adds(capture.Listen{Port: 8081, Process: 1}), "ports"},
		{"a call's words", adds(capture.Call{StandIn: capture.Shim, Argv: []string{"git", "a b"}}), adds(capture.Call{StandIn: capture.Shim, Argv: []string{"git", "a", "b"}}), "calls"},
		{"a body", adds(capture.Call{StandIn: capture.HTTP, Body: "a"}), adds(capture.Call{StandIn: capture.HTTP, Body: "b"}), "calls"},
		{"a leak", prints(""), adds(capture.Leak{ID: 2}), "leaks"},
	} {
		t.Run(c.name, func(t *testing.T) {
			a, b := newFixture(1), newFixture(2)
			if c.a(a); c.b == nil {
				c.b = c.a
			}
			c.b(b)
			text, made := golden(t, c.a)
			if text == nil {
				t.Fatalf("no golden: %+v", made)
			}
			for how, result := range map[string]*compare.Result{
				"runs": compared(t, a, b, compare.Options{}), "reversed": compared(t, b, a, compare.Options{}), "golden": checked(t, text, b),
			} {
				for dimension, verdict := range result.Dimensions {
					if want := map[bool]compare.Verdict{false: compare.Same, true: compare.Different}[dimension == c.differs]; verdict != want {
						t.Errorf("%s: %s is %s\n%+v\n%s", how, dimension, verdict, result.Diffs, text)
					}
				}
				if (result.First == nil) != (c.differs == same) {
					t.Errorf("%s: the first difference is %+v", how, result.First)
				}
			}
		})
	}
}

func TestProcesses(t *testing.T) {
	inTurn := func(first, second string) script {
		return func(f *fixture) { f.spawn(4, 2, first).exit(4, 0).spawn(5, 2, second).exit(5, 0) }
	}
	atOnce := func(first, second string) script {
		return func(f *fixture) { f.spawn(4, 2, first).spawn(5, 2, second).exit(4, 0).exit(5, 0) }
	}
	ends := func(code int) script { return func(f *fixture) { f.spawn(4, 2, "yes").exit(4, code) } }
	for name, c := range map[string]struct {
		a, b script
		want compare.Verdict
	}{
		"concurrent siblings":      {atOnce("a", "b"), atOnce("b", "a"), compare.Same},
		"concurrent in one run":    {atOnce("a", "b"), inTurn("b", "a"), compare.Same},
		"identities in argv":       {atOnce("kill,$CHILD", "cc,$TMP/$RANDOM"), atOnce("cc,$TMP/$RANDOM", "kill,$CHILD"), compare.Same},
		"a broken pipe":            {ends(141), ends(0), compare.Same},
		"siblings in another turn": {inTurn("a", "b"), inTurn("b", "a"), compare.Different},
		"an argument":              {atOnce("a,1000", "b"), atOnce("a,1001", "b"), compare.Different},
		"a status":                 {ends(1), ends(0), compare.Different},
		"a parent":                 {func(f *fixture) { f.spawn(4, 2, "a") }, func(f *fixture) { f.spawn(4, 3, "a") }, compare.Different},
	} {
		a, b := newFixture(1), newFixture(2)
		c.a(a)
		c.b(b)
		if result := compared(t, a, b, compare.Options{}); result.Verdict != c.want {
			t.Errorf("%s: %s\n%+v", name, result.Verdict, result.Diffs)
		}
	}
}

func TestMissingEvidence(t *testing.T) {
	torn := func(text string) script { return func(f *fixture) { f.print(text).torn = true } }
	low := func(pid int) script { return func(f *fixture) { f.pid = pid; f.print("total=$PID\n") } }
	sampled := func(s script) script { return func(f *fixture) { f.header.Tracing = capture.TracingSampled; s(f) } }
	gap := capture.Gap{Dimension: capture.DimensionFiles, Reason: "unreadable"}
	for name, c := range map[string]struct {
		a, b script
		want compare.Verdict
	}{
		"torn":                      {torn("one\ntw"), prints("one\ntwo\nthree\n"), compare.Inconclusive},
		"both torn":                 {torn("one\n"), torn("one\n"), compare.Inconclusive},
		"torn after a difference":   {torn("uno\ntw"), prints("one\ntwo\n"), compare.Different},
		"torn after more":           {torn("one\ntwo\n"), prints("one\n"), compare.Different},
		"a gap hides a file":        {adds(gap), func(f *fixture) { f.file("a", "1") }, compare.Inconclusive},
		"a gap beside a difference": {func(f *fixture) { f.add(gap).file("a", "2") }, func(f *fixture) { f.file("a", "1") }, compare.Different},
		"low PIDs":                  {low(42), low(43), compare.Inconclusive},
		"equal low PIDs":            {low(42), low(42), compare.Same},
		"sampled":                   {sampled(func(f *fixture) { f.spawn(4, 1, "true") }), sampled(prints("")), compare.Same},
		"a PID that was missed":     {sampled(prints("3001009\n")), sampled(prints("3002012\n")), compare.Inconclusive},
		"a port that was missed":    {sampled(adds(capture.Listen{Port: 80, Process: 1})), sampled(prints("")), compare.Inconclusive},
	} {
		a, b := newFixture(1), newFixture(2)
		c.a(a)
		c.b(b)
		result := compared(t, a, b, compare.Options{})
		if result.Verdict != c.want || c.want == compare.Inconclusive && len(result.Gaps) == 0 {
			t.Errorf("%s: %+v", name, result)
		}
	}
}

func TestSharedTempHasOnlyKnownNames(t *testing.T) {
	for known, want := range map[bool]compare.Verdict{true: compare.Same, false: compare.Different} {
		runs := []*fixture{newFixture(1), newFixture(2)}
		for _, f := range runs {
			f.header.Folders.Temp, f.header.Folders.SharedTemp = "/tmp", true
			if f.print("/tmp/$RANDOM\n"); known {
				f.add(capture.TempNames{Names: []string{f.expand("$RANDOM")}})
			}
		}
		if got := compared(t, runs[0], runs[1], compare.Options{}).Verdict; got != want {
			t.Errorf("known %v: %s", known, got)
		}
	}
}

func TestFirstDivergenceAndHunks(t *testing.T) {
	a, b := newFixture(1), newFixture(2)
	for n := 1; n <= 60; n++ {
		text := fmt.Sprintf("\x1b[1mline\x1b[m %d\n", n)
		if a.print(text); n == 5 {
			b.print("\x1b[1mline\x1b[m five in $WORK\n")
		} else if n != 30 {
			b.print(text)
		}
	}
	b.status.Code = 1
	result := compared(t, a, b, compare.Options{})
	// Eight events come before the first line.
	want := &compare.Divergence{Dimension: "output", Section: "output",
		A: compare.Spot{Line: 5, Column: 6, Text: "‹bold›line‹/› 5", At: 12 * time.Millisecond},
		B: compare.Spot{Line: 5, Column: 6, Text: "‹bold›line‹/› five in <workspace>", At: 12 * time.Millisecond}}
	if diff := cmp.Diff(want, result.First); diff != "" {
		t.Error(diff)
	}
	var got []string
	for _, hunk := range result.Diffs[1].Hunks {
		var lines []string
		for _, line := range hunk.Lines {
			lines = append(lines, fmt.Sprint(strings.TrimSpace(string(line.Op)), line.Number))
		}
		got = append(got, strings.Join(lines, " "))
	}
	if want := []string{"3 4 -5 +5 6 7", "28 29 -30 30 31"}; !slices.Equal(got, want) {
		t.Errorf("hunks are %q", got)
	}
}

func TestSuggestions(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{"at 2024-01-02T03:04:05.123Z ok", "at 2025-11-12T13:14:15.9+01:00 ok", "timestamps"},
		{"Sat Jan  2 18:11:50 UTC 2027", "Sun Feb 13 08:01:00 UTC 2028", "timestamps"},
		{"[02/Jan/2027 18:11:50] 1798913510", "[13/Feb/2027 08:01:00] 1798913599", "timestamps"},
		{"12:30 took 1m2.5s\n0xc000012345", "12:30 took 980ms\n0x7ffe00001234", "durations addresses"},
		{"id 123e4567-e89b-12d3-a456-426614174000", "id 00000000-e89b-12d3-a456-42661417ABCD", "uuids"},
		{"took 1s\ntotal=42", "took 2s\ntotal=43", ""},
		{"3 messages", "4 messages", ""},
	} {
		a, b := newFixture(1).print(c.a), newFixture(2).print(c.b)
		result := compared(t, a, b, compare.Options{})
		if got := strings.Join(result.Suggest, " "); got != c.want || result.Verdict != compare.Different {
			t.Errorf("%q: %s, suggests %q", c.a, result.Verdict, got)
		}
		var options compare.Options
		for _, name := range result.Suggest {
			options.Rules = append(options.Rules, capture.Rule{Name: name})
		}
		if c.want != "" && compared(t, a, b, options).Verdict != compare.Same {
			t.Errorf("%q still differs under %s", c.a, c.want)
		}
	}
}

func TestLargeStreams(t *testing.T) {
	lines, words := strings.Repeat("some line of output that fills the stream\n", 40_000), strings.Repeat("word ", 500_000)
	for name, body := range map[string]string{"many lines": lines, "one line": words} {
		for _, write := range []func(string) script{prints, pipes} {
			a, b, c := newFixture(1), newFixture(2), newFixture(2)
			write("$PID " + body + "$PID end\n")(a)
			write("$PID " + body + "$PID end\n")(b)
			write("$PID " + body + "$PID End\n")(c)
			if result := compared(t, a, b, compare.Options{}); result.Verdict != compare.Same {
				t.Errorf("%s: %+v", name, result.First)
			}
			if first := compared(t, a, c, compare.Options{}).First; first == nil || !strings.HasSuffix(first.B.Text, " End") || len(first.B.Text) > 500 {
				t.Errorf("%s: the first difference is %+v", name, first)
			}
		}
	}
}

func TestADiffIsBounded(t *testing.T) {
	a, b := newFixture(1).print(strings.Repeat("a\n", 50_000)), newFixture(2).print(strings.Repeat("b\n", 50_000))
	diff := compared(t, a, b, compare.Options{}).Diffs[0]
	if !diff.Truncated || len(diff.Hunks) != 1 || len(diff.Hunks[0].Lines) != 200 {
		t.Errorf("truncated is %v, with %d hunks", diff.Truncated, len(diff.Hunks))
	}
}

func TestBadOptions(t *testing.T) {
	source := newFixture(1).source()
	for want, options := range map[string]compare.Options{
		`no dimension "outptu"`: {Ignore: []capture.Dimension{"outptu"}},
		"nothing is left":       {Ignore: capture.Dimensions()},
		`no normalization rule`: {Rules: []capture.Rule{{Name: "dates"}}},
		"missing closing":       {Rules: []capture.Rule{{Match: "("}}},
	} {
		if _, err := compare.Captures(source, source, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
