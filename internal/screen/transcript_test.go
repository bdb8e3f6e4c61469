package screen_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/screen"
)

// transcribe returns a terminal, and a function that ends and returns its transcript.
func transcribe(cols, rows int) (*screen.Terminal, func() string) {
	var out strings.Builder
	terminal := screen.New(cols, rows)
	terminal.OnLine = func(line screen.Line) {
		out.WriteString(line.String() + map[screen.Ending]string{screen.Newline: "\n", screen.Cleared: "‹clear›"}[line.End])
	}
	terminal.OnFrame = func(frame []screen.Line) { fmt.Fprintf(&out, "‹frame %s›", frame[0]) }
	return terminal, func() string {
		terminal.Flush()
		return out.String()
	}
}

func transcript(output string) string {
	terminal, end := transcribe(20, 3)
	_, _ = terminal.Write([]byte(output))
	return end()
}

func TestTranscript(t *testing.T) {
	long := strings.Repeat("long ", 30)
	for output, want := range map[string]string{
		"a\r\nb\r\nc\r\nd\r\n\r\n":                "a\nb\nc\nd\n\n",
		long + "\r\nprompt: ":                     long + "\nprompt: ",
		strings.Repeat("x", 19) + "中":             strings.Repeat("x", 19) + "中",
		"a\tb\t\r\n":                              "a\tb\t\n",
		"a\tb\r\x1b[3Cc":                          "a  c    b",
		"10%\r20%\r\x1b[Kdone\r\n":                "done\n",
		"old\r\n\x1b[H\x1b[2J\x1b[3Jnew":          "old\n‹clear›new",
		"old\r\n\x1b[H\x1b[Jnew":                  "old\n‹clear›new",
		"old\r\n\x1bcnew":                         "old\n‹clear›new",
		"frame 1\r\n\x1b[A\x1b[Jframe 2":          "frame 2",
		"a\x1b[?1049h\x1b[Hfull\x1b[?1049lb":      "‹frame full›ab",
		"\x1b[?1049hfull\x1b[2J\x1b[?1049l":       "‹frame full›",
		"a\r\n\x1b[?1049h\x1b[Hstill":             "‹frame still›a\n",
		"\x1b]0;one\a\x1b]0;two\aa\a\r\n":         "a‹title›two‹/›‹bell› ‹/›\n",
		"cut \xe2\x80":                            "cut ‹xE2›‹x80›",
		"head\x1b[2;3r\x1b[2Ha\r\nb\r\nc\x1b[r\r": "a\nhead\nb\nc\n",
	} {
		if got := transcript(output); got != want {
			t.Errorf("%q:\n got %q\nwant %q", output, got, want)
		}
	}
}

func TestDifferentBehaviourHasDifferentTranscripts(t *testing.T) {
	huge := strings.Repeat("x", 20_000)
	seen := map[string]string{}
	for _, output := range []string{
		"", "\r\n", "a", "a\r\n", "a\r\n\r\n", "a ", "a\t", "a       ", "a\tb", "a       b", "\tb\r\x1b[@", " \tb",
		"\xff", "\xfe", "\ufffd", "—", "\xe2\x1b[m\x80\x94", "\ufeffa", "a\u200b", "é", "e\u0301", "a\u0085",
		"\x1b[1ma", "\x1b[31ma", "\x1b[41ma", "\x1b[38;2;0;0;0ma", "\x1b[30ma", "\x1b[4ma", "\x1b[21ma", "\x1b[4;58;5;1ma", "\x1b[8ma",
		"\x1b]8;;x\aa", "\x1b]8;;y\aa", "\x1b]8;;" + huge + "1\aa", "\x1b]8;;" + huge + "2\aa", "‹bold›a‹/›",
		"a\x1b[2J", "b\x1b[2J", "a\a", "\x1b]2;a\a", "\x1b]2;b\a", "\x1b]52;c;YQ==\a", "\x1b]9;a\a",
		"\x1bPq#0~\x1b\\", "\x1bPq#1~\x1b\\", "\x1b_Gm=1;AA\x1b\\\x1b_Gm=0;CC\x1b\\", "\x1b_Gm=1;BB\x1b\\\x1b_Gm=0;CC\x1b\\",
		"\x1b[?1049ha\x1b[?1049l", "\x1b[?1049hb\x1b[?1049l",
	} {
		got := transcript(output)
		if other, ok := seen[got]; ok {
			t.Errorf("%.40q and %.40q both give %.40q", output, other, got)
		}
		seen[got] = output
	}
}

func TestEndlessLineComesInPieces(t *testing.T) {
	line := strings.Repeat("0123456789", screen.MaxLine/3)
	if got := transcript(line + "\r\n"); got != line+"\n" {
		t.Errorf("got %d bytes, want %d", len(got), len(line)+1)
	}
}
