package compare

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/screen"
)

func (r *run) pipeLines(key streamKey, m *lineMaker) error {
	err := r.replay(key, m, func(event capture.Event) {
		if output, ok := event.(capture.Output); ok {
			m.write(output.Data)
		}
	})
	if !r.endsEarly(capture.DimensionOutput) {
		m.finish()
	}
	return err
}

func (r *run) newTerminal() *screen.Terminal {
	if size := r.facts.Header.Terminal; size != nil {
		return screen.New(size.Cols, size.Rows)
	}
	return screen.New(80, 24)
}

func draw(terminal *screen.Terminal, event capture.Event) {
	switch e := event.(type) {
	case capture.Output:
		_, _ = terminal.Write(e.Data)
	case capture.Resize:
		terminal.Resize(e.Cols, e.Rows)
	}
}

// A rowClock tells when a line was finished, which can be long before it
// scrolls off the screen and into the transcript.
type rowClock struct {
	gone    int // rows that have left the screen
	reached []rowTime
}

type rowTime struct {
	row int
	at  time.Duration
}

func (c *rowClock) cursorAt(row int, at time.Duration) {
	if last := len(c.reached) - 1; last < 0 || c.gone+row > c.reached[last].row {
		c.reached = append(c.reached, rowTime{c.gone + row, at})
	}
}

// leave returns when the cursor first passed the next rows to go, or else now.
func (c *rowClock) leave(rows int, now time.Duration) time.Duration {
	c.gone += rows
	for len(c.reached) > 0 && c.reached[0].row < c.gone {
		c.reached = c.reached[1:]
	}
	if len(c.reached) == 0 {
		return now
	}
	return c.reached[0].at
}

func (r *run) transcriptLines(key streamKey, m *lineMaker) error {
	terminal, styles := r.newTerminal(), styler{}
	var clock rowClock
	cutOff := false
	terminal.OnLine = func(l screen.Line) {
		now, rows := m.at, 1
		if cols, _ := terminal.Size(); len(l.Text) > cols {
			rows = max(1, (utf8.RuneCount(l.Text)+cols-1)/cols)
		}
		m.at, m.text = clock.leave(rows, now), styles.appendLine(m.text, l)
		switch l.End {
		case screen.Newline:
			m.end("")
		case screen.Continued:
			if len(m.text) >= maxLine {
				m.end(markContinued)
			}
		case screen.Unterminated:
			if !cutOff {
				m.end(markNoNewline)
			}
		case screen.Cleared:
			m.at, clock = now, rowClock{}
			m.end(markCleared)
		}
		m.at = now
	}
	err := r.replay(key, m, func(event capture.Event) {
		if draw(terminal, event); !terminal.AltScreen() {
			_, row := terminal.Cursor()
			clock.cursorAt(row, m.at)
		}
	})
	cutOff = r.endsEarly(capture.DimensionOutput)
	terminal.Flush()
	return err
}

func (r *run) inputLines(key streamKey, m *lineMaker) error {
	onTerminal := key.command == 0 && r.facts.Header.Terminal != nil
	hidden := false
	remark := func(mark string) {
		if m.open() && !onTerminal {
			m.mark(markNoNewline)
		}
		m.end(mark)
	}
	err := r.replay(key, m, func(event capture.Event) {
		switch e := event.(type) {
		case capture.Resize:
			remark(fmt.Sprintf("‹resize %dx%d›", e.Cols, e.Rows))
		case capture.Signal:
			remark("‹signal " + visible(e.Name) + "›")
		case capture.Input:
			// How many events a password took is not behaviour.
			if e.Hidden && !hidden {
				remark("‹hidden›")
			}
			if hidden = e.Hidden; onTerminal {
				writeKeys(m, []byte(e.Data))
			} else {
				m.write([]byte(e.Data))
			}
			if e.EOF && onTerminal {
				remark("‹end of input›")
			}
		}
	})
	switch {
	case r.endsEarly(capture.DimensionInput):
	case !onTerminal:
		m.finish()
	case m.open():
		m.end("")
	}
	return err
}

// writeKeys names keys, and leaves out the terminal's own replies: they tell
// which terminal it was, not what was done.
func writeKeys(m *lineMaker, input []byte) {
	for len(input) > 0 {
		key, n, kind := screen.DecodeKey(input)
		switch sent := input[:n]; {
		case kind == screen.InputReply:
		case sent[0] == '\r':
			m.end("‹Enter›")
		case sent[0] == '\n':
			m.end("‹LF›")
		case kind == screen.InputKey && (sent[0] < ' ' || sent[0] == 0x7f):
			m.mark("‹" + strings.ReplaceAll(visible(key.String()), "›", "U+203A") + "›")
		case kind == screen.InputPaste:
			m.mark("‹paste›")
			m.add([]byte(key.Name))
			m.mark("‹/›")
		default:
			m.add(sent)
		}
		if input = input[n:]; len(m.text) >= maxLine {
			m.end(markContinued)
		}
	}
}
