package screen_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/internal/screen"
)

func draw(cols, rows int, output string) *screen.Terminal {
	terminal := screen.New(cols, rows)
	_, _ = terminal.Write([]byte(output))
	return terminal
}

func TestDrawing(t *testing.T) {
	for _, c := range []struct{ name, output, want string }{
		{"a column after wide characters", "中文\x1b[5Gx", "中文x"},
		{"a title", "\x1b]0;✳ busy\a", ""},
		{"an em dash", "—", "—"},
		{"bytes that are not UTF-8", "a\xffb\xe2\x80c", "a�b��c"},
		{"half a wide character overwritten", "中文\x1b[2Gx", " x文"},
		{"half a wide character erased", "中文\x1b[3G\x1b[1K", ""},
		{"a wide character at the edge", "123456789中", "123456789\n中"},
		{"a wide character pushed over the edge", "12345678中\r\x1b[@", " 12345678"},
		{"a mark on a wide character", "か\u3099\x1b[3Gx", "か\u3099x"},
		{"a flag", "🇳🇴\x1b[3Gx", "🇳🇴x"},
		{"a scroll region", "a\r\nb\r\nc\r\nd\x1b[2;3r\x1b[3H\nx", "a\nc\nx\nd"},
		{"a region past the bottom", "a\r\nb\x1b[1;30r\x1b[M", "b"},
		{"origin mode", "\x1b[2;3r\x1b[?6h\x1b[9;2Hx", "\n\n x"},
		{"a reverse index at the top", "a\x1bMb", " b\na"},
		{"insert mode", "ab\r\x1b[4hx", "xab"},
		{"a negative count", "ab\r\x1b[-5@", "ab"},
		{"erasing while a wrap is pending", "0123456789\x1b[Kx", "0123456789\nx"},
		{"tab stops", "\x1b[3g\x1b[4G\x1bH\r\tx\x1b[Zy", "   y"},
		{"a control inside a sequence", "ab\x1b[\r1Cx", "ax"},
		{"a cancelled string", "\x1b]0;a\x18b", "b"},
		{"text after a lone escape", "\x1bé", "é"},
		{"a soft reset", "\x1b(0\x1b[!pq", "q"},
	} {
		for _, size := range []int{1 << 10, 1} {
			terminal := screen.New(10, 4)
			if writeInPieces(terminal, c.output, size); shown(terminal) != c.want {
				t.Errorf("%s, in writes of %d: got %q, want %q", c.name, size, shown(terminal), c.want)
			}
		}
	}
}

func TestStyles(t *testing.T) {
	for output, want := range map[string]string{
		"\x1b[1;31;44ma\x1b[22mb\x1b[mc":           "‹bold red on blue›a‹/›‹red on blue›b‹/›c",
		"\x1b[91;107ma":                            "‹bright-red on bright-white›a‹/›",
		"\x1b[38;5;208;48;2;1;2;3;3ma":             "‹italic color208 on #010203›a‹/›",
		"\x1b[38:2::10:20:30;4:3;58:5:1ma":         "‹curly-underline #0a141e under red›a‹/›",
		"\x1b]8;id=1;x:y\a\x1b[ma\x1b]8;;\ab":      "‹link x:y›a‹/›b",
		"\x1b[44m\x1b[2X\x1b[m":                    "‹on blue›  ‹/›",
		"\x1b[31m a \x1b[7m \x1b[m\t ":             " ‹red›a‹/› ‹inverse red› ‹/›",
		"‹\xff\u00a0":                              "‹U+2039›‹xFF›‹U+00A0›",
		"\x1b[38;5m\x1b[38;2;1m\x1b[999m\x1b[38ma": "a",
	} {
		if got := draw(20, 1, output).Lines()[0].String(); got != want {
			t.Errorf("%q: got %s, want %s", output, got, want)
		}
	}
}

