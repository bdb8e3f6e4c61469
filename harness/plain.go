package harness

import (
	"bytes"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/internal/screen"
)

// plainText turns output into the text that waits and checks see: no escape
// sequences, no echo of input, and LF for each line end. A carriage return in
// mid-line ends the line too, so each state of a progress bar is a line.
type plainText struct {
	stripper screen.Stripper
	// echo holds the lines that the terminal is yet to echo.
	echo [][]byte

	midLine bool
	// returned says that a carriage return ended the last line, so that a line feed now does not.
	returned       bool
	stripped, text []byte
}

// expectEcho announces bytes that the terminal, not the program, will write.
func (p *plainText) expectEcho(echo []byte) {
	for line := range bytes.Lines(echo) {
		p.echo = append(p.echo, line)
	}
}

// convert returns the text of some output, which is valid until the next call.
func (p *plainText) convert(output []byte) []byte {
	p.text = p.text[:0]
	for len(p.echo) > 0 && len(output) > 0 {
		echo := p.echo[0]
		if len(output) < len(echo) && bytes.HasPrefix(echo, output) {
			p.echo[0] = echo[len(output):]
			return p.text
		}
		before, after, found := bytes.Cut(output, echo)
		if !found {
			break
		}
		p.add(before)
		if p.echo, output = p.echo[1:], after; bytes.HasSuffix(echo, []byte("\n")) {
			p.endLine() // what follows a prompt begins a line, as it does on the screen
		}
	}
	p.add(output)
	return p.text
}

func (p *plainText) endLine() {
	if p.midLine {
		p.text, p.midLine = append(p.text, '\n'), false
	}
}

func (p *plainText) add(output []byte) {
	p.stripped = p.stripper.Append(p.stripped[:0], output)
	for rest, more := p.stripped, true; more; {
		var piece []byte
		piece, rest, more = bytes.Cut(rest, []byte("\r"))
		if len(piece) > 0 {
			p.midLine = piece[len(piece)-1] != '\n'
			if p.returned {
				piece = bytes.TrimPrefix(piece, []byte("\n"))
			}
			p.text, p.returned = append(p.text, piece...), false
		}
		if more && p.midLine {
			p.endLine()
			p.returned = true
		}
	}
}

// echoOf returns what a terminal in these modes echoes of input. It leaves out
// the backspaces and blanks with which the terminal erases.
func (m modes) echoOf(input []byte) []byte {
	if !m.echoes() {
		return nil
	}
	echo := make([]byte, 0, len(input)+1)
	for _, b := range input {
		switch {
		case b == '\r' && m.Iflag&unix.ICRNL != 0, b == '\n' && m.canonical():
			if m.Oflag&unix.OPOST != 0 && m.Oflag&unix.ONLCR != 0 {
				echo = append(echo, '\r')
			}
			echo = append(echo, '\n')
		case m.edits(b):
		case (b < ' ' && b != '\t' || b == 0x7f) && m.Lflag&unix.ECHOCTL != 0:
			echo = append(echo, '^', b^0x40)
		default:
			echo = append(echo, b)
		}
	}
	return echo
}

// edits says whether the terminal acts on a byte of input, and does not echo it as such.
func (m modes) edits(b byte) bool {
	is := func(special int) bool { return b != 0 && b == m.Cc[special] }
	return m.canonical() && (is(unix.VEOF) || is(unix.VERASE) || is(unix.VKILL) || is(unix.VWERASE)) ||
		m.Iflag&unix.IXON != 0 && (is(unix.VSTART) || is(unix.VSTOP))
}
