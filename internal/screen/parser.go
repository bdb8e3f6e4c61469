package screen

const (
	bel        = 0x07
	shiftOut   = 0x0e
	shiftIn    = 0x0f
	cancel     = 0x18
	substitute = 0x1a
	esc        = 0x1b
	del        = 0x7f

	maxParams = 32
	maxParam  = 1<<16 - 1
	// maxString is how much of an OSC or DCS is kept. The rest is only digested.
	maxString = 8 << 10
)

type state uint8

const (
	ground state = iota
	inEscape
	inCSI
	inString
)

// An action is what a finished piece of a sequence asks for.
type action uint8

const (
	doNothing action = iota
	doControl        // the control character in final, met inside a sequence
	doEscape
	doCSI
	doString // an OSC, DCS, APC, PM or SOS
)

// A parser reads escape sequences. Text between them is its caller's business.
type parser struct {
	state state

	final, intermediate byte
	private             byte // one of <=>? at the start of a CSI
	malformed           bool
	params              [maxParams + 1]int // the last takes the excess
	current             int                // index of the parameter being read
	colons              uint64             // bit i: params[i] belongs to the one before
	started             bool               // something has followed the CSI

	introducer byte // of a string: ] P _ ^ or X
	text       []byte
	overflow   uint64 // digest of what did not fit in text
}

// feed reads p until it has an action, the sequence ends, or p does. In the
// ground state p must begin with ESC.
func (s *parser) feed(p []byte) (int, action) {
	n := 0
	if s.state == ground {
		s.state, s.intermediate, n = inEscape, 0, 1
	}
	for n < len(p) && s.state != ground {
		var used int
		var next action
		switch s.state {
		case inEscape:
			used, next = s.escape(p[n])
		case inCSI:
			used, next = s.csi(p[n:])
		default:
			used, next = s.string(p[n:])
		}
		if n += used; next != doNothing {
			return n, next
		}
	}
	return n, doNothing
}

func (s *parser) escape(c byte) (int, action) {
	switch {
	case c < ' ' || c >= del:
		return s.interrupt(c)
	case c < '0':
		s.intermediate = c
	case s.intermediate == 0 && c == '[':
		s.state, s.private, s.malformed, s.started = inCSI, 0, false, false
		s.current, s.params[0], s.colons = 0, 0, 0
	case s.intermediate == 0 && (c == ']' || c == 'P' || c == '_' || c == '^' || c == 'X'):
		s.state, s.introducer, s.text, s.overflow = inString, c, s.text[:0], 0
	default:
		s.state, s.final = ground, c
		return 1, doEscape
	}
	return 1, doNothing
}

// interrupt handles a byte that has no place in a sequence.
func (s *parser) interrupt(c byte) (int, action) {
	switch {
	case c == esc:
		s.state, s.intermediate = inEscape, 0
	case c == cancel || c == substitute:
		s.state = ground
	case c > del: // text after all, which must not be lost
		s.state = ground
		return 0, doNothing
	case c != del:
		s.final = c
		return 1, doControl
	}
	return 1, doNothing
}

func (s *parser) csi(p []byte) (int, action) {
	value := s.params[s.current]
	for i, c := range p {
		switch {
		case c-'0' <= 9:
			value = min(value*10+int(c-'0'), maxParam)
		case c >= '@' && c < del:
			s.params[s.current], s.state, s.final = value, ground, c
			if s.malformed {
				return i + 1, doNothing
			}
			return i + 1, doCSI
		case c == ';' || c == ':':
			s.params[s.current], value = value, 0
			s.current = min(s.current+1, maxParams)
			if c == ':' {
				s.colons |= 1 << s.current
			}
		case c < ' ' || c >= del:
			s.params[s.current], s.started = value, s.started || i > 0
			used, next := s.interrupt(c)
			return i + used, next
		case c < '0':
			s.malformed = s.malformed || s.intermediate != 0
			s.intermediate = c
		case i == 0 && !s.started:
			s.private = c
		default:
			s.malformed = true
		}
	}
	s.params[s.current], s.started = value, true
	return len(p), doNothing
}

func (s *parser) string(p []byte) (int, action) {
	for i, c := range p {
		switch {
		case c >= ' ' && len(s.text) < maxString:
			s.text = append(s.text, c)
		case c >= ' ':
			s.overflow = mix(s.overflow, uint64(c))
		case c == esc || c == bel && s.introducer == ']':
			// The backslash of an ST follows as an escape sequence that does nothing.
			s.state, s.intermediate, s.final = inEscape, 0, c
			if c == bel {
				s.state = ground
			}
			return i + 1, doString
		case c == cancel || c == substitute:
			s.state = ground
			return i + 1, doNothing
		}
	}
	return len(p), doNothing
}

// list returns a CSI's parameters. There is always one; an empty one is 0.
func (s *parser) list() []int { return s.params[:min(s.current+1, maxParams)] }

// param returns parameter i, or fallback if it is missing or 0.
func (s *parser) param(i, fallback int) int {
	if i > s.current || s.params[i] == 0 {
		return fallback
	}
	return s.params[i]
}
