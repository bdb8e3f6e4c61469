package screen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Key is a key with its modifiers. Name is one character, or Enter, Tab,
// Escape, Backspace, Space, Up, Down, Left, Right, Home, End, PageUp, PageDown,
// Insert, Delete, Begin, F1 to F24, KP0 to KP9, KPEnter, KPPlus, KPMinus,
// KPMultiply, KPDivide or KPDecimal.
type Key struct {
	Name             string
	Ctrl, Alt, Shift bool
}

// A namedKey is how xterm sends one key. One with a final byte is sent as SS3
// final or CSI final, one with a number as CSI number ~, and any other as char.
// Keypad keys have both a final byte and a char, and the mode picks one.
type namedKey struct {
	name   string
	final  byte
	number int
	char   rune
}

var namedKeys = [...]namedKey{
	{name: "Enter", char: '\r'}, {name: "Tab", char: '\t'}, {name: "Escape", char: esc},
	{name: "Backspace", char: del}, {name: "Space", char: ' '},
	{name: "Up", final: 'A'}, {name: "Down", final: 'B'}, {name: "Right", final: 'C'}, {name: "Left", final: 'D'},
	{name: "Begin", final: 'E'}, {name: "End", final: 'F'}, {name: "Home", final: 'H'},
	{name: "F1", final: 'P'}, {name: "F2", final: 'Q'}, {name: "F3", final: 'R'}, {name: "F4", final: 'S'},
	{name: "Insert", number: 2}, {name: "Delete", number: 3}, {name: "PageUp", number: 5}, {name: "PageDown", number: 6},
	{name: "F5", number: 15}, {name: "F6", number: 17}, {name: "F7", number: 18}, {name: "F8", number: 19},
	{name: "F9", number: 20}, {name: "F10", number: 21}, {name: "F11", number: 23}, {name: "F12", number: 24},
	{"KP0", 'p', 0, '0'}, {"KP1", 'q', 0, '1'}, {"KP2", 'r', 0, '2'}, {"KP3", 's', 0, '3'}, {"KP4", 't', 0, '4'},
	{"KP5", 'u', 0, '5'}, {"KP6", 'v', 0, '6'}, {"KP7", 'w', 0, '7'}, {"KP8", 'x', 0, '8'}, {"KP9", 'y', 0, '9'},
	{"KPEnter", 'M', 0, '\r'}, {"KPMultiply", 'j', 0, '*'}, {"KPPlus", 'k', 0, '+'}, {"KPMinus", 'm', 0, '-'},
	{"KPDecimal", 'n', 0, '.'}, {"KPDivide", 'o', 0, '/'},
	// Other terminals' forms, which are only ever decoded.
	{name: "Home", number: 1}, {name: "End", number: 4}, {name: "Home", number: 7}, {name: "End", number: 8},
	{name: "F1", number: 11}, {name: "F2", number: 12}, {name: "F3", number: 13}, {name: "F4", number: 14},
}

func findKey(match func(namedKey) bool) (namedKey, bool) {
	if i := slices.IndexFunc(namedKeys[:], match); i >= 0 {
		return namedKeys[i], true
	}
	return namedKey{}, false
}

// The bits of xterm's modifier parameter, which is their sum plus 1.
const (
	shiftBit = 1 << iota
	altBit
	ctrlBit
)

func (k Key) modifiers() int {
	sum := 1
	for bit, held := range [...]bool{k.Shift, k.Alt, k.Ctrl} {
		if held {
			sum += 1 << bit
		}
	}
	return sum
}

// String writes the key as a scenario does, such as "Ctrl+Left".
func (k Key) String() string {
	var text string
	for bit, name := range [...]string{"Shift+", "Alt+", "Ctrl+"} {
		if (k.modifiers()-1)&(1<<bit) != 0 {
			text = name + text
		}
	}
	return text + k.Name
}

