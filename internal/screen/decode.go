package screen

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// An InputKind says what a terminal sent.
type InputKind uint8

// The kinds of input.
const (
	InputKey     InputKind = iota
	InputReply             // an answer to a query, or a change of focus
	InputMouse             // see [DecodeClick]
	InputPaste             // from PasteStart to PasteEnd; the key's Name is the text between
	InputUnknown           // a sequence without a name here, or a byte that is not UTF-8
)

// DecodeKey reads the first thing in what a terminal sent, and returns its length,
// which is 0 only for empty input. It is the inverse of [Terminal.EncodeKey].
func DecodeKey(input []byte) (key Key, n int, kind InputKind) {
	switch {
	case len(input) == 0:
		return Key{}, 0, InputUnknown
	case input[0] != esc || len(input) == 1 || input[1] == esc:
		return decodeCharacter(input)
	case bytes.HasPrefix(input, []byte(PasteStart)):
		text, rest, _ := bytes.Cut(input[len(PasteStart):], []byte(PasteEnd))
		return Key{Name: string(text)}, len(input) - len(rest), InputPaste
	case bytes.HasPrefix(input, []byte("\x1b[M")) && len(input) >= 6:
		return Key{}, 6, InputMouse
	case input[1] == 'O' && len(input) > 2:
		if named, ok := findKey(func(k namedKey) bool { return k.final == input[2] && k.final != 0 }); ok {
			return Key{Name: named.name}, 3, InputKey
		}
	}
	var p parser
	switch n, action := p.feed(input); action {
	case doCSI:
		key, kind = decodeCSI(&p)
		return key, n, kind
	case doString:
		if p.final == bel {
			return Key{}, n, InputReply
		}
		if bytes.HasPrefix(input[n:], []byte(`\`)) {
			return Key{}, n + 1, InputReply
		}
	}
	key, n, kind = decodeCharacter(input[1:])
	key.Alt = true
	return key, n + 1, kind
}

func decodeCharacter(input []byte) (Key, int, InputKind) {
	char, size := utf8.DecodeRune(input)
	if char == utf8.RuneError && size == 1 {
		return Key{}, 1, InputUnknown
	}
	return keyFor(char), size, InputKey
}

func keyFor(char rune) Key {
	if char == 0 {
		return Key{Name: "Space", Ctrl: true}
	}
	if named, ok := findKey(func(k namedKey) bool { return k.char == char && k.final == 0 }); ok {
		return Key{Name: named.name}
	}
	if char < ' ' {
		return Key{Name: string(unicode.ToLower(char + '@')), Ctrl: true}
	}
	return Key{Name: string(char)}
}

func decodeCSI(p *parser) (Key, InputKind) {
	var key Key
	switch {
	case p.private == '<' || p.private == 0 && p.final == 'M':
		return Key{}, InputMouse
	// CSI 1;2R is both Shift+F3 and a cursor position, which is far more likely.
	case p.private != 0 || p.intermediate != 0 || bytes.IndexByte([]byte("RntIO"), p.final) >= 0:
		return Key{}, InputReply
	case p.final == 'Z':
		return Key{Name: "Tab", Shift: true}, InputKey
	case p.final == '~' && p.params[0] == 27:
		key = keyFor(rune(p.param(2, 0)))
	case p.final == 'u' && !unicode.Is(unicode.Co, rune(p.params[0])): // kitty's protocol
		key = keyFor(rune(p.params[0]))
	default:
		named, ok := findKey(func(k namedKey) bool {
			return k.char == 0 && (k.final == p.final || p.final == '~' && k.number == p.param(0, -1))
		})
		if !ok {
			return Key{}, InputUnknown
		}
		key.Name = named.name
	}
	held := p.param(1, 1) - 1
	key.Shift, key.Alt, key.Ctrl = held&shiftBit != 0, held&altBit != 0, key.Ctrl || held&ctrlBit != 0
	return key, InputKey
}

// DecodeClick returns the place of a mouse report, if it is a press of the left button.
func DecodeClick(report []byte) (col, row int, ok bool) {
	const offset = 32
	if place, legacy := bytes.CutPrefix(report, []byte("\x1b[M")); legacy && len(place) >= 3 {
		return int(place[1]) - offset - 1, int(place[2]) - offset - 1, place[0] == offset
	}
	var p parser
	if _, action := p.feed(report); action != doCSI || p.final != 'M' {
		return 0, 0, false
	}
	return p.param(1, 1) - 1, p.param(2, 1) - 1, p.private == '<' && p.params[0] == 0 || p.private == 0 && p.params[0] == offset
}
