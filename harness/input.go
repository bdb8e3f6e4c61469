package harness

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/internal/screen"
	"github.com/procwit/procwit/scenarios"
)

const (
	// longestCanonical is well below the 4,096 bytes at which the kernel cuts a line.
	longestCanonical = 2000
	// escapeTime is how long most programs wait to tell Escape from the start of a sequence, and a margin.
	escapeTime = 150 * time.Millisecond
)

// A keyboard is what must be remembered from one input to the next.
type keyboard struct {
	lastSent time.Time
	// pending counts the bytes of a line that the terminal has not passed on.
	pending int
	// escaped says that the last key was Escape.
	escaped bool
	// polls says that the program has taken input without ever being ready for it.
	polls bool
}

// readyProbe is met when the program waits for the terminal and has read all that was sent.
func (s *Session) readyProbe() probe {
	return func(now phase, waited time.Duration) outlook {
		if now > running {
			return outlook{never: s.howItEnded()}
		}
		var answered, asked int
		s.look(func() { answered = s.terminal.answered })
		state, unread := s.readiness(keeper.Ready)
		// A program that has just asked something waits for the answer, not for a key.
		if s.look(func() { asked = s.terminal.asked }); unread || asked != answered {
			return outlook{again: lookAgainAfter(waited)}
		}
		if state != keeper.Ready && !s.takesInputAnyway(state, waited) {
			return outlook{again: lookAgainAfter(waited)}
		}
		s.look(func() { s.seen.program.plain[0].echo = nil }) // what has not come by now will not
		return outlook{met: true}
	}
}

// takesInputAnyway covers programs that are never wholly blocked on the
// terminal: those that work in another thread, and those that poll.
func (s *Session) takesInputAnyway(state keeper.Readiness, waited time.Duration) bool {
	grace := quietEnough
	switch {
	case state == keeper.Unknown:
		if !s.keyboard.lastSent.IsZero() {
			grace = s.scenario.StableFor
		}
		return s.silentFor() >= grace || waited >= 2*restPatience
	case state != keeper.Listening && s.terminal.modes().canonical():
		return false
	case s.keyboard.polls:
		grace /= 10
	case state == keeper.Busy:
		grace = 2 * restPatience
	}
	s.keyboard.polls = s.keyboard.polls || waited >= grace
	return waited >= grace
}

// outlastEscape keeps the next key from being taken for the rest of a sequence.
func (s *Session) outlastEscape(ctx context.Context) error {
	if !s.keyboard.escaped {
		return nil
	}
	s.keyboard.escaped = false
	if err := s.awaitRest(ctx); err != nil {
		return err
	}
	_, err := s.await(ctx, timeProbe(escapeTime), s.exitProbe())
	return err
}

// A typist sends the input of one step.
type typist struct {
	*Session
	ctx context.Context
	// timed is for a step with `at`, which waits for nothing.
	timed bool
	// secret says that nothing of the input is stored. hidden says that some was not.
	secret, hidden bool
}

func (t *typist) awaitReading() error {
	if t.timed || t.terminal == nil {
		return nil
	}
	if err := t.outlastEscape(t.ctx); err != nil {
		return err
	}
	_, err := t.await(t.ctx, t.readyProbe())
	return err
}

// send records input and writes it, without waiting for the program.
func (t *typist) send(input []byte) error {
	if t.terminal == nil {
		return t.stdin.send(t.ctx, input, t.secret)
	}
	if t.hasEnded() {
		return fail("%s", t.howItEnded())
	}
	m := t.terminal.modes()
	event := capture.Input{Data: capture.Text(input), Raw: !m.canonical()}
	if t.secret || m.askingPassword() && !m.signals(input[0]) {
		event.Data, event.Hidden, t.hidden = "", true, true
	}
	t.addAfterOutput(event)
	t.look(func() { t.keyboard.lastSent = time.Now() })
	t.keyboard.escaped = !m.canonical() && string(input) == "\x1b"
	return t.terminal.write(t.ctx, t.keyboard.flushingLongLines(m, input))
}