// EncodeKey returns what xterm sends for a key in the modes that the program
// has set, or nil if there is no such key.
func (t *Terminal) EncodeKey(key Key) []byte {
	if n, err := strconv.Atoi(strings.TrimPrefix(key.Name, "F")); err == nil && n > 12 && n <= 24 {
		key.Name, key.Shift = "F"+strconv.Itoa(n-12), true // as terminfo has them
	}
	named, ok := findKey(func(k namedKey) bool { return k.name == key.Name })
	switch modifiers := key.modifiers(); {
	case !ok && utf8.RuneCountInString(key.Name) == 1:
		char, _ := utf8.DecodeRuneInString(key.Name)
		return t.encodeCharacter(char, key)
	case !ok:
		return nil
	case named.char != 0 && named.final != 0 && t.applicationKeypad && modifiers == 1:
		return []byte{esc, 'O', named.final}
	case named.char != 0:
		return t.encodeCharacter(named.char, key)
	case named.number != 0 && modifiers == 1:
		return fmt.Appendf(nil, "\x1b[%d~", named.number)
	case named.number != 0:
		return fmt.Appendf(nil, "\x1b[%d;%d~", named.number, modifiers)
	case modifiers != 1:
		return fmt.Appendf(nil, "\x1b[1;%d%c", modifiers, named.final)
	case t.applicationCursor || named.final >= 'P':
		return []byte{esc, 'O', named.final}
	}
	return []byte{esc, '[', named.final}
}

func (t *Terminal) encodeCharacter(char rune, key Key) []byte {
	if key.Shift {
		char = unicode.ToUpper(char)
	}
	text := string(char)
	// lossy says that the usual encoding drops a modifier.
	lossy := key.Shift && (key.Ctrl || char <= ' ' || char == del)
	switch control, ok := controlCharacter(char); {
	case char == '\t' && key.Shift:
		text, lossy = "\x1b[Z", key.Ctrl
	case key.Ctrl && ok:
		text = string(control)
	case key.Ctrl:
		lossy = true
	case char == '\r' && t.newline:
		text = "\r\n"
	}
	switch {
	case lossy && t.otherKeys:
		return fmt.Appendf(nil, "\x1b[27;%d;%d~", key.modifiers(), char)
	case key.Alt:
		return []byte("\x1b" + text)
	}
	return []byte(text)
}

// controlCharacter returns what Ctrl makes of a character, if anything.
func controlCharacter(char rune) (rune, bool) {
	if char >= '@' && char < del {
		return char & 0x1f, true
	}
	if i := strings.IndexRune(" 2345678/-?\x7f", char); i >= 0 {
		return rune("\x00\x00\x1b\x1c\x1d\x1e\x1f\x7f\x1f\x1f\x7f\b"[i]), true
	}
	return 0, false
}

// The brackets around pasted text, for a program that asked for them.
const (
	PasteStart = "\x1b[200~"
	PasteEnd   = "\x1b[201~"
)

// EncodePaste returns what xterm sends when text is pasted.
func (t *Terminal) EncodePaste(text string) []byte {
	text = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text)
	if t.bracketedPaste {
		// Pasted text stays text: it cannot close the bracket itself.
		text = PasteStart + strings.ReplaceAll(text, PasteEnd, "␛"+PasteEnd[1:]) + PasteEnd
	}
	return []byte(text)
}

// EncodeClick returns a press and release of the left button. ok is false if
// the program has not asked for the mouse, or its encoding cannot name the place.
func (t *Terminal) EncodeClick(col, row int) (input []byte, ok bool) {
	const left, released, offset = 0, 3, 32
	x, y := col+1, row+1
	var press, release []byte
	switch t.mouseEncoding {
	case modeMouseSGR:
		press, release = fmt.Appendf(nil, "\x1b[<%d;%d;%dM", left, x, y), fmt.Appendf(nil, "\x1b[<%d;%d;%dm", left, x, y)
	case modeMouseURXVT, modeMouseUTF8:
		format := "\x1b[%d;%d;%dM"
		if t.mouseEncoding == modeMouseUTF8 {
			format, x, y = "\x1b[M%c%c%c", x+offset, y+offset
		}
		press, release = fmt.Appendf(nil, format, offset+left, x, y), fmt.Appendf(nil, format, offset+released, x, y)
	default:
		if max(x, y)+offset > 0xff {
			return nil, false
		}
		press = []byte{esc, '[', 'M', offset + left, byte(offset + x), byte(offset + y)}
		release = []byte{esc, '[', 'M', offset + released, byte(offset + x), byte(offset + y)}
	}
	switch t.mouseTracking {
	case 0:
		return nil, false
	case modePressOnly:
		return press, true
	}
	return append(press, release...), true
}