func TestReplies(t *testing.T) {
	for query, want := range map[string]string{
		"\x1b[5n":                    "\x1b[0n",
		"ab\r\nc\x1b[6n":             "\x1b[2;2R",
		"\x1b[3;9r\x1b[?6h\x1b[?6n":  "\x1b[?1;1R",
		"\x1b[c":                     "\x1b[?62;22c",
		"\x1b[>c":                    "\x1b[>1;10;0c",
		"\x1b[>0q":                   "\x1bP>|procwit\x1b\\",
		"\x1b[?2026$p":               "\x1b[?2026;2$y",
		"\x1b[?1006h\x1b[?1006$p":    "\x1b[?1006;1$y",
		"\x1b[4h\x1b[4$p\x1b[?77$p":  "\x1b[4;1$y\x1b[?77;0$y",
		"\x1b]11;?\a":                "\x1b]11;rgb:1212/1515/1b1b\a",
		"\x1b]10;?\x1b\\":            "\x1b]10;rgb:dddd/e2e2/eaea\x1b\\",
		"\x1b]4;196;?\a":             "\x1b]4;196;rgb:ffff/0000/0000\a",
		"\x1b[18t\x1b[14t":           "\x1b[8;24;80t\x1b[4;480;800t",
		"\x1bP$qm\x1b\\":             "\x1bP0$r\x1b\\",
		"\x1b[21t\x1b]52;c;?\a\x05a": "", // nothing that a program planted comes back as input
	} {
		var got []byte
		terminal := screen.New(80, 24)
		terminal.Reply = func(reply []byte) { got = append(got, reply...) }
		if writeInPieces(terminal, query, 1); string(got) != want {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
	}
}

func TestFind(t *testing.T) {
	terminal := draw(10, 5, "中文 ok\r\nwrap across\r\nName:\x1b[C")
	for text, want := range map[string]string{
		"ok":             "5 0 true",
		"across":         "5 1 true",
		"Name: ":         "0 3 true",
		"ok\nwrap":       "5 0 true",
		"ok  \r\nwrap a": "5 0 true",
		"acros\ns\nName": "5 1 true",
		"across\nName":   "5 1 true",
		"okwrap":         "0 0 false",
	} {
		col, row, ok := terminal.Find(text)
		if got := fmt.Sprint(col, row, ok); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestFingerprintFollowsThePicture(t *testing.T) {
	fingerprint := func(output string) uint64 { return draw(20, 3, output).Fingerprint() }
	if fingerprint("a\tb") != fingerprint("e\u0301x\x1b[2J\x1b[Ha\x1b[1m       \x1b[mb   \r\n") {
		t.Error("two ways to paint one picture differ")
	}
	seen := map[uint64]string{}
	for _, output := range []string{"", "a", " a", "\na", "\x1b[1ma", "a\u0301", "a\u0302", "\xff", "\xfe", "\x1b[7m ", "\x1b]8;;x\aa"} {
		if other, ok := seen[fingerprint(output)]; ok {
			t.Errorf("%q and %q have one fingerprint", output, other)
		}
		seen[fingerprint(output)] = output
	}
}

func TestResizeKeepsText(t *testing.T) {
	terminal := draw(10, 3, "0123456中89\r\n$ ")
	terminal.Resize(8, 3)
	writeInPieces(terminal, "x", 1)
	if got, want := shown(terminal), "0123456\n中89\n$ x"; got != want {
		t.Errorf("narrower: got %q, want %q", got, want)
	}
	writeInPieces(terminal, "\x1b[?1049hfull", 1)
	terminal.Resize(20, 2)
	writeInPieces(terminal, "\x1b[?1049ly", 1)
	if got, want := shown(terminal), "0123456中89\n$ xy"; got != want {
		t.Errorf("wider, behind the alternate screen: got %q, want %q", got, want)
	}
}

func TestCells(t *testing.T) {
	bold := screen.Style{Attrs: screen.Bold}
	want := []screen.Cell{{"e\u0301", 1, screen.Style{}}, {"中", 2, bold}, {"", 0, bold}}
	if diff := cmp.Diff(want, draw(9, 1, "e\u0301\x1b[1m中  ").Cells(0)); diff != "" {
		t.Error(diff)
	}
}

func TestEndlessInputUsesBoundedMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, c := range []struct {
		name, start string
		piece       func(i int) string
	}{
		{"OSC", "\x1b]0;", func(int) string { return strings.Repeat("x", 100) }},
		{"parameters", "\x1b[", func(int) string { return strings.Repeat("99;", 30) }},
		{"line", "", func(int) string { return strings.Repeat("x", 100) }},
		{"combining marks", "a", func(int) string { return strings.Repeat("\u0301", 40) }},
		{"links", "", func(i int) string { return fmt.Sprintf("\x1b]8;;%090d\ax", i) }},
		{"titles", "", func(i int) string { return fmt.Sprintf("\x1b]0;%090d\a", i) }},
		{"repeats", "a", func(i int) string { return strings.Repeat("\x1b[999999999b", max(1-i%100, 0)) }},
	} {
		terminal, before := draw(80, 24, c.start), heap()
		terminal.OnLine = func(screen.Line) {}
		for i := range 60_000 {
			_, _ = terminal.Write([]byte(c.piece(i)))
		}
		if grown := heap() - before; grown > 2<<20 {
			t.Errorf("endless %s: the heap grew by %d bytes", c.name, grown)
		}
		if writeInPieces(terminal, "\x1bcfine", 1); shown(terminal) != "fine" {
			t.Errorf("endless %s: the terminal did not recover", c.name)
		}
	}
}

func TestLinksSurviveTheCollectionOfOldOnes(t *testing.T) {
	terminal := draw(20, 2, "\x1b]8;;first\ae\u0301\r\n")
	for i := range 5000 {
		fmt.Fprintf(terminal, "\r\x1b]8;;%d\ax", i)
	}
	if got, want := fmt.Sprint(terminal.Lines()), "[‹link first›e\u0301‹/› ‹link 4999›x‹/›]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStripper(t *testing.T) {
	var stripper screen.Stripper
	var got []byte
	for _, b := range []byte("a\x1b[1;31mé\x1b]0;title\x1b\\\r\n\x1b(B\x1bP+q\x1b\\\tb") {
		got = stripper.Append(got, []byte{b})
	}
	if want := "aé\r\n\tb"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLinesGiveTheSameCellsAsTheTerminal(t *testing.T) {
	terminal := screen.New(12, 3)
	_, _ = terminal.Write([]byte("a\x1b[1m中\u0301e\u0301\x1b[m\xff\tb\r\n\x1b[44m😀\x1b[K"))
	for y, line := range terminal.Lines() {
		if got, want := line.Cells(), terminal.Cells(y); !slices.Equal(got, want) {
			t.Errorf("row %d: got %+v, want %+v", y, got, want)
		}
	}
}