// flushingLongLines makes a terminal that collects lines pass on a long one in
// pieces, since it would silently drop what it cannot hold.
func (k *keyboard) flushingLongLines(m modes, input []byte) []byte {
	if !m.canonical() {
		k.pending = 0
		return input
	}
	flushed := make([]byte, 0, len(input))
	for _, b := range input {
		ends := b == '\r' || b == '\n' || b == m.Cc[unix.VEOF] || b == m.Cc[unix.VKILL] || m.signals(b)
		if !ends && k.pending >= longestCanonical {
			flushed, k.pending = append(flushed, m.Cc[unix.VEOF]), 0
		}
		if flushed, k.pending = append(flushed, b), k.pending+1; ends {
			k.pending = 0
		}
	}
	return flushed
}

// text types text a line at a time. In raw mode Enter goes alone, as does each
// character if keyByKey: programs take what arrives together for a paste.
func (t *typist) text(text string, keyByKey bool) error {
	if t.terminal == nil {
		return t.send([]byte(text))
	}
	for rest := []byte(strings.ReplaceAll(text, "\n", "\r")); len(rest) > 0; {
		if err := t.awaitReading(); err != nil {
			return err
		}
		line, _, entered := bytes.Cut(rest, []byte("\r"))
		n := len(line)
		switch canonical := t.terminal.modes().canonical(); {
		case entered && (canonical || n == 0):
			n++
		case keyByKey && !canonical:
			characters := graphemes.FromBytes(line)
			characters.Next()
			n = characters.End()
		}
		if err := t.send(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func (t *typist) press(keys []scenarios.Key) error {
	for _, key := range keys {
		encode := func() (input []byte) {
			t.look(func() { input = t.screen.EncodeKey(screen.Key(key)) })
			return input
		}
		input, wait := encode(), t.awaitReading
		if len(input) == 0 {
			return fail("a terminal has no such key as %s", key)
		}
		if !t.timed && len(input) == 1 && t.terminal.modes().signals(input[0]) {
			wait = t.awaitInterruptible
		}
		if err := wait(); err != nil {
			return err
		}
		// The program may have changed the keys' encoding on its way to reading them.
		if err := t.send(encode()); err != nil {
			return err
		}
	}
	return nil
}

// awaitInterruptible is for a key such as Ctrl+C, which a program gets without reading.
func (t *typist) awaitInterruptible() error {
	if err := t.awaitRest(t.ctx); err != nil || t.terminal.modes().Lflag&unix.ISIG != 0 {
		return err
	}
	return t.awaitReading()
}

func (t *typist) paste(text string) error {
	if err := t.awaitReading(); err != nil {
		return err
	}
	var input []byte
	if t.look(func() { input = t.screen.EncodePaste(text) }); len(input) == 0 {
		return nil
	}
	return t.send(input)
}

func (t *typist) click(text string) error {
	if !t.timed {
		if _, err := t.await(t.ctx, t.screenProbe(text)); err != nil {
			return err
		}
	}
	if err := t.awaitReading(); err != nil {
		return err
	}
	var input []byte
	var found, encoded bool
	t.look(func() {
		var col, row int
		col, row, found = t.screen.Find(text)
		input, encoded = t.screen.EncodeClick(col, row)
	})
	switch {
	case !found:
		return fail("the text is not on the screen")
	case !encoded:
		return fail("the program has not asked for the mouse, or not in a way that reaches that cell")
	}
	return t.send(input)
}

func (t *typist) eof() error {
	if t.terminal == nil {
		return t.stdin.end(t.ctx)
	}
	if err := t.awaitReading(); err != nil {
		return err
	}
	m := t.terminal.modes()
	t.addAfterOutput(capture.Input{EOF: true, Raw: !m.canonical()})
	// After part of a line, the first only passes that on.
	input := slices.Repeat([]byte{m.Cc[unix.VEOF]}, 1+min(t.keyboard.pending, 1))
	t.keyboard.pending = 0
	return t.terminal.write(t.ctx, input)
}
